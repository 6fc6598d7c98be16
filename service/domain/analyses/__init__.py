"""Looking into a bank: comparisons of models and versions, item fit, DIF and statistics."""
