"""Issued scores: the ledger, issuing, runs, the feed and erasure."""
