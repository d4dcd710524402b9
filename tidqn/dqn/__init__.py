"""The network, replay, the update and the choice of an action."""
