"""From a loss to a proved step size and rate."""
