"""The studies of the two papers, each one seeded command on the public engine."""
