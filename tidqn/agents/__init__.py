"""The keras-rl agents and processor. Only this package imports keras-rl2."""
