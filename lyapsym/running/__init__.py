"""Runs the analysis in worker processes, and holds them to their time limit."""
