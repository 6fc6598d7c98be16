"""Events sent to a bank's own addresses, and to the operator's."""
