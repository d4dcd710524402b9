"""An example tidqn plugin for Atari Freeway."""
