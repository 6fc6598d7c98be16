"""The HTTP interface. Routes compose the logic below them and own the transactions."""
