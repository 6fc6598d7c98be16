"""Several models on one snapshot, each of which becomes a calibration."""
