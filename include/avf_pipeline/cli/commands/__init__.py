"""One module for each `avf` subcommand, of the same name."""
