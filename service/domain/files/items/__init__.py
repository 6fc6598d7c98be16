"""Lists of items and their keys, read and written."""
