"""Floating-point guesses at constants and bounding functions. Nothing here decides a verdict."""
