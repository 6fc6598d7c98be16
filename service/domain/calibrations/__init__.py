"""Fitting a model to a bank's records, and publishing the fit."""
