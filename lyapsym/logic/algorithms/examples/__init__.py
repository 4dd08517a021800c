"""Real runs of a method spec, on explicit members of its classes.

The spec's formulas are written out once, entry by entry, as terms of the kernel. The exact check, the search in
floating point and the simulation all evaluate those same terms, each in its own kind of number.
"""
