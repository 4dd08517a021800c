"""Turns the text of a spec into a typed `Problem`."""
