"""Finds a potential, g and a basin for a spec that has neither Phi nor R.

Nothing here is trusted: it yields lines of the spec language, which are then checked like the user's own.
"""
