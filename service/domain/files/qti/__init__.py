"""QTI 2.1 to 3.0: results become records, and packages become items and forms."""
