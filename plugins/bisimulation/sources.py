"""Where an MDP can come from: a file, a built-in domain or a Gymnasium environment."""

import difflib
import zipfile
import zlib
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from tidqn import UserError, suggest
from tidqn.plugins.bisimulation.cassandra import read_cassandra
from tidqn.plugins.bisimulation.domains import Domain, make_domain
from tidqn.plugins.bisimulation.envs import TabularEnv
from tidqn.plugins.bisimulation.hallway import belief_domain, hallway
from tidqn.plugins.bisimulation.mdp import MDP, check_size
from tidqn.plugins.bisimulation.registry import DOMAINS, register_environments

MAX_NPZ_BYTES = 2**31
_HALLWAYS: dict[str, Any] = {"hallway": lambda: hallway().domain, "hallway-belief": belief_domain}
_ALIASES = {"p": "transitions", "t": "transitions", "r": "rewards", "discount": "gamma"}
_ARRAYS = ("transitions", "next_states", "rewards", "gamma", "state_names", "action_names")


def load_mdp(source: str | Path | gymnasium.Env, /, **options: Any) -> MDP:
    """The MDP of an `.npz`, `.mdp` or `.pomdp` file, a built-in domain, or a Gymnasium environment or its id.

    `options` go to `gymnasium.make`. A domain such as `gridworld-5x5` takes `superfluous`, the number
    of values of its superfluous feature, which by default it lacks.
    """
    if isinstance(source, gymnasium.Env):
        return domain_of(source).mdp
    path, name = Path(source), str(source).lower()
    if path.is_file():
        _refuse(options, "A file")
        if path.suffix.lower() == ".npy":
            raise UserError(f"{path} holds one array. Use numpy.savez(file, transitions=P, rewards=R).")
        return _read_npz(path) if path.suffix.lower() == ".npz" else read_cassandra(path)
    if isinstance(source, Path) or path.suffix.lower() in (".npz", ".npy", ".mdp", ".pomdp", ".txt"):
        raise UserError(f"There is no file {source}.")
    if name in _HALLWAYS:
        _refuse(options, "Hallway")
        return _HALLWAYS[name]().mdp
    if name.startswith(("gridworld-", "frozenlake-")) and "-v" not in name:
        superfluous = options.pop("superfluous", 1)
        _refuse(options, "Beside 'superfluous', a built-in domain")
        return make_domain(name, superfluous=superfluous).mdp
    env = make_env(source, options)
    env.close()
    return domain_of(env).mdp


def make_env(name: str, options: dict[str, Any]) -> gymnasium.Env:
    register_environments()
    try:
        return gymnasium.make(name, **options)
    except UserError:
        raise
    except (gymnasium.error.DeprecatedEnv, gymnasium.error.DependencyNotInstalled, ImportError) as error:
        raise UserError(f"Cannot make {name}: {error}") from None
    except gymnasium.error.Error:
        mend = suggest(name, [*DOMAINS.values(), *_HALLWAYS, *gymnasium.registry])
        raise UserError(f"'{name}' is no file, built-in domain or Gymnasium id. {mend}") from None
    except (TypeError, ValueError, KeyError) as error:
        raise UserError(f"Cannot make {name} with the options {options}: {error}") from None


def domain_of(env: gymnasium.Env) -> Domain:
    """The model of a built-in or toy-text environment. A toy-text state's observation is its number."""
    inner: Any = env.unwrapped
    if isinstance(inner, TabularEnv):
        return inner.domain
    if not isinstance(getattr(inner, "P", None), dict):
        raise UserError(
            f"{env.spec.id if env.spec else 'This environment'} has no table of transitions. Use a built-in "
            "domain such as tidqn/Gridworld3x3-v0, or a toy-text one: FrozenLake, Taxi or CliffWalking."
        )
    return _toy_text(inner)


