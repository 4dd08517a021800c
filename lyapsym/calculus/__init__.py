"""Tactics in sympy, and their reduction from vectors and matrices to scalar goals."""
