"""Runs of a method spec. They evaluate the terms on which counterexamples are checked, and share nothing with a proof."""
