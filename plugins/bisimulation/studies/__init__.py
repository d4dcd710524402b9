"""The gridworld studies of Albers (2020), each with its claims put to a test."""
