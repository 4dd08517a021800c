"""Methods on a loss that has a formula."""
