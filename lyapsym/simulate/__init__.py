"""Floating-point runs of gradient flow, GD and SGD, set beside the proved bounds. Nothing here decides a verdict.

Gradients are taken from the spec's own formulas by automatic differentiation, and not from the derivation that was
proved, so that a slip in that derivation shows as a broken bound.
"""
