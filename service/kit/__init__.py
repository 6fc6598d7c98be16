"""Plumbing that knows nothing of testing: the database, errors, logs, processes and files."""
