"""The `ogive` command."""
