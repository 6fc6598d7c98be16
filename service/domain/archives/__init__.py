"""A whole bank as one zip, which restores on any server and either database."""
