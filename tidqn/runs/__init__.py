"""A run's folder: starting, saving, resuming and playing it."""
