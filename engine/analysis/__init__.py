"""Studying fits: comparison, item fit, linking and DIF."""
