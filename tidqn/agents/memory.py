"""Any keras-rl Memory in the place of `Replay`.

The Memory decides what is kept and what is drawn. It stores a reward and one `terminal` flag for each step,
which leaves no room for masks, heads, n-step returns or the difference between a time limit and a terminal
state. So a short `Replay` works those out, and each reward that the Memory is given carries the result.
"""

import copy
import warnings
from collections import namedtuple
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from tidqn.agents import keras_rl
from tidqn.dqn.replay import Replay, head_to_update
from tidqn.teaching.design import Batch
from tidqn.teaching.pipeline import Percept

LONGEST_STRETCH = 256
"""A Memory expects one episode after another, so each environment of a batch hands over a stretch of steps at
a time: at the end of an episode, or at this length."""
MOST_DRAWS = 32
"""How often the Memory is asked for the transitions of one head, before those found are repeated."""
_EXPERIENCE = ("state0", "action", "reward", "state1", "terminal1")
_HEAD = list(Batch.__dataclass_fields__).index("head")


class TaggedReward(float):
    transition: tuple[Any, ...] | None = None
    """Its row of a `Batch`, with keras-rl's windows as the inputs. None until the next state is known."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A Memory may have been pickled when a reward held two `PickledState`s."""
        self.transition = state.get("transition")
        if (end := state.get("landing")) is not None:
            start, *outcome = (state.get(key) for key in ("start", "action", "total", "discount"))
            assert start is not None
            self.transition = (start.state, *outcome, end.state, end.mask, start.head, end.head, start.mask)


PickledState = namedtuple("PickledState", ("state", "mask", "head"))


def boxed(items: Iterable[Any]) -> np.ndarray:
    """An array [N] of any objects."""
    return np.fromiter(items, object)


def observation_of(percept: Percept, row: int) -> Any:
    """What keras-rl calls one environment's processed observation."""
    frame = {name: value[row] for name, value in percept.frame.items()}
    return frame if len(frame) > 1 else frame["observation"]


