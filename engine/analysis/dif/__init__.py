"""Differential item functioning and drift."""
