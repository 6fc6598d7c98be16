"""Files to columns with row numbers, and back. Knows no resource."""
