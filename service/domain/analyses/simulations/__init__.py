"""Simulating an adaptive form before it goes live."""
