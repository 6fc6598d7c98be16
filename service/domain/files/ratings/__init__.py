"""An Angoff panel's ratings, from its spreadsheet."""
