"""Plays a run, and keeps all that the audit and the page need of each step."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from tidqn.envs.interface import Step
from tidqn.evaluation.protocol import Protocol
from tidqn.evaluation.seeded import SeededEpisodes
from tidqn.explain.camera import Boxes, Camera
from tidqn.explain.checking import without_needs
from tidqn.explain.frames import Film
from tidqn.explain.masks import MaskLog, Masks
from tidqn.graph.expressions import Scope
from tidqn.graph.nodes import TaskGraph
from tidqn.graph.tracker import GraphState, GraphTracker
from tidqn.runs.player import TEST_EPSILON
from tidqn.runs.rollout import Decision, Policy
from tidqn.teaching.chain import PluginChain
from tidqn.teaching.config import Config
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
    progress: np.ndarray
    """[T, tasks]: each task's term in the potential."""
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
    graph_sources: frozenset[str]
    """The sources of `shaping` whose plugins work from the graph."""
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
    """With the graph that is audited."""
    own: Trace
    """With the graph by which the run was masked and paid. It is `trace` itself if they are the same."""
    q_values: np.ndarray
    masks: Masks
    head: np.ndarray
    explored: np.ndarray
    """True where the action was drawn at random."""
    extracted: tuple[str, ...]
    """The facts that plugins supplied."""
    observed: Mapping[str, np.ndarray]
    boxes: list[Boxes]
    film: Film
    blind: str | None
    """Why the environment renders nothing. Any frames in the film are then the network's input."""
    inputs: list[Inputs]
    """Each moment's own input to the network, before frames are stacked."""

    @property
    def hypothetical(self) -> bool:
        """Whether there is an audited graph that the run was not paid by."""
        return bool(self.trace.graph.tasks) and not (self.own is self.trace and self.trace.shaping)


class _Log:
    """Columns that grow by the first row of each array that is added."""

    def __init__(self) -> None:
        self._length = 0
        self._cells: dict[str, dict[int, Any]] = defaultdict(dict)

    def add(self, row: Mapping[str, np.ndarray]) -> None:
        for name, value in row.items():
            self._cells[name][self._length] = value[0].copy()
        self._length += 1

    def columns(self, dtype: type | None = None) -> dict[str, np.ndarray]:
        """A column is 0 in the rows that lacked it."""
        rows = range(self._length)
        return {
            name: np.array([cells.get(t, 0.0) for t in rows], dtype) for name, cells in self._cells.items()
        }


class Witness:
    """Follows a graph through a run's games, with any extractors that the run lacks."""

    def __init__(self, config: Config, run_plugins: Sequence[str]) -> None:
        self.config = config
        self.chain = PluginChain(config, 1, only=config.plugins.keys() - set(run_plugins))
        self._trackers = GraphTracker(config.graph, 1), GraphTracker(without_needs(config.graph), 1)
        self.facts: dict[str, np.ndarray] = {}
        self._memory: dict[object, np.ndarray] = {}
        self._nodes, self._values = _Log(), _Log()

    def see(self, step: Step, action: np.ndarray, facts: Mapping[str, np.ndarray]) -> None:
        self.facts = dict(facts)
        for plugin, found in self.chain.results("extract_facts", step=step, facts=self.facts):
            for name, value in found.items():
                self.facts[name] = self.chain.rows(plugin, f"the fact '{name}'", value)
        state, unconditional = (tracker.update(step, action, self.facts) for tracker in self._trackers)
        nodes = {name: value for name, value in vars(state).items() if name != "values"}
        self._nodes.add(nodes | {"fired": unconditional.completed, "progress": self._progress(step, state)})
        self._values.add(state.values)

    def trace(self, **played: Any) -> Trace:
        """`played` holds the fields of a trace that do not depend on the graph."""
        nodes = self._nodes.columns()
        fired, progress = nodes.pop("fired"), nodes.pop("progress")
        state = GraphState(self._values.columns(float), **nodes)
        return Trace(self.config.graph, state, fired, progress, **played)

    def _progress(self, step: Step, state: GraphState) -> np.ndarray:
        scope = Scope(dict(state.values), step.observation, step.info, step.first, self._memory, step.absent)
        terms = np.zeros(state.eligible.shape)
        with np.errstate(all="ignore"):
            for column, task in enumerate(self.config.graph.tasks.values()):
                if task.progress is not None:
                    terms[:, column] = task.progress.numbers(scope)
        return np.where(state.eligible, terms, 0.0)


