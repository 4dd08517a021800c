"""The search for exact Positivstellensatz certificates; `identity_search.prove_by_squares` is its door."""
