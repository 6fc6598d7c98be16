"""Validation studies, each one seeded command: the two papers', and those of our own methods."""
