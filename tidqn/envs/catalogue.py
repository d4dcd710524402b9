"""From an environment's id or factory to its description and to running copies of it."""

import contextlib
import functools
import inspect
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import gymnasium
from gymnasium import spaces

from tidqn.envs import actions, atari, factories, limits, statistics, workers
from tidqn.envs.adapted import Adapted
from tidqn.envs.atari_options import read_options
from tidqn.envs.generators import OwnGenerators
from tidqn.envs.interface import Environments, EnvSpec
from tidqn.envs.legal import LegalActions
from tidqn.envs.listed import ListedEnvironments
from tidqn.errors import UserError, suggest
from tidqn.settings import local_code
from tidqn.settings.arguments import from_stored
from tidqn.settings.schema import Settings

Factory = Callable[..., Any]


def describe(
    env_id: str, options: Mapping[str, Any], wrappers: Iterable[Any] = (), factory: Factory | None = None
) -> EnvSpec:
    """An Atari game under wrappers is played through Gymnasium, like any other environment."""
    if factory is None and not wrappers and is_atari(registration := registered(env_id)):
        game, chosen = registration.kwargs["game"], read_options(options)
        names = atari.action_names(game, chosen)
        space = atari.observation_space(game, chosen)
        return EnvSpec(env_id, space, names, game, 0, spaces.Discrete(len(names)), chosen.time_limit)
    with contextlib.closing(_make(env_id, options, wrappers, factory)) as env:
        name = env_id if factory is None else factories.name_of(env)
        if not actions.is_countable(env.action_space):
            kind = "continuous" if isinstance(env.action_space, spaces.Box) else "compound"
            raise UserError(
                f"{name} has {kind} actions, {env.action_space}. A DQN needs discrete actions: choose an "
                "environment whose action space is Discrete or MultiDiscrete. tidqn.wrap can teach another "
                "learner."
            )
        spec = describe_object(name, env, env.observation_space, env.action_space)
        return replace(spec, time_limit=limits.time_limit_of(env), factory=factory)


def describe_object(name: str, env: Any, seen: Any, space: Any) -> EnvSpec:
    """Actions that cannot be counted have no names."""
    names = actions.default_names(space) if actions.is_countable(space) else ()
    meanings = getattr(env.unwrapped, "get_action_meanings", None)
    if meanings and len(meanings()) == len(names):  # A wrapper may have changed the actions.
        names = tuple(map(str, meanings()))
    start = int(space.start) if isinstance(space, spaces.Discrete) else 0
    return EnvSpec(name, seen, names, None, start, space)


def make_single(spec: EnvSpec, settings: Settings, **options: Any) -> Any:
    """One environment with Gymnasium's `reset` and `step`, whose actions count from 0."""
    if spec.game is None:
        return OwnGenerators(Adapted(make_gymnasium(spec, settings, **options), settings.env_mask))
    limit, own = settings.max_episode_steps or spec.time_limit, read_options(settings.env_options | options)
    sticky, max_pool, noop_max = settings.sticky_actions, settings.max_pool, settings.noop_max
    return atari.AtariGame(spec.game, sticky, limit, own, max_pool, noop_max)


def make_gymnasium(spec: EnvSpec, settings: Settings, **options: Any) -> Any:
    """With its wrappers and its time limit, and its own actions."""
    limit = settings.max_episode_steps or spec.time_limit
    if spec.factory is not None and not _takes(spec.factory, "render_mode"):
        options.pop("render_mode", None)  # The factory may have set one itself.
    options = settings.env_options | options
    if spec.factory is None and registered(spec.id).max_episode_steps == spec.time_limit:
        options.setdefault("max_episode_steps", limit)  # A wrapper may read it as it is made.
    return limits.limited(_make(spec.id, options, settings.wrappers, spec.factory), limit)


def make_batch(spec: EnvSpec, settings: Settings, size: int) -> Environments:
    """The fastest batch of this environment."""
    if spec.game is not None and atari.AtariVector.can_play(read_options(settings.env_options)):
        return atari.AtariVector(spec.game, size, settings.max_episode_steps or spec.time_limit, settings)
    make = functools.partial(make_single, spec, settings)
    if size > 1 and settings.env_workers:
        check_workers(spec, settings)
        return workers.WorkerEnvironments(make, size, settings.env_workers, spec.observation_space)
    return ListedEnvironments(make_members(spec, settings, size), spec.observation_space)


