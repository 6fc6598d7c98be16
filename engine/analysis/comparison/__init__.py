"""Choosing among models: held-out likelihood, and Vuong's tests."""
