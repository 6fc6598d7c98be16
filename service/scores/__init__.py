"""Scores under a version."""
