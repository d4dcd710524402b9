"""The `tidqn` command: arguments in, text out."""
