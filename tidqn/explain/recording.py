"""Plays a run, and keeps all that the audit and the page need of each step."""

import contextlib
import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from tidqn.envs.catalogue import make_single
from tidqn.envs.interface import Step
from tidqn.envs.listed import make_step
from tidqn.evaluation.protocol import game_randomness
from tidqn.explain.checking import without_needs
from tidqn.explain.frames import Film, as_frame
from tidqn.graph.nodes import TaskGraph
from tidqn.graph.tracker import GraphState, GraphTracker
from tidqn.runs.player import TEST_EPSILON, Actor, Decision
from tidqn.teaching.chain import PluginChain
from tidqn.teaching.config import Config
from tidqn.teaching.observations import has_picture
from tidqn.teaching.pipeline import Inputs

MOST_OBSERVED = 32
"""A longer observation is not listed number by number."""


@dataclass(frozen=True)
class Trace:
    """T moments, game after game. A game of n steps has n + 1: its opening, and what each action led to."""

    graph: TaskGraph
    state: GraphState
    """With a row for each moment."""
    fired: np.ndarray
    """[T, tasks]: `done` turned true, whether or not the task was eligible."""
    first: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    action: np.ndarray
    """The action chosen at each moment. That of a game's last moment was never played."""
    reward: np.ndarray
    """The environment's own reward on arriving at each moment."""
    learnt_reward: np.ndarray
    """The same, as the agent learns from it."""
    shaping: Mapping[str, np.ndarray]
    terminal: np.ndarray
    gamma: float

    @property
    def last(self) -> np.ndarray:
        return np.append(self.first[1:], True)

    @property
    def games(self) -> list[range]:
        starts = np.flatnonzero(self.first).tolist()
        return [range(*ends) for ends in zip(starts, [*starts[1:], len(self.first)], strict=True)]


@dataclass(frozen=True)
class Recording:
    trace: Trace
    q_values: np.ndarray
    mask: np.ndarray
    head: np.ndarray
    extracted: tuple[str, ...]
    """The facts that plugins supplied."""
    observed: Mapping[str, np.ndarray]
    boxes: list[dict[str, list[list[int]]]]
    film: Film
    no_film: str | None
    """Why the film is empty."""
    inputs: list[Inputs]
    """Each moment's own input to the network, before frames are stacked."""


class Witness:
    """Follows the graph that a run is audited against, with any extractors that the run lacks."""

    def __init__(self, config: Config, run_plugins: Sequence[str]) -> None:
        self.graph = config.graph
        self.chain = PluginChain(config, 1, only=config.plugins.keys() - set(run_plugins))
        self._trackers = GraphTracker(self.graph, 1), GraphTracker(without_needs(self.graph), 1)
        self.facts: dict[str, np.ndarray] = {}

    def see(
        self, step: Step, action: np.ndarray, facts: Mapping[str, np.ndarray]
    ) -> tuple[GraphState, np.ndarray]:
        self.facts = dict(facts)
        for plugin, found in self.chain.results("extract_facts", step=step, facts=self.facts):
            for name, value in found.items():
                self.facts[name] = self.chain.rows(plugin, f"the fact '{name}'", value)
        state, unconditional = (tracker.update(step, action, self.facts) for tracker in self._trackers)
        return state, unconditional.completed


