"""`Goal` to `Verdict`. Knows nothing about optimisation."""
