"""Episodes that begin from a copy of an earlier one, with the task graph where it was."""

import copy
from dataclasses import dataclass
from typing import Any

from tidqn.envs.copies import copy_of
from tidqn.graph.tracker import Bookmark, GraphTracker
from tidqn.teaching.chain import PluginChain


@dataclass(frozen=True)
class SavedStart:
    env: Any
    observation: Any
    info: Any
    bookmark: Bookmark

    @classmethod
    def of(cls, env: Any, observation: Any, info: Any, bookmark: Bookmark) -> "SavedStart":
        return cls(*copy.deepcopy((env, observation, info)), bookmark)

    def begin(self, original: Any, tracker: GraphTracker, row: int) -> tuple[Any, Any, Any]:
        """The environment to play in place of `original` for one episode, its observation and its `info`."""
        tracker.resume(row, self.bookmark)
        return copy_of(self.env, original), *copy.deepcopy((self.observation, self.info))


def chosen_start(chain: PluginChain, row: int) -> Any:
    """None for a normal initial state."""
    return next((state for _, state in chain.results("choose_start", row=row)), None)
