"""The rules for method specs: any algorithm, written in the spec language."""
