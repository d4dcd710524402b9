"""The training plugin. Importing this module registers the built-in domains with Gymnasium."""

from tidqn import Plugin
from tidqn.plugins.bisimulation.registry import register_environments

register_environments()


class Bisimulation(Plugin):
    """Records how closely each layer follows the bisimulation metric, and can train towards it."""
