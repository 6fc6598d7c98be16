"""What a bank holds on one person: a copy of it, and its erasure."""
