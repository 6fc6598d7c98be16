"""Immutable sets of parameters, which are all that scoring uses."""
