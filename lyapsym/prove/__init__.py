"""Searches for a proof or a counterexample of a `Goal`, and gives a `Verdict`. Knows nothing about optimisation."""
