"""Theorems put into words for a reader: short forms, orders of growth and derivations. None of it decides anything."""
