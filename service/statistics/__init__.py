"""Figures that are worked out on request: the precision of a version, and classical statistics."""
