"""The search for a run that breaks a check, over many examples at once in floating point."""
