"""Plays a run, and keeps all that the audit and the page need of each step."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tidqn.envs.interface import Step
from tidqn.evaluation.protocol import Protocol
from tidqn.evaluation.seeded import SeededEpisodes
from tidqn.explain.camera import Camera
from tidqn.explain.checking import without_needs
from tidqn.explain.clauses import Clauses
from tidqn.explain.masks import Ban, MaskLog
from tidqn.explain.shares import ShareLog
from tidqn.graph.expressions import Scope
from tidqn.graph.nodes import TaskGraph
from tidqn.graph.tracker import GraphState, GraphTracker
from tidqn.rules.terms import Terms
from tidqn.runs.player import TEST_EPSILON
from tidqn.runs.rollout import Policy
from tidqn.settings.documents import compose
from tidqn.teaching.chain import PluginChain
from tidqn.teaching.config import Config
from tidqn.teaching.findings import Finding
from tidqn.teaching.pipeline import Inputs

MOST_OBSERVED = 32
"""A longer observation is not listed number by number."""
MOST_STATES = 20_000


@dataclass(frozen=True)
class Trace:
    """T moments, game after game. A game of n steps has n + 1: its opening, and what each action led to."""

    graph: TaskGraph
    text: str | None
    """The graph's file, in which its lines are counted."""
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
    explored: np.ndarray
    """True where the action was drawn at random."""
    advice: np.ndarray | None
    """The advised action, or -1 where there is none that the mask allows. None if nothing advises."""
    reward: np.ndarray
    """The environment's own reward on arriving at each moment."""
    learnt_reward: np.ndarray
    """The same, as the agent learns from it."""
    shaping: Mapping[str, np.ndarray]
    graph_sources: set[str]
    """The sources of `shaping` whose plugins work from the graph."""
    potentials: set[str]
    """The sources of `shaping` that are potential-based."""
    terminal: np.ndarray
    gamma: float

    @property
    def last(self) -> np.ndarray:
        return np.append(self.first[1:], True)

    @property
    def advised(self) -> np.ndarray:
        """True where the agent chose its own action, and had advice."""
        return ~self.last & ~self.explored & (self.advice is not None and self.advice >= 0)

    @property
    def departs(self) -> np.ndarray:
        return self.advised & (self.action != self.advice)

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
    mask: np.ndarray
    legal: np.ndarray
    """The actions that the environment allows."""
    seen: np.ndarray
    """A digest of the network's input."""
    clauses: Clauses
    ask: Callable[[np.ndarray], list[Finding]]
    """The plugins' findings, given where each task stalled."""
    bans: list[tuple[Ban, ...]]
    split: Callable[[str, np.ndarray], np.ndarray]
    """Each task's share [T, tasks] in what one of the `graph_sources` paid."""
    head: np.ndarray
    extracted: tuple[str, ...]
    """The facts that plugins supplied."""
    observed: Mapping[str, np.ndarray]
    """The numbers of the observation, and those that the audited graph reads from `info`."""
    camera: Camera
    inputs: list[Inputs]
    """Each moment's own input to the network, before frames are stacked."""
    terms: Terms
    states: np.ndarray
    """[T, terms], for the first `MOST_STATES` moments."""

    @property
    def hypothetical(self) -> bool:
        """Whether there is an audited graph that the run was not paid by."""
        return bool(self.trace.graph.tasks) and not (self.own is self.trace and self.trace.shaping)


