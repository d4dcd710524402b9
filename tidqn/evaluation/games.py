"""Playing a policy's games in batches, and measuring each."""

import contextlib
import functools
import hashlib
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from tidqn.envs.generators import Generators
from tidqn.envs.interface import EnvSpec
from tidqn.envs.steps import make_step, readable_info, stack_observations
from tidqn.errors import UserError
from tidqn.evaluation.protocol import Protocol
from tidqn.evaluation.recordings import pack_actions
from tidqn.evaluation.results import RESERVED_COLUMNS
from tidqn.evaluation.seeded import SeededEpisodes
from tidqn.runs.rollout import Policy
from tidqn.settings.schema import Settings
from tidqn.teaching import registry
from tidqn.teaching.chain import PluginChain
from tidqn.teaching.config import Config
from tidqn.teaching.hooks import GameTrace
from tidqn.teaching.inference import shows_the_usual_screen

BATCH = 16
"""Fixed, since the last bits of a Q-value can change with the size of the batch."""

_NO_OBSERVATION: spaces.Space = spaces.Tuple(())


@dataclass(frozen=True)
class Outcome:
    test_seed: int
    episode: int
    measures: dict[str, float]
    fingerprint: int
    actions: bytes

    @property
    def row(self) -> dict[str, float]:
        return {"test_seed": self.test_seed, "episode": self.episode, **self.measures}


def under(protocol: Protocol, settings: Settings) -> Settings:
    """The settings that make an environment follow the protocol."""
    rules = {"sticky_actions": protocol.sticky_actions or 0.0, "max_episode_steps": protocol.max_steps}
    return settings.model_copy(update=rules)


class _Game:
    """What is noted of one game as it is played."""

    def __init__(self, spec: EnvSpec, key: tuple[int, int], opening: Any) -> None:
        self._spec, self._key = spec, key
        self._opening = self._as_bytes(opening)
        self._actions: list[int] = []
        self._history: list[tuple[Any, ...]] = []
        self._ram = bytearray()
        self._broken: list[np.ndarray] = []

    def note(self, env: Any, result: tuple[Any, ...], action: int, broken: np.ndarray) -> None:
        """`action` is the one chosen after `result`, and `broken` says which hard constraints that broke."""
        self._broken.append(broken)
        self._latest = result[0]
        self._actions.append(action)
        self._history.append(((), *result[1:4], readable_info(result[4])))
        if self._spec.game is not None:
            self._ram += env.ale.getRAM().tobytes()

    def outcome(self, chains: Sequence[PluginChain]) -> Outcome:
        steps = make_step(_NO_OBSERVATION, self._history, np.arange(len(self._history)) == 0)
        ram = np.frombuffer(self._ram, np.uint8).reshape(len(self._history), -1) if self._ram else None
        trace = GameTrace(np.array(self._actions[:-1]), steps.reward[1:], steps.info, ram)
        measures = {
            "steps": float(len(trace.actions)),
            "score": math.fsum(trace.rewards),
            "clipped_reward": math.fsum(np.clip(trace.rewards, -1, 1)),
        }
        if self._broken[0].size:
            measures["broken_constraints"] = float(np.sum(self._broken[1:]))
        for plugin, found in (one for chain in chains for one in chain.results("measure_game", trace=trace)):
            for name, value in found.items():
                measures[name] = _checked(plugin, name, value, [*measures, *RESERVED_COLUMNS])
        measures["truncated"] = float(steps.truncated[-1])
        return Outcome(*self._key, measures, self._fingerprint(trace), pack_actions(trace.actions))

    def _fingerprint(self, trace: GameTrace) -> int:
        # An Atari game ignores the joystick at times, so other actions can still make the same game.
        actions = b"" if self._spec.game else trace.actions.tobytes()
        course = self._opening + actions + trace.rewards.tobytes() + self._as_bytes(self._latest)
        return int.from_bytes(hashlib.blake2b(course, digest_size=6).digest())

    def _as_bytes(self, observation: Any) -> bytes:
        return b"".join(_leaves(stack_observations(self._spec.observation_space, [observation])))


def _leaves(value: Any) -> Iterator[bytes]:
    if isinstance(value, dict | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _leaves(part)
    elif value.dtype.kind == "U":
        yield "".join(value).encode(errors="replace")
    else:
        yield value.tobytes()


def _checked(plugin: str, name: str, value: Any, taken: list[str]) -> float:
    """A plugin's measure as a number. None and NaN both mean that the game has no such value."""
    if name in taken:
        raise UserError(f"Plugin '{plugin}' measures '{name}', a column that is taken. Rename it.")
    # Any other name would come back changed from episodes.csv, whose header is read in any case and spacing.
    if not re.fullmatch(r"[a-z][a-z0-9_]*", str(name)):
        raise UserError(
            f"Plugin '{plugin}' measures {name!r:.60}. Name a column in lower-case letters, digits and _, "
            "and give it a title in the plugin's `metrics`."
        )
    try:
        number = math.nan if value is None else float(value)
    except (TypeError, ValueError):
        number = math.inf
    if math.isinf(number):
        raise UserError(f"Plugin '{plugin}' measured '{name}' as {value!r:.40}, not a finite number.")
    return number


def _referees(config: Config) -> PluginChain:
    """The game's own plugins, to measure the games of a run that plays without them."""
    fits = shows_the_usual_screen(config.env, config.settings)
    usual = {name: registry.find(name) for name in registry.for_environment(config.env.id) if fits}
    own = {
        name: one.Settings()
        for name, one in usual.items()
        if name not in config.plugins and hasattr(one, "measure_game") and not one.needs
    }
    settings = config.settings.model_copy(update={"plugins": tuple(own)})
    return PluginChain(Config(settings, own, None, config.env), 1)


def play(
    policy: Policy,
    protocol: Protocol,
    games: Sequence[tuple[int, int]],
    options: Mapping[str, Any] | None = None,
) -> Iterator[Outcome]:
    """Play each (test seed, episode), and yield the games as they end. `options` are for the environment."""
    config, noted = policy.pipeline.config, {}
    make = functools.partial(policy.make_env, under(protocol, config.settings), **options or {})
    chains = policy.pipeline.chain, _referees(config)
    hard = [column for column, one in enumerate(config.graph.constraints.values()) if one.hard]
    generators = Generators(games[0][0])  # An environment may draw as it is made.
    with generators.in_use(), contextlib.closing(SeededEpisodes(policy, make, protocol, games)) as envs:
        for decision in envs.play():
            actions, broken = decision.action.tolist(), decision.percept.moment.graph.broken[:, hard]
            for row, episode in envs.playing.items():
                result = envs.rows[row]
                if row not in noted:
                    noted[row] = _Game(config.env, episode.key, result[0])
                noted[row].note(envs.members[row], result, actions[row], broken[row])
                if result[2] or result[3]:
                    yield noted.pop(row).outcome(chains)