def record(actor: Actor, witness: Witness, episodes: int, steps: int, seed: int) -> Recording:
    config = actor.pipeline.config
    columns: dict[str, list[Any]] = defaultdict(list)
    tables: dict[str, dict[str, dict[int, float]]] = defaultdict(lambda: defaultdict(dict))
    film, boxes, inputs = Film(), [], []
    make, no_film = _renderable(config)
    for index, (env, decision) in enumerate(_play(actor, make, episodes, steps, seed)):
        percept, moment = decision.percept, decision.percept.moment
        step = moment.step
        state, fired = witness.see(step, moment.action, moment.facts)
        row = {name: getattr(step, name) for name in ("first", "terminated", "truncated", "reward")}
        row |= {name: value for name, value in vars(state).items() if name != "values"}
        row |= {"fired": fired, "action": decision.action, "q": decision.q_values, "mask": percept.mask}
        row |= {"head": moment.head, "learnt_reward": percept.env_reward, "terminal": moment.terminal}
        for name, value in row.items():
            columns[name].append(value[0].copy())
        named = {
            "values": state.values,
            "shaping": percept.shaping,
            "observed": dict(_numbers(step.observation)),
        }
        for table, values in named.items():
            for name, value in values.items():
                tables[table][name][index] = float(value[0])
        inputs.append({name: value[0].copy() for name, value in percept.frame.items()})
        frame = as_frame(env.render() if no_film is None else None)
        if frame is None and has_picture(config.env.observation_space):
            frame = as_frame(percept.frame["observation"][0])
        if frame is not None:
            film.add(frame)
            boxes.append(_boxes([actor.pipeline.chain, witness.chain], frame))
    film.flush()

    arrays = {name: np.array(values) for name, values in columns.items()}
    moments = range(len(inputs))
    values, shaping, observed = (
        {name: np.array([known.get(t, 0.0) for t in moments]) for name, known in tables[table].items()}
        for table in ("values", "shaping", "observed")
    )
    whole = GraphState(values, **{f.name: arrays[f.name] for f in fields(GraphState) if f.name != "values"})
    series = {f.name: arrays[f.name] for f in fields(Trace) if f.name in arrays}
    trace = Trace(witness.graph, whole, shaping=shaping, gamma=config.settings.gamma, **series)
    no_film = None if film.sheets else no_film or "it draws nothing"
    decided = arrays["q"], arrays["mask"], arrays["head"]
    return Recording(trace, *decided, tuple(witness.facts), observed, boxes, film, no_film, inputs)


def _play(
    actor: Actor, make: Callable[[], Any], episodes: int, steps: int, seed: int
) -> Iterator[tuple[Any, Decision]]:
    space = actor.pipeline.config.env.observation_space
    for episode in range(episodes):
        env_seed, random = game_randomness(seed, episode)
        with contextlib.closing(make()) as env:
            observation, info = env.reset(seed=env_seed)
            result, first, action = (observation, 0.0, False, False, info), True, np.zeros(1, int)
            while True:
                step = make_step(space, [result], np.array([first]))
                decision = actor.decide(step, action, TEST_EPSILON, random.random((1, 2)))
                yield env, decision
                if result[2] or result[3] or not steps:
                    break
                action, first, steps = decision.action, False, steps - 1
                result = env.step(int(action[0]))
        if not steps:
            return


def _renderable(config: Config) -> tuple[Callable[[], Any], str | None]:
    """A maker of environments that draw RGB frames; or of plain ones, with the reason."""

    def make(**options: Any) -> Any:
        return make_single(config.env, config.settings, **options)

    # pygame would otherwise look for a sound card and a screen.
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            contextlib.closing(make(render_mode="rgb_array")) as env,
        ):
            env.reset(seed=0)
            if as_frame(env.render()) is None:
                return make, "it has no render mode 'rgb_array'"
    except Exception as error:  # Whatever stops a user's environment from drawing, the rest is still of use.
        return make, f"it does not render ({type(error).__name__}: {str(error)[:200]})"
    return lambda: make(render_mode="rgb_array"), None


def _numbers(observation: Any, path: str = "obs") -> Iterator[tuple[str, np.ndarray]]:
    """The observation's numbers, under the names that a graph would use."""
    if isinstance(observation, dict | tuple):
        for key, part in observation.items() if isinstance(observation, dict) else enumerate(observation):
            yield from _numbers(part, f"{path}[{key!r}]")
    elif observation.size <= MOST_OBSERVED:
        for index in np.ndindex(observation.shape[1:]):
            yield (f"{path}{list(index)}" if index else path), observation[:, *index]


def _boxes(chains: Sequence[PluginChain], frame: np.ndarray) -> dict[str, list[list[int]]]:
    return {
        str(kind): [[round(float(number)) for number in box] for box in boxes]
        for chain in chains
        for _, found in chain.results("locate_objects", frame=frame)
        for kind, boxes in found.items()
        if len(boxes)
    }
