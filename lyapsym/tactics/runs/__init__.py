"""Bounds for one loss from one start, by enclosures along the real run. Floats choose, and the rules check."""
