"""A module for each subcommand, with `add_arguments(parser)` and `run(arguments) -> exit status`, and what they share."""