def _toy_text(env: Any) -> Domain:
    """A toy-text table plays on after an ending, so endings are made absorbing here.

    If play can enter a state both with and without ending, endings lead to one extra state instead.
    """
    states, actions = int(env.observation_space.n), int(env.action_space.n)
    check_size(states, actions)
    outcomes = [
        (state, action, *outcome)
        for state in range(states)
        for action in range(actions)
        for outcome in env.P.get(state, {}).get(action, [])
        if outcome[0] != 0
    ]
    source, action, chance, after, reward, ends = map(np.array, zip(*outcomes, strict=True))
    ends = ends.astype(bool)
    start = np.asarray(getattr(env, "initial_state_distrib", np.full(states, 1 / states)), np.float64)
    moves = sparse.csr_matrix((np.ones(np.sum(~ends)), (source[~ends], after[~ends])), shape=(states, states))
    live = np.isfinite(dijkstra(moves, indices=np.flatnonzero(start), min_only=True))
    after = np.where(ends & live[after], states, after)
    size = max(states, after.max() + 1)
    terminal = np.isin(np.arange(size), after[ends])
    kept, stuck = ~terminal[source], np.flatnonzero(np.repeat(terminal, actions))
    rows = (source * actions + action)[kept]
    entries = (np.r_[rows, stuck], np.r_[after[kept], stuck // actions])
    chances = np.r_[chance[kept], np.ones(len(stuck))]
    transitions = sparse.csr_array((chances, entries), shape=(size * actions, size))
    rewards = np.bincount(rows, (chance * reward)[kept], size * actions).reshape(size, actions)
    mdp = MDP(transitions, rewards, state_names=[*map(str, range(states)), "end"][:size])
    return Domain(mdp, np.pad(start, (0, size - states)), terminal, np.arange(states))


def _read_npz(path: Path) -> MDP:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_NPZ_BYTES:
                raise UserError(f"it unpacks to more than the limit of {MAX_NPZ_BYTES >> 30} GB.")
        with np.load(path, allow_pickle=False) as stored:
            keys = _roles(stored.files)
            if "rewards" not in keys or ("transitions" in keys) == ("next_states" in keys):
                raise UserError(
                    f"it holds {', '.join(stored.files) or 'nothing'}. Save 'rewards' [S, A], with either "
                    "'transitions' [S, A, S] or 'next_states' [S, A]."
                )
            names = keys.keys() & {"state_names", "action_names"}
            details = {name: stored[keys[name]].astype(str).ravel().tolist() for name in names}
            if "gamma" in keys:
                gamma = stored[keys["gamma"]]
                if gamma.size != 1 or gamma.dtype.kind not in "iuf":
                    raise UserError(f"'{keys['gamma']}' must be one number.")
                details["gamma"] = float(gamma.item())
            if "transitions" in keys:
                return MDP(stored[keys["transitions"]], stored[keys["rewards"]], **details)
            return MDP.deterministic(stored[keys["next_states"]], stored[keys["rewards"]], **details)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, TypeError, MemoryError) as error:
        raise UserError(f"{path} is not an archive of plain arrays from numpy.savez: {error}") from None


def _roles(keys: list[str]) -> dict[str, str]:
    """The key of each array that the MDP uses. Others are ignored, unless they look like a misspelling."""
    roles: dict[str, str] = {}
    for key in keys:
        role = _ALIASES.get(key.lower(), key.lower())
        if roles.setdefault(role, key) != key and role in _ARRAYS:
            raise UserError(f"'{roles[role]}' and '{key}' both name the {role}. Keep one.")
    spellings = {role: role for role in _ARRAYS} | _ALIASES
    absent = [spelling for spelling, role in spellings.items() if role not in roles]
    for role, key in roles.items():
        if role not in _ARRAYS and (meant := difflib.get_close_matches(role, absent, 1, 0.85)):
            raise UserError(f"it holds '{key}'. Did you mean '{meant[0]}'?")
    return roles


def _refuse(options: dict[str, Any], subject: str) -> None:
    if options:
        raise UserError(f"{subject} takes no options, and got {', '.join(options)}.")