def make_members(spec: EnvSpec, settings: Settings, size: int) -> list[Any]:
    """Single environments that share their running statistics."""
    members = [make_single(spec, settings) for _ in range(size)]
    if len({id(getattr(member, "unwrapped", member)) for member in members}) < size:
        raise UserError("The factory gives the same environment every time. It must make a new one.")
    statistics.share(members)
    return members


def check_workers(spec: EnvSpec, settings: Settings, *, in_play: bool = False) -> None:
    """Refuse `env_workers` where they would change the result. `in_play` tries them, which takes longer."""
    if not settings.env_workers:
        return
    make, legal = functools.partial(make_single, spec, settings), LegalActions(spec, settings.env_mask)
    with contextlib.closing(make()) as env:
        obstacle = workers.obstacle(env)
    if in_play and not obstacle:
        obstacle = workers.obstacle_in_play(make, spec.observation_space, lambda step: legal(step).argmax(1))
    if obstacle:
        raise UserError(f"{spec.id} cannot be stepped by env_workers, since {obstacle}. Leave them out.")


def is_atari(registration: Any) -> bool:
    return registration.entry_point in ("ale_py.env:AtariEnv", "ale_py:AtariEnv", atari.ale_py.AtariEnv)


def registered(env_id: str) -> Any:
    """Gymnasium's record of an id."""
    if factories.is_factory_name(env_id):
        raise UserError(f"{env_id} was made by a factory in Python. {factories.how_to_open('RUN')}")
    module, _, name = env_id.rpartition(":")
    if module:
        local_code.import_module(module, "environment")
    if name in gymnasium.registry:
        return gymnasium.registry[name]
    versions = [spec for spec in gymnasium.registry.values() if spec.id.rpartition("-v")[0] == name]
    newest = max(versions, key=lambda spec: spec.version or 0).id if versions else name
    near = suggest(newest, gymnasium.registry)
    if not near.startswith("Did"):
        near = "Name one that is registered with Gymnasium, or with its module, as in module:Env-v0."
    raise UserError(f"Unknown environment '{env_id}'. {near}")


def _make(name: str, options: Mapping[str, Any], wrappers: Iterable[Any], factory: Factory | None) -> Any:
    options = from_stored(options)
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            if factory is None:
                env = gymnasium.make(registered(name).id, **{"disable_env_checker": True, **options})
            elif not isinstance(env := factory(**options), gymnasium.Env):
                raise TypeError(f"the factory must return one gymnasium.Env, not {env!r:.60}")
        for space in (env.observation_space, env.action_space):
            if not isinstance(space, spaces.Space):
                raise TypeError(f"{space!r:.60} is not a space of Gymnasium's")
    except (gymnasium.error.Error, AttributeError, ImportError, TypeError, KeyError) as error:
        what = f"'{name}'" if factory is None else "from its factory"
        raise UserError(f"Cannot make the environment {what}: {error}") from None
    return functools.reduce(_wrapped, wrappers, env)


def _wrapped(env: Any, wrapper: Any) -> Any:
    module_name, name, arguments = local_code.split_wrapper(wrapper)
    module = local_code.import_module(module_name, "wrapper")
    found: Any = getattr(module, name, None)
    # Trust in a module does not reach to all that it has imported.
    is_own = inspect.isfunction(found) and found.__module__ == module.__name__
    if not (is_own or (inspect.isclass(found) and issubclass(found, gymnasium.Wrapper))):
        raise UserError(f"'{module_name}' has no wrapper '{name}'. {suggest(name, dir(module))}")
    try:
        env = found(env, **from_stored(arguments))
    except (gymnasium.error.Error, AssertionError, ImportError, TypeError, ValueError) as error:
        raise UserError(f"Cannot apply the wrapper {name}: {error}") from None
    if not isinstance(env, gymnasium.Env):
        raise UserError(f"The wrapper {name} must return an environment.")
    return env


def _takes(function: Factory, argument: str) -> bool:
    parameters = inspect.signature(function).parameters
    return argument in parameters or any(one.kind is one.VAR_KEYWORD for one in parameters.values())
