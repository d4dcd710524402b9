"""Episodes that begin from a saved state of an earlier one, in a run or under `tidqn.wrap`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tidqn.envs import copies, statistics
from tidqn.envs.atari import AtariGame
from tidqn.errors import UserError
from tidqn.graph.tracker import Bookmark, GraphTracker
from tidqn.teaching.chain import PluginChain
from tidqn.teaching.config import Config
from tidqn.teaching.hooks import START_HOOKS


@dataclass(frozen=True)
class _Copy:
    snapshot: copies.Snapshot
    """Of the environment, its observation and its `info`."""
    bookmark: Bookmark

    @property
    def nbytes(self) -> int:
        return self.snapshot.nbytes


class Starts:
    """An emulator saves itself as an array. Any other environment is copied, with its place in the graph."""

    def __init__(
        self, chain: PluginChain, config: Config, tracker: GraphTracker, make: Callable[[], Any] | None
    ) -> None:
        """`make` makes an environment to try copies on. An emulator needs none."""
        if make and (users := chain.implementing(*START_HOOKS)) and (cause := copies.obstacle(make)):
            raise UserError(
                f"Plugin '{users[0]}' saves states, and {config.env.id} cannot be copied: {cause}."
            )
        self._chain, self._tracker = chain, tracker
        self._luck = np.random.default_rng([config.settings.seed, 3])

    def save(self, row: int, env: Any, observation: Any, info: Any) -> np.ndarray | _Copy:
        if isinstance(env, AtariGame):
            return env.save()
        return _Copy(copies.Snapshot((env, observation, info)), self._tracker.bookmark(row))

    def begin(self, row: int, env: Any, seed: int | None = None) -> tuple[Any, Any, Any] | None:
        """What to play for one episode in place of `env`, its observation and its `info`, if a plugin has
        a start."""
        start = next((state for _, state in self._chain.results("choose_start", row=row)), None)
        if start is None:
            return None
        if isinstance(env, AtariGame):
            return env, *env.restore(start, seed)
        twin, observation, info = start.snapshot.copy(self._luck)
        # The environment's own generator and its running statistics go on through all of its episodes.
        twin.unwrapped.np_random = env.unwrapped.np_random
        statistics.share([env, twin])
        self._tracker.resume(row, start.bookmark)
        return twin, observation, info
