"""The checks and theorems. Knows nothing about solvers."""
