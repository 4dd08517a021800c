"""Finds what the rules need to know of a loss that has a formula."""