def record(policy: Policy, witness: Witness, episodes: int, steps: int, seed: int) -> Recording:
    pipeline, config = policy.pipeline, policy.pipeline.config
    own = witness if _same_graph(witness.config, config) else Witness(config, list(config.plugins))
    played, shaping, observed, inputs = _Log(), _Log(), _Log(), []
    camera = Camera(policy.make_env, [pipeline.chain, witness.chain])
    from_graph = {name for name, plugin in config.plugins.items() if "graph" in plugin.needs}
    graph_sources: dict[str, bool] = {}
    masks = MaskLog(config.graph, from_graph)
    for env, decision, explored in _play(policy, camera.make_env, episodes, steps, seed):
        percept, moment = decision.percept, decision.percept.moment
        step = moment.step
        for one in dict.fromkeys([witness, own]):
            one.see(step, moment.action, moment.facts)
        row = {name: getattr(step, name) for name in ("first", "terminated", "truncated", "reward")}
        row |= {"action": decision.action, "q": decision.q_values, "explored": explored}
        played.add(
            row | {"head": moment.head, "learnt_reward": percept.env_reward, "terminal": moment.terminal}
        )
        shaping.add(percept.shaping)
        for plugin, sources in percept.rewards.items():
            graph_sources |= {
                name: graph_sources.get(name, True) and plugin in from_graph for name in sources
            }
        masks.add(percept, pipeline.chain.call("explain_mask", moment=moment))
        observed.add(dict(_numbers(step.observation)))
        inputs.append({name: value[0].copy() for name, value in percept.frame.items()})
        camera.shoot(env, inputs[-1]["observation"] if config.settings.observe == "pixels" else None)
    camera.film.flush()

    columns = played.columns()
    series: dict[str, Any] = {
        field.name: columns[field.name] for field in fields(Trace) if field.name in columns
    }
    series |= {"shaping": shaping.columns(float), "gamma": config.settings.gamma}
    series["graph_sources"] = frozenset(filter(graph_sources.get, graph_sources))
    trace = witness.trace(**series)
    return Recording(
        trace,
        trace if own is witness else own.trace(**series),
        columns["q"],
        masks.finish(pipeline.chain),
        columns["head"],
        columns["explored"],
        tuple(witness.facts),
        observed.columns(float),
        camera.boxes,
        camera.film,
        camera.blind,
        inputs,
    )


def _same_graph(one: Config, other: Config) -> bool:
    """One text gives two graphs if more plugins bring back what the run dropped."""
    first, second = ((c.graph_text, c.graph.dropped, len(c.graph.prefer_rules)) for c in (one, other))
    return first == second


def _play(
    policy: Policy, make: Callable[[], Any], episodes: int, steps: int, seed: int
) -> Iterator[tuple[Any, Decision, np.ndarray]]:
    """Each moment's environment and decision, and whether that was left to chance."""
    keys = ((seed, episode) for episode in range(episodes))
    with contextlib.closing(SeededEpisodes(policy, make, Protocol(epsilon=TEST_EPSILON), keys)) as envs:
        for decision in envs.play():
            yield envs.members[0], decision, envs.draws[:, 0] < TEST_EPSILON
            steps -= not decision.percept.moment.step.first[0]
            if not steps:
                return


def _numbers(observation: Any, path: str = "obs") -> Iterator[tuple[str, np.ndarray]]:
    """The observation's numbers, under the names that a graph would use."""
    if isinstance(observation, dict | tuple):
        for key, part in observation.items() if isinstance(observation, dict) else enumerate(observation):
            yield from _numbers(part, f"{path}[{key!r}]")
    elif observation.size <= MOST_OBSERVED and observation.dtype.kind != "U":
        for index in np.ndindex(observation.shape[1:]):
            yield (f"{path}{list(index)}" if index else path), observation[:, *index]
