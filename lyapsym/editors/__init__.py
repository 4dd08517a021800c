"""What editors use: a language server and the rules for highlighting."""
