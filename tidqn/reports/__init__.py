"""Statistics and reports over evaluated games."""
