"""Decides what to try on a problem and in what order, and fills in the report."""
