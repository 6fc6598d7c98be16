"""Assembling parallel forms."""
