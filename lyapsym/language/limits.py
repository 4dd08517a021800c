"""How large a spec may be. Past a limit it is refused at once, before time or memory is spent on it."""

SPEC_BYTES = 1_000_000
TOKENS = 100_000
"""Names, numbers and symbols in one spec."""
DECLARED_NAMES = 2_000
"""Vars, params and randoms."""
STATES = 100
CALLS = 100
"""Gradients, proxes and the like in one step of a method. One that is repeated counts once."""
NESTING = 150
"""Levels in a formula, also once its lets are expanded. Low enough for pickle and for recursive walks."""
DIGITS = 4_000
"""The digits of a numerator or a denominator. Python refuses to print integers of more than 4,300 digits."""
EXPONENT = 100_000
"""The size of a numeric exponent, and of the product of the exponents in a power of a power."""
SIZE = 10_000
ENTRIES = 1_000_000
"""The entries of one declared matrix."""
SUM_TERMS = 10_000
EXPANSION = 150_000
"""Operations in a spec once its lets and sums are expanded."""
DATA_BYTES = 20_000_000
DATA_ROWS = 100_000
DATA_CELLS = 1_000_000
CELL_CHARACTERS = 100
