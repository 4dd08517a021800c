"""One `Report`, rendered many ways."""
