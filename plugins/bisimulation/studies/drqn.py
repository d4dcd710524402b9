"""The thesis's DRQN on Hallway, trained for 16 seeds in one compiled loop."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tidqn.models.compiling import cached_njit
from tidqn.models.simd import LANES, zeros
from tidqn.plugins.bisimulation.hallway import hallway
from tidqn.plugins.bisimulation.studies import lstm
from tidqn.plugins.bisimulation.studies.dqn import COUNTERS, greedy
from tidqn.plugins.bisimulation.studies.lanes import adam, uniform
from tidqn.plugins.bisimulation.studies.recipes import RecurrentRecipe

_STEPS_PER_CALL = 200


class _Plan(NamedTuple):
    gamma: float
    target_update: int
    max_steps: int
    min_epsilon: float
    epsilon_factor: float
    learning_rate_factor: float
    goal_weight: float
    update_every: int
    record_at: np.ndarray
    successor: np.ndarray
    observation: np.ndarray


class _Agents(NamedTuple):
    """What each seed has of its own. The first axis is the seed."""

    streams: np.ndarray
    state: np.ndarray
    age: np.ndarray
    episode: np.ndarray
    stored: np.ndarray
    recorded: np.ndarray
    epsilon: np.ndarray
    history: np.ndarray
    replay: np.ndarray
    """A history, the observation that followed it, and the action between them."""
    batch: np.ndarray
    snapshots: np.ndarray


class _Learner(NamedTuple):
    state: np.ndarray
    frozen: np.ndarray
    rates: np.ndarray
    weights: lstm.Weights
    gradients: lstm.Weights
    target: lstm.Weights
    acting: lstm.Pass
    learning: lstm.Pass
    futures: np.ndarray


@dataclass(frozen=True)
class RecurrentRuns:
    """The outcome of one recipe, for several seeds."""

    recipe: RecurrentRecipe
    shapes: np.ndarray
    parameters: np.ndarray
    """[seeds, snapshots, P]."""

    def activations(self, snapshot: int, histories: np.ndarray) -> list[np.ndarray]:
        """The three layers' outputs [seeds, N, width] at the end of `histories`, [N, T]."""
        groups = []
        for seeds, weights, work in self._passes(snapshot, len(histories)):
            lstm.forward(weights, work, np.repeat(histories[None], seeds, axis=0).astype(np.int8), 0)
            layers = [work.embedded[histories[:, -1], :-1], work.features[:, :-1], work.q]
            groups.append([np.moveaxis(layer, -1, 0)[:seeds] for layer in layers])
        return [np.concatenate(layer) for layer in zip(*groups, strict=True)]

    def success(self, snapshot: int) -> np.ndarray:
        """The share of all opening states from which each seed's greedy policy reaches the goal in time."""
        world, shares = hallway(), []
        starts = np.flatnonzero(world.domain.start)
        for seeds, weights, work in self._passes(snapshot, len(starts)):
            state = np.tile(starts, (seeds, 1))
            history = np.full((*state.shape, self.recipe.history), lstm.BLANK, np.int8)
            for _ in range(self.recipe.max_steps):
                history = np.dstack([history[..., 1:], world.observation[state].astype(np.int8)])
                lstm.forward(weights, work, history, 0)
                state = world.successor[state, work.q.argmax(axis=1).T[:seeds]]
            shares.append(world.domain.terminal[state].mean(axis=1))
        return np.concatenate(shares)

    def _passes(self, snapshot: int, size: int) -> Iterator[tuple[int, lstm.Weights, lstm.Pass]]:
        for first in range(0, len(self.parameters), LANES):
            group, flat = self.parameters[first : first + LANES, snapshot], zeros(self.parameters.shape[2])
            flat[:, : len(group)] = group.T
            weights = lstm.as_weights(flat, self.shapes)
            work = lstm.build_pass(self.shapes, self.recipe.history, size)
            lstm.fold(weights, work)
            yield len(group), weights, work


def train_recurrent(
    recipe: RecurrentRecipe, seeds: Sequence[int], record_at: np.ndarray, progress: Callable[[str], None]
) -> RecurrentRuns:
    """Train until the last episode in `record_at`. `progress` hears the slowest seed's episode."""
    world = hallway()
    shapes = lstm.layer_shapes(world.domain.features.shape[1], recipe.width, world.domain.mdp.actions)
    generators = [np.random.default_rng(seed) for seed in seeds]
    parameters = np.array([lstm.initial_parameters(shapes, rng) for rng in generators])
    plan = _Plan(
        **recipe.model_dump(include=set(_Plan._fields)),
        record_at=np.asarray(record_at, np.int64),
        successor=world.successor,
        observation=world.observation,
    )
    agents = _Agents(
        streams=np.array([rng.integers(2**63) for rng in generators], np.uint64),
        **{name: np.zeros(len(seeds), np.int64) for name in COUNTERS},
        epsilon=np.ones(len(seeds)),
        history=np.zeros((len(seeds), 1, recipe.history), np.int8),
        replay=np.zeros((len(seeds), recipe.replay_size, recipe.history + 2), np.int8),
        batch=np.zeros((len(seeds), recipe.batch_size, recipe.history + 2), np.int8),
        snapshots=np.zeros((len(seeds), len(record_at), parameters.shape[1]), np.float32),
    )
    for first in range(0, len(seeds), LANES):
        group = _Agents(*(field[first : first + LANES] for field in agents))
        state, frozen = zeros(4, parameters.shape[1]), zeros(parameters.shape[1])
        state[0, :, : len(group.streams)] = parameters[first : first + LANES].T
        learner = _Learner(
            state,
            frozen,
            np.full((1, 1, LANES), recipe.learning_rate, np.float32),
            weights=lstm.as_weights(state[0], shapes),
            gradients=lstm.as_weights(state[1], shapes),
            target=lstm.as_weights(frozen, shapes),
            acting=lstm.build_pass(shapes, recipe.history, 1),
            learning=lstm.build_pass(shapes, recipe.history, recipe.batch_size),
            futures=np.zeros((LANES, recipe.batch_size)),
        )
        step = 0
        while group.recorded.min() < len(record_at):
            _advance(learner, plan, group, step, step + _STEPS_PER_CALL)
            step += _STEPS_PER_CALL
            progress(f"Width {recipe.width}: episode {group.episode.min():,} of {record_at[-1]:,}")
    return RecurrentRuns(recipe, shapes, agents.snapshots)