class _Log(list[dict[str, Any]]):
    """Rows, each of which holds the first row of some arrays."""

    def add(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.append({name: value[0].copy() for name, value in arrays.items()})

    def columns(self, dtype: type | None = None) -> dict[str, np.ndarray]:
        """A column is 0 in the rows that lacked it."""
        names = dict.fromkeys(name for row in self for name in row)
        return {name: np.array([row.get(name, 0.0) for row in self], dtype) for name in names}


class Witness:
    """Follows a graph through a run's games, with any extractors that the run lacks."""

    def __init__(self, config: Config, run_plugins: Sequence[str]) -> None:
        self.config = config
        self.chain = PluginChain(config, 1, only=config.plugins.keys() - set(run_plugins))
        self._trackers = GraphTracker(config.graph, 1), GraphTracker(without_needs(config.graph), 1)
        self.facts: dict[str, np.ndarray] = {}
        self._memory: dict[object, np.ndarray] = {}
        self._nodes, self._values = _Log(), _Log()
        self.terms, self.states, self.clauses = Terms(config), list[np.ndarray](), Clauses(config.graph)

    def see(self, step: Step, action: np.ndarray, facts: Mapping[str, np.ndarray]) -> None:
        self.facts = dict(facts)
        for plugin, found in self.chain.results("extract_facts", step=step, facts=self.facts):
            for name, value in found.items():
                self.facts[name] = self.chain.rows(plugin, f"the fact '{name}'", value)
        state, unconditional = (tracker.update(step, action, self.facts) for tracker in self._trackers)
        nodes = {name: value for name, value in vars(state).items() if name != "values"}
        self._nodes.add(nodes | {"fired": unconditional.completed, "progress": self._progress(step, state)})
        self._values.add(state.values)
        if len(self.states) < MOST_STATES:
            self.states.append(self.terms.read(state.values, step.observation)[0])

    def trace(self, mask: np.ndarray, **played: Any) -> Trace:
        """`played` holds the fields of a trace that do not depend on the graph, and the run's `advice`."""
        nodes = self._nodes.columns()
        fired, progress = nodes.pop("fired"), nodes.pop("progress")
        state = GraphState(self._values.columns(float), **nodes)
        if self.config.graph.advice and self.config.settings.advice in (None, "graph"):
            played["advice"] = np.where(mask[np.arange(len(mask)), state.advice], state.advice, -1)
        return Trace(self.config.graph, self.config.graph_text, state, fired, progress, **played)

    def _progress(self, step: Step, state: GraphState) -> np.ndarray:
        scope = Scope(dict(state.values), step.observation, step.info, step.first, self._memory, step.absent)
        terms = np.zeros(state.eligible.shape)
        with np.errstate(all="ignore"):
            self.clauses.see(scope)
            for column, task in enumerate(self.config.graph.tasks.values()):
                if task.progress is not None:
                    terms[:, column] = task.progress.numbers(scope)
        return np.where(state.eligible, terms, 0.0)


def record(
    policy: Policy, witness: Witness, episodes: int, steps: int, seed: int, filming: bool = True
) -> Recording:
    pipeline, config = policy.pipeline, policy.pipeline.config
    own = witness if _same_graph(witness.config, config) else Witness(config, list(config.plugins))
    played, chosen, shaping, observed, inputs = (_Log() for _ in range(5))
    camera = Camera(policy.make_env, [pipeline.chain, witness.chain], filming)
    from_graph = {name for name, plugin in config.plugins.items() if "graph" in plugin.needs}
    masks, shares = MaskLog(own.config.graph, from_graph), ShareLog(config.graph, from_graph)
    foreign = set[str]()
    info_keys = sorted({key for one in witness.config.graph.expressions() for key in one.info_keys})
    keys = ((seed, episode) for episode in range(episodes))
    envs = SeededEpisodes(policy, camera.make_env, Protocol(epsilon=TEST_EPSILON), keys)
    with contextlib.closing(envs):
        for decision in envs.play():
            percept, moment, step = decision.percept, decision.percept.moment, decision.percept.moment.step
            for one in dict.fromkeys([witness, own]):
                one.see(step, moment.action, moment.facts)
            row = {name: getattr(step, name) for name in ("first", "terminated", "truncated", "reward")}
            row |= {"action": decision.action, "learnt_reward": percept.env_reward}
            row |= {} if percept.advice is None else {"advice": percept.advice}
            played.add(row | {"terminal": moment.terminal, "explored": envs.draws[:, 0] < TEST_EPSILON})
            chosen.add({"q_values": decision.q_values, "mask": percept.mask, "head": moment.head})
            chosen[-1] |= {"legal": percept.legal[0].copy(), "seen": percept.digests[0]}
            shaping.add(percept.shaping)
            foreign.update(*(paid for plugin, paid in percept.rewards.items() if plugin not in from_graph))
            causes = pipeline.chain.call("explain_mask", moment=moment)
            masks.add(percept, causes)
            shares.add(percept)
            info = {key: step.info[key] for key in info_keys if key in step.info}
            observed.add(dict([*_numbers(step.observation), *_numbers(info, "info")]))
            inputs.add(percept.frame)
            pixels = inputs[-1]["observation"] if config.settings.observe == "pixels" else None
            camera.shoot(envs.members[0], pixels, {words for said in causes.values() for words in said})
            steps -= not step.first[0]
            if not steps:
                break
    camera.film.flush()

    paid = shaping.columns(float)
    series: dict[str, Any] = {"advice": None, **played.columns(), "mask": chosen.columns()["mask"]}
    series |= {
        "shaping": paid,
        "graph_sources": paid.keys() - foreign,
        "potentials": pipeline.design.potentials,
    }
    trace = witness.trace(**series, gamma=config.settings.gamma)

    def ask(stalled: np.ndarray) -> list[Finding]:
        # A plugin of the run's own knows the tasks and lines of the run's graph alone.
        answers: dict[str, Sequence[Finding]] = {}
        for chain in [*[pipeline.chain] * (witness.config.graph_text == config.graph_text), witness.chain]:
            answers |= chain.call("explain_findings", states=trace.state, stalled=stalled)
        return [finding for found in answers.values() for finding in found]

    return Recording(
        trace,
        trace if own is witness else own.trace(**series, gamma=trace.gamma),
        bans=masks.finish(pipeline.chain),
        split=functools.partial(shares.split, pipeline.chain),
        clauses=witness.clauses,
        ask=ask,
        extracted=tuple(witness.facts),
        observed=observed.columns(float),
        camera=camera,
        inputs=inputs,
        terms=witness.terms,
        states=np.array(witness.states),
        **chosen.columns(),
    )


def _same_graph(one: Config, other: Config) -> bool:
    """Comments and layout make no difference. But one text gives two graphs if more plugins bring back what
    the run dropped."""
    first, second = (
        (repr(compose(c.graph_text or "", "graph")), c.graph.dropped, len(c.graph.prefer_rules))
        for c in (one, other)
    )
    return first == second


def _numbers(observation: Any, path: str = "obs") -> Iterator[tuple[str, np.ndarray]]:
    """The observation's numbers, under the names that a graph would use."""
    if isinstance(observation, dict | tuple):
        for key, part in observation.items() if isinstance(observation, dict) else enumerate(observation):
            yield from _numbers(part, f"{path}[{key!r}]")
    elif observation.size <= MOST_OBSERVED and observation.dtype.kind in "biuf":
        for index in np.ndindex(observation.shape[1:]):
            yield (f"{path}{list(index)}" if index else path), observation[:, *index]
