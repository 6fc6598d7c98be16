"""Sampling the posterior of the curves, with abilities integrated out."""
