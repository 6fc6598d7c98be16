"""Candidates' results: issuing scores into the ledger, withholding them, and reading them back."""
