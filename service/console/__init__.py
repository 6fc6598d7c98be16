"""Read-only pages, rendered on the server."""
