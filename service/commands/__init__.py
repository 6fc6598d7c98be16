"""What the longer `ogive` commands do."""
