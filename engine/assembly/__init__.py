"""Automated assembly of parallel forms."""
