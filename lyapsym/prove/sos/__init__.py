"""The search for exact Positivstellensatz certificates; `method.prove_by_squares` is its door."""
