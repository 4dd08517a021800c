"""The failure that makes a check unknown. It stands alone, so that what needs no sympy can raise it."""


class Unsupported(Exception):
    """A derivation is out of reach. The message is the reason that a check is unknown."""
