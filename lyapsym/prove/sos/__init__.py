"""Searches for exact Positivstellensatz certificates. The entry point is `identity_search.prove_by_squares`."""
