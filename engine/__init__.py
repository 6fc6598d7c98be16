"""Item response theory on NumPy and SciPy, with no I/O."""
