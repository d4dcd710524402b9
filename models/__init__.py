"""Keras networks, and the small weights that ship with them."""
