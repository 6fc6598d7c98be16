"""Item banks and their items."""
