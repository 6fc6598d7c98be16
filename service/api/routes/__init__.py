"""A route checks the caller, calls one action and shapes the reply."""
