"""Playing a run's games in batches. A game depends on its test seed and episode, and on no other game."""

import hashlib
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from tidqn.envs.catalogue import make_single
from tidqn.envs.interface import EnvSpec
from tidqn.envs.steps import make_step, readable_info, stack_observations
from tidqn.errors import UserError
from tidqn.evaluation.protocol import Protocol, game_randomness
from tidqn.evaluation.recordings import pack_actions
from tidqn.evaluation.results import RESERVED_COLUMNS
from tidqn.runs.player import Actor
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


def make_environment(spec: EnvSpec, settings: Settings, protocol: Protocol, **options: Any) -> Any:
    return make_single(spec, under(protocol, settings), **options)


class _Game:
    """One game in progress. It has an environment of its own, so nothing is left over from another."""

    def __init__(
        self, actor: Actor, protocol: Protocol, test_seed: int, episode: int, options: Mapping[str, Any]
    ) -> None:
        config = actor.pipeline.config
        self._actor, self._spec, self._key = actor, config.env, (test_seed, episode)
        seed, self.random = game_randomness(test_seed, episode)
        self._random_steps = int(self.random.integers(protocol.random_starts + 1))
        self.env = actor.make_env(under(protocol, config.settings), **options)
        observation, info = self.env.reset(seed=seed)
        self.actions: list[int] = []
        self._history: list[tuple[Any, ...]] = []
        self._ram = bytearray()
        self._opening = self._as_bytes(observation)
        self._note((observation, 0.0, False, False, info))

    def step(self, action: int, legal: np.ndarray) -> bool:
        """Play the agent's action, or a random one at the start. True once the game is over."""
        if len(self.actions) < self._random_steps:
            action = int(np.flatnonzero(legal)[self.random.integers(legal.sum())])
        self.actions.append(action)
        self._note(self.env.step(action))
        return bool(self.latest[2] or self.latest[3])

    def _note(self, result: tuple[Any, ...]) -> None:
        self.latest = result
        self._history.append(((), *result[1:4], readable_info(result[4])))
        if self._spec.game is not None:
            self._ram += self.env.ale.getRAM().tobytes()

    def outcome(self, referees: PluginChain) -> Outcome:
        steps = make_step(_NO_OBSERVATION, self._history, np.arange(len(self._history)) == 0)
        ram = np.frombuffer(self._ram, np.uint8).reshape(len(self._history), -1) if self._ram else None
        trace = GameTrace(np.array(self.actions), steps.reward[1:], steps.info, ram)
        measures = {
            "steps": float(len(self.actions)),
            "score": math.fsum(trace.rewards),
            "clipped_reward": math.fsum(np.clip(trace.rewards, -1, 1)),
        }
        chains = self._actor.pipeline.chain, referees
        for plugin, found in (one for chain in chains for one in chain.results("measure_game", trace=trace)):
            for name, value in found.items():
                _check_name(plugin, name, [*measures, *RESERVED_COLUMNS])
                measures[name] = _number(plugin, name, value)
        measures["truncated"] = float(steps.truncated[-1])
        return Outcome(*self._key, measures, self._fingerprint(trace), pack_actions(trace.actions))

    def _fingerprint(self, trace: GameTrace) -> int:
        # An Atari game ignores the joystick at times, so other actions can still make the same game.
        actions = b"" if self._spec.game else trace.actions.tobytes()
        course = self._opening + actions + trace.rewards.tobytes() + self._as_bytes(self.latest[0])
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


def _check_name(plugin: str, name: str, taken: list[str]) -> None:
    if name in taken:
        raise UserError(f"Plugin '{plugin}' measures '{name}', a column that is taken. Rename it.")
    # Any other name would come back changed from episodes.csv, whose header is read in any case and spacing.
    if not re.fullmatch(r"[a-z][a-z0-9_]*", str(name)):
        raise UserError(
            f"Plugin '{plugin}' measures {name!r:.60}. Name a column in lower-case letters, digits and _, "
            "and give it a title in the plugin's `metrics`."
        )


def _number(plugin: str, name: str, value: Any) -> float:
    """None and NaN both mean that the game has no such value."""
    try:
        number = math.nan if value is None else float(value)
    except (TypeError, ValueError):
        number = math.inf
    if math.isinf(number):
        raise UserError(f"Plugin '{plugin}' measured '{name}' as {value!r:.40}, not a finite number.")
    return number


def _referees(config: Config) -> PluginChain:
    """The game's own plugins, to measure the games of a run that plays without them."""
    usual = (
        registry.for_environment(config.env.id) if shows_the_usual_screen(config.env, config.settings) else []
    )
    plugins = {name: registry.find(name) for name in usual if name not in config.plugins}
    own = {
        name: one.Settings()
        for name, one in plugins.items()
        if hasattr(one, "measure_game") and not one.needs
    }
    return PluginChain(
        Config(config.settings.model_copy(update={"plugins": tuple(own)}), own, None, config.env), 1
    )


def play(
    actor: Actor,
    protocol: Protocol,
    games: Iterable[tuple[int, int]],
    options: Mapping[str, Any] | None = None,
) -> Iterator[Outcome]:
    """Play each (test seed, episode), and yield the games as they end. `options` are for the environment."""
    size, space = actor.pipeline.size, actor.pipeline.config.env.observation_space
    waiting = (_Game(actor, protocol, *game, options or {}) for game in games)
    playing = dict(zip(range(size), waiting, strict=False))
    if not playing:
        return
    # A row with no game left shows an opening again and again, and its action goes nowhere.
    spare = playing[0].latest
    draws, referees = np.ones((size, 2)) / 2, _referees(actor.pipeline.config)
    try:
        while playing:
            rows, first, last_action = [spare] * size, np.ones(size, bool), np.zeros(size, int)
            for row, game in playing.items():
                rows[row] = game.latest
                game.random.random(out=draws[row])
                if game.actions:
                    first[row], last_action[row] = False, game.actions[-1]
            decision = actor.decide(make_step(space, rows, first), last_action, protocol.epsilon, draws)
            actions = decision.action.tolist()
            for row, game in list(playing.items()):
                if game.step(actions[row], decision.percept.legal[row]):
                    yield game.outcome(referees)
                    playing.pop(row).env.close()
                    if following := next(waiting, None):
                        playing[row] = following
    finally:
        for game in playing.values():
            game.env.close()