class MemoryReplay:
    def __init__(
        self, memory: Any, recent: Replay, actions: int, encode: Callable[[Any], Any], batched: bool
    ) -> None:
        """`recent` holds the last n + 1 steps. `encode` turns keras-rl's windows into the network's input."""
        self.memory, self.batched = memory, batched
        self._recent, self._actions, self.encode = recent, actions, encode
        self._open: list[tuple[int, TaggedReward]] = []
        """Rewards whose returns still grow, with their cells."""
        self._stretches = [_Stretch(memory) for _ in range(recent.envs)] if batched else []

    def tag(self, row: int, reward: float) -> TaggedReward:
        """The reward for the action that was taken in the state last added."""
        tagged = TaggedReward(reward)
        self._open.append(((self._recent.rows - 1) * self._recent.envs + row, tagged))
        return tagged

    def follow(self, percept: Percept, action: np.ndarray, counted: np.ndarray) -> np.ndarray:
        """Pass a batch's step on to the Memory, and return each environment's window."""
        states, rewards, ended = [], percept.reward.tolist(), percept.ended.tolist()
        for row, stretch in enumerate(self._stretches):
            observation = observation_of(percept, row)
            if counted[row]:
                reward = self.tag(row, rewards[row])
                states.append(stretch.follow(int(action[row]), reward, observation, ended[row]))
            else:
                stretch.hand_over()
                states.append(stretch.see(observation))
        return boxed(states)

    def close(self) -> None:
        """Hand over the episodes in progress."""
        for stretch in self._stretches:
            stretch.hand_over()

    def add(self, frame: Mapping[str, np.ndarray], **row: np.ndarray) -> None:
        """As `Replay.add`, with each environment's window under `state`."""
        recent = self._recent
        recent.add(frame, **row)
        oldest = (recent.rows - 1 - recent.n_step) * recent.envs
        self._open = [
            pair for pair in self._open if pair[0] >= oldest and not row["first"][pair[0] % recent.envs]
        ]
        if self._open:
            cells, rewards = zip(*self._open, strict=True)
            batch = recent.transitions(np.array(cells))
            columns = [column for name, column in vars(batch).items() if name != "advice"]
            rows = zip(*(c["state"][:, 0] if isinstance(c, dict) else c for c in columns), strict=True)
            for reward, transition in zip(rewards, rows, strict=True):
                reward.transition = transition

    def draw(self, size: int, random: np.random.Generator) -> Batch | None:
        found = self._ask(size)
        if not found:
            return None
        head = head_to_update(np.bincount([one[_HEAD] for one in found]), random)
        own = [one for one in found if one[_HEAD] == head]
        for _ in range(MOST_DRAWS if len(own) < len(found) else 0):
            if len(own) < size:
                own += [one for one in self._ask(size) if one[_HEAD] == head]
        return self._batch(own, size)

    def sample(self, size: int, random: np.random.Generator) -> Batch | None:
        """Transitions of any head."""
        found = self._ask(size)
        return self._batch(found, size) if found else None

    def _ask(self, size: int) -> list[tuple[Any, ...]]:
        handed = sum(stretch.handed for stretch in self._stretches)
        if self.batched and handed < size + self.memory.window_length + 2:
            return []
        return [found for drawn in self.memory.sample(size) if (found := self._transition(drawn))]

    def _transition(self, experience: Any) -> tuple[Any, ...] | None:
        if isinstance(experience.reward, TaggedReward):
            return experience.reward.transition
        warnings.warn(
            "The memory gave back a reward that the agent did not store, or as a bare number. Such steps are "
            "learnt as keras-rl would: over one step, with no mask, on the first head, and with any end of "
            "an episode as a terminal state.",
            stacklevel=1,
        )
        state, action, reward, following, terminal = (getattr(experience, name) for name in _EXPERIENCE)
        anything, discount = np.ones(self._actions, bool), 0.0 if terminal else self._recent.gamma
        return state, action, reward, discount, following, anything, 0, 0, anything

    def _batch(self, transitions: list[tuple[Any, ...]], size: int) -> Batch:
        columns = zip(*(transitions * size)[:size], strict=True)
        kinds = (None, np.int32, np.float32, np.float32, None, bool, np.int32, np.int32, bool)
        fields: list[Any] = [
            np.array(c, kind) if kind else self.encode(c) for c, kind in zip(columns, kinds, strict=True)
        ]
        return Batch(*fields)


class _Stretch:
    """One environment of a batch, which tells a Memory its steps as keras-rl's own loop would."""

    def __init__(self, memory: Any) -> None:
        self._memory = memory
        self._window = copy.copy(memory)
        keras_rl.memory.Memory.__init__(self._window, memory.window_length, memory.ignore_episode_boundaries)
        self._steps: list[tuple[Any, ...]] = []
        self._observation: Any = None
        self.handed = 0

    def see(self, observation: Any) -> list[Any]:
        """Returns the window that ends with it."""
        self._observation = observation
        return self._window.get_recent_state(observation)

    def follow(self, action: int, reward: float, observation: Any, ended: bool) -> list[Any]:
        """Take in one step, and return the window that it led to."""
        self._steps.append((self._observation, action, reward))
        keras_rl.memory.Memory.append(self._window, self._observation, action, reward, ended)
        state = self.see(observation)
        if ended:
            keras_rl.memory.Memory.append(self._window, observation, action, 0.0, False)
        if ended or len(self._steps) == LONGEST_STRETCH:
            self.hand_over()
        return state

    def hand_over(self) -> None:
        """keras-rl ends an episode with a `terminal` step, and one more entry for the last observation."""
        steps, self._steps = self._steps, []
        self.handed += len(steps)
        for number, step in enumerate(steps, 1):
            self._memory.append(*step, number == len(steps), training=True)
        if steps:
            self._memory.append(self._observation, steps[-1][1], 0.0, False, training=True)
