"""Spec text to a typed `Problem`."""
