"""Events sent to the operator's addresses."""
