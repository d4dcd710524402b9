"""The task graph: its file format, its expressions and its evaluation."""
