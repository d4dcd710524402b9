"""The thesis's DQN, trained for 16 seeds in one compiled loop."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from tidqn.models.compiling import cached_njit
from tidqn.models.simd import LANES, zeros
from tidqn.plugins.bisimulation.domains import Domain
from tidqn.plugins.bisimulation.studies import dense
from tidqn.plugins.bisimulation.studies.lanes import adam, uniform
from tidqn.plugins.bisimulation.studies.recipes import Auxiliary, Recipe

TransferMode = Literal["output-only", "new-output", "all"]
COUNTERS = ("state", "age", "episode", "stored", "recorded")
_STEPS_PER_CALL = 1000


@dataclass(frozen=True)
class Runs:
    """The outcome of one recipe, for several seeds."""

    sizes: tuple[int, ...]
    episodes: np.ndarray
    """When each snapshot was taken, [T]."""
    parameters: np.ndarray
    """[seeds, T, P]."""
    replays: list[np.ndarray]
    """Each seed's last replay memory, as indices into the entries of the MDP's transitions."""


class _World(NamedTuple):
    start: np.ndarray
    terminal: np.ndarray
    rewards: np.ndarray
    indptr: np.ndarray
    chances: np.ndarray
    moves: np.ndarray
    """State, action and next state of each entry of the transitions."""


class _Plan(NamedTuple):
    gamma: float
    batch_size: int
    target_update: int
    max_steps: int
    min_epsilon: float
    epsilon_decay: float
    fixed_replay: bool
    frozen: int
    """The number of leading parameters that do not learn."""
    stop_episode: int
    weight: float
    decay: float
    targets: np.ndarray
    rates: np.ndarray
    record_at: np.ndarray


class _Agents(NamedTuple):
    """What each seed has of its own. The first axis is the seed."""

    streams: np.ndarray
    state: np.ndarray
    age: np.ndarray
    episode: np.ndarray
    stored: np.ndarray
    recorded: np.ndarray
    replay: np.ndarray
    target_values: np.ndarray
    snapshots: np.ndarray


def train(
    domain: Domain,
    recipe: Recipe,
    seeds: Sequence[int],
    record_at: np.ndarray,
    *,
    auxiliary: tuple[Auxiliary, np.ndarray] | None = None,
    transfer: tuple[Runs, TransferMode] | None = None,
    replays: Sequence[np.ndarray] | None = None,
) -> Runs:
    """Train until the last episode in `record_at`, with a snapshot after each one listed there.

    `auxiliary` is the loss with the distances that it follows. `transfer` starts each seed from its last
    snapshot in other runs. `replays` are fixed memories to learn from, in place of the seeds' own experience.
    """
    mdp, rows = domain.mdp, domain.mdp.transitions
    sizes = (domain.features.shape[1], *[recipe.width] * recipe.depth, mdp.actions)
    generators = [np.random.default_rng([seed, transfer is not None]) for seed in seeds]
    parameters = np.array([dense.initial_parameters(sizes, rng) for rng in generators])
    frozen = 0
    if transfer:
        source, mode = transfer
        hidden = parameters.shape[1] - (recipe.width + 1) * mdp.actions
        copied = hidden if mode == "new-output" else None
        parameters[:, :copied] = source.parameters[:, -1, :copied]
        frozen = 0 if mode == "all" else hidden
    moves = np.column_stack([*np.divmod(rows.tocoo().row, mdp.actions), rows.indices]).astype(np.uint32)
    world = _World(domain.start, domain.terminal, mdp.rewards, rows.indptr.astype(np.int64), rows.data, moves)
    loss, distances = auxiliary or (Auxiliary(weight=0, spread=0, stop_episode=0), np.zeros((0, 0)))
    plan = _Plan(
        **recipe.model_dump(include=set(_Plan._fields)),
        **loss.model_dump(include=set(_Plan._fields)),
        fixed_replay=replays is not None,
        frozen=frozen,
        targets=np.ascontiguousarray(np.sqrt(loss.spread * recipe.width) * distances, np.float32),
        rates=np.full((1, 1, LANES), recipe.learning_rate, np.float32),
        record_at=np.asarray(record_at, np.int64),
    )
    agents = _Agents(
        streams=np.array([rng.integers(2**63) for rng in generators], np.uint64),
        **{name: np.zeros(len(seeds), np.int64) for name in COUNTERS},
        replay=np.zeros((len(seeds), recipe.replay_size), np.uint32),
        target_values=np.zeros((len(seeds), mdp.states), np.float32),
        snapshots=np.zeros((len(seeds), len(record_at), parameters.shape[1]), np.float32),
    )
    for seed, replay in enumerate(replays or []):
        agents.replay[seed, : len(replay)], agents.stored[seed] = replay, len(replay)
    for first in range(0, len(seeds), LANES):
        group = _Agents(*(field[first : first + LANES] for field in agents))
        network, step = dense.build_network(domain.features, sizes, parameters[first : first + LANES]), 0
        while group.recorded.min() < len(record_at):
            _advance(network, world, plan, group, zeros(1, 1), step, step + _STEPS_PER_CALL)
            step += _STEPS_PER_CALL
    memories = [replay[:stored] for replay, stored in zip(agents.replay, agents.stored, strict=True)]
    return Runs(sizes, plan.record_at, agents.snapshots, memories)


@cached_njit()
def _advance(
    net: dense.Network, world: _World, plan: _Plan, agents: _Agents, weight: np.ndarray, begin: int, end: int
) -> None:
    """Each step, every seed acts once and, once its memory holds a batch, learns once."""
    warmup = 0 if plan.fixed_replay else plan.batch_size - 1
    for step in range(begin, end):
        dense.forward(net, plan.frozen > 0 and step > 0)
        epsilon = plan.min_epsilon + (1 - plan.min_epsilon) * np.exp(-plan.epsilon_decay * step)
        net.q_errors.fill(0)
        running = pulling = False
        for lane in range(len(agents.streams)):
            weight[0, 0, lane] = 0
            if agents.age[lane] == 0 and not _open_episode(net, world, plan, agents, lane):
                continue
            running = True
            if agents.episode[lane] < plan.stop_episode:
                weight[0, 0, lane], pulling = plan.weight * plan.decay ** float(step - warmup), True
            _act(net.q, world, plan, agents, lane, epsilon)
            if step >= warmup:
                _sample_errors(net.q, net.q_errors, world, plan, agents, lane)
        if not running:
            return
        if step >= warmup:
            dense.backward(net, plan.frozen > 0, plan.targets[: len(plan.targets) if pulling else 0], weight)
            adam(net.state, plan.frozen, step - warmup + 1, plan.rates)


@cached_njit()
def _open_episode(net: dense.Network, world: _World, plan: _Plan, agents: _Agents, lane: int) -> bool:
    """Take a snapshot and copy the target if they are due. False once the seed has finished."""
    recorded = agents.recorded[lane]
    if recorded < len(plan.record_at) and agents.episode[lane] == plan.record_at[recorded]:
        for k in range(net.state.shape[1]):
            agents.snapshots[lane, recorded, k] = net.state[0, k, lane]
        agents.recorded[lane] += 1
    if agents.recorded[lane] == len(plan.record_at):
        return False
    if agents.episode[lane] % plan.target_update == 0:
        for s in range(len(net.q)):
            agents.target_values[lane, s] = net.q[s, greedy(net.q, s, lane), lane]
    agents.state[lane] = draw(world.start, 0, len(world.start), uniform(agents.streams, lane))
    return True


@cached_njit()
def _act(q: np.ndarray, world: _World, plan: _Plan, agents: _Agents, lane: int, epsilon: float) -> None:
    """An episode takes one more step in its terminal state, which teaches the network that it is worth 0."""
    state, actions = agents.state[lane], q.shape[1]
    explore = uniform(agents.streams, lane) < epsilon
    action = int(uniform(agents.streams, lane) * actions) if explore else greedy(q, state, lane)
    row = state * actions + action
    entry = draw(world.chances, world.indptr[row], world.indptr[row + 1], uniform(agents.streams, lane))
    if not plan.fixed_replay:
        agents.replay[lane, agents.stored[lane] % agents.replay.shape[1]] = entry
        agents.stored[lane] += 1
    agents.state[lane] = world.moves[entry, 2]
    agents.age[lane] += 1
    timed_out = agents.age[lane] >= plan.max_steps and not world.terminal[agents.state[lane]]
    if world.terminal[state] or timed_out:
        agents.age[lane] = 0
        agents.episode[lane] += 1


@cached_njit()
def _sample_errors(
    q: np.ndarray, errors: np.ndarray, world: _World, plan: _Plan, agents: _Agents, lane: int
) -> None:
    """The gradient at the Q-values of the mean squared error of a batch, drawn with replacement."""
    size, scale = min(agents.stored[lane], agents.replay.shape[1]), 2 / plan.batch_size
    for _ in range(plan.batch_size):
        entry = agents.replay[lane, np.uint64(uniform(agents.streams, lane) * size)]
        state, action, after = world.moves[entry, 0], world.moves[entry, 1], world.moves[entry, 2]
        future = plan.gamma * agents.target_values[lane, after] * (not world.terminal[state])
        error = q[state, action, lane] - world.rewards[state, action] - future
        errors[state, action, lane] += scale * error


@cached_njit()
def greedy(q: np.ndarray, row: int, lane: int) -> int:
    best = 0
    for action in range(1, q.shape[1]):
        if q[row, action, lane] > q[row, best, lane]:
            best = action
    return best


@cached_njit()
def draw(chances: np.ndarray, begin: int, end: int, number: float) -> int:
    """The index from `begin` to `end` on which a uniform `number` falls."""
    chosen = begin
    for index in range(begin, end):
        if chances[index] > 0:
            chosen, number = index, number - chances[index]
            if number < 0:
                break
    return chosen
