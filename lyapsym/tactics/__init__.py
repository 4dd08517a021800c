"""Finds constants, steps, regions, potentials, minima and repairs, and builds derivations. None of it is trusted."""
