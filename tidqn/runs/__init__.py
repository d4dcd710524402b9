"""A run's folder: starting, saving, resuming and playing it."""

from tidqn.moved import forwarder

__getattr__ = forwarder(__name__)
