"""Adaptive tests: when to stop, which item comes next, and what that does to a population."""
