"""What a candidate is given: the look of the score report, and links that open it."""