@cached_njit()
def _advance(learner: _Learner, plan: _Plan, agents: _Agents, begin: int, end: int) -> None:
    warmup = agents.batch.shape[1] - 1
    lstm.fold(learner.weights, learner.acting)
    for step in range(begin, end):
        for lane in range(len(agents.streams)):
            if agents.age[lane] == 0:
                _open_episode(learner, plan, agents, lane)
        lstm.forward(learner.weights, learner.acting, agents.history, np.int64(0))
        for lane in range(len(agents.streams)):
            _act(learner, plan, agents, lane)
        if step >= warmup and (step - warmup) % plan.update_every == 0:
            _learn(learner, plan, agents)
            adam(learner.state, 0, (step - warmup) // plan.update_every + 1, learner.rates)
            lstm.fold(learner.weights, learner.acting)


@cached_njit()
def _open_episode(learner: _Learner, plan: _Plan, agents: _Agents, lane: int) -> None:
    recorded = agents.recorded[lane]
    if recorded < len(plan.record_at) and agents.episode[lane] == plan.record_at[recorded]:
        for k in range(len(learner.frozen)):
            agents.snapshots[lane, recorded, k] = learner.state[0, k, lane]
        agents.recorded[lane] += 1
    if agents.episode[lane] % plan.target_update == 0:
        for k in range(len(learner.frozen)):
            learner.frozen[k, lane] = learner.state[0, k, lane]
    agents.state[lane] = int(uniform(agents.streams, lane) * (len(plan.successor) - 1))
    agents.history[lane].fill(lstm.BLANK)
    agents.history[lane, 0, -1] = plan.observation[agents.state[lane]]


@cached_njit()
def _act(learner: _Learner, plan: _Plan, agents: _Agents, lane: int) -> None:
    action = greedy(learner.acting.q, 0, lane)
    if uniform(agents.streams, lane) < agents.epsilon[lane]:
        action = int(uniform(agents.streams, lane) * plan.successor.shape[1])
    state = agents.state[lane] = plan.successor[agents.state[lane], action]
    history, row = agents.history[lane, 0], agents.replay[lane, agents.stored[lane] % agents.replay.shape[1]]
    row[-2], row[-1] = plan.observation[state], action
    for t in range(len(history)):
        row[t] = history[t]
    for t in range(len(history)):
        history[t] = row[t + 1]
    agents.stored[lane] += 1
    agents.age[lane] += 1
    won = state == len(plan.successor) - 1
    if won:
        agents.epsilon[lane] = max(plan.min_epsilon, agents.epsilon[lane] * plan.epsilon_factor)
    if won or agents.age[lane] == plan.max_steps:
        agents.age[lane] = 0
        agents.episode[lane] += 1
        learner.rates[0, 0, lane] *= plan.learning_rate_factor


@cached_njit()
def _learn(learner: _Learner, plan: _Plan, agents: _Agents) -> None:
    """Fill the gradients of a batch, in which a step into the goal is `goal_weight` times as likely."""
    batch, work, goal = agents.batch, learner.learning, plan.observation[-1]
    seeds, size, columns = batch.shape
    for lane in range(seeds):
        n = 0
        while n < size:
            row = int(uniform(agents.streams, lane) * min(agents.stored[lane], agents.replay.shape[1]))
            if uniform(agents.streams, lane) * plan.goal_weight < 1 or agents.replay[lane, row, -2] == goal:
                for column in range(columns):
                    batch[lane, n, column] = agents.replay[lane, row, column]
                n += 1
    lstm.fold(learner.target, work)
    lstm.forward(learner.target, work, batch, np.int64(1))
    for lane in range(seeds):
        for n in range(size):
            best = work.q[n, greedy(work.q, n, lane), lane]
            learner.futures[lane, n] = 1 if batch[lane, n, -2] == goal else plan.gamma * best
    lstm.fold(learner.weights, work)
    lstm.forward(learner.weights, work, batch, np.int64(0))
    work.q_errors.fill(0)
    for lane in range(seeds):
        for n in range(size):
            action = batch[lane, n, -1]
            work.q_errors[n, action, lane] = 2 / size * (work.q[n, action, lane] - learner.futures[lane, n])
    lstm.backward(learner.weights, work, learner.gradients)
