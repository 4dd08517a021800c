"""Proofs of inequalities with exp, log, circular and hyperbolic functions, and symbolic powers."""
