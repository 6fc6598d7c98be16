"""What ogive does. A folder has its tables, its schemas, and an action for each use case."""
