"""Batches of environments behind one interface."""
