"""Item fit and local dependence."""
