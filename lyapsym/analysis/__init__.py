"""What to try in what order, and the report of it."""
