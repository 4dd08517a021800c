"""Runs of a method spec. They evaluate the terms on which counterexamples are checked, and no part of a proof."""
