"""Records as long and wide tables, read and written."""
