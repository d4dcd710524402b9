"""The names under which a keras-rl Memory that was pickled at commit c2fae1e holds its rewards."""

from tidqn.agents.memory import PickledState as Situation, TaggedReward as Outcome

__all__ = ["Outcome", "Situation"]
