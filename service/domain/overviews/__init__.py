"""What people browse: the state of a bank, and lists that search and page. Nothing here writes."""
