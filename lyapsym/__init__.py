"""From a loss to a proved step size and rate."""

__version__ = "0.1.0"
