"""Scores under a version. Nothing here stores anything."""
