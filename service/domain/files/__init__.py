"""The files that people send, read into the same types as JSON is, and the exports that match."""
