"""The security check: its findings, the evidence for each, and their erasure."""
