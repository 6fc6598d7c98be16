"""Looking after a bank in use: item fit, DIF and drift, and what a version would change."""
