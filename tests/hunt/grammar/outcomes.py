"""The two ways in which a formula gives no number."""


class Undefined(Exception):
    """It has no value there."""


class Unsure(Exception):
    """The numbers cannot tell, the work is too much, or the language leaves it open."""
