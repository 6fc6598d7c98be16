"""From responses to parameters."""
