"""The built-in plugins. They register through the same entry points as any other."""
