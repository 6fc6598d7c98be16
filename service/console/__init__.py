"""The pages that people use, rendered on the server from the same actions as the API."""
