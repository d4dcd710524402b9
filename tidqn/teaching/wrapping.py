"""`tidqn.wrap`: the teaching as a Gymnasium wrapper, for any learner."""

import copy
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import cloudpickle
import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate

from tidqn.envs import actions, catalogue, copies, recorders
from tidqn.envs.adapted import call_checked, mask_method, with_mask
from tidqn.envs.interface import EnvSpec, Step
from tidqn.envs.steps import make_step
from tidqn.envs.vector import VectorEnvironments, follower_of_episodes
from tidqn.errors import UserError
from tidqn.settings.schema import Settings
from tidqn.teaching.config import Config
from tidqn.teaching.hooks import START_HOOKS, TRAINING_HOOKS, Moment
from tidqn.teaching.pipeline import Percept, Pipeline
from tidqn.teaching.resolving import from_python, resolve
from tidqn.teaching.starts import Starts

_OWN_SETTINGS = ("graph", "graph_text", "plugins", "gamma", "env_mask")


def wrap(
    env: Any,
    graph: str | Path | Mapping[str, Any],
    *,
    plugins: Any = None,
    gamma: float | None = None,
    training: bool = True,
    **settings: Any,
) -> Any:
    """One environment or a vector environment, with shaped rewards, `action_masks()` and any side inputs.

    `graph` is a path, a shipped name or a dict. `plugins` are by default `shaping`, with `masking` where the
    action space is Discrete. `gamma` is the learner's discount, which a potential needs. Without `training`,
    the masks and inputs stay, and the rewards, starts and endings are the environment's own. `settings` are
    the plugins' own, each in a dict under its name, and `env_mask`.
    """
    if not isinstance(env, gymnasium.Env | VectorEnv):
        raise UserError(
            f"wrap takes a Gymnasium environment, as from gymnasium.make(...), not {env!r:.60}. With "
            "Stable-Baselines3, pass it to make_vec_env as wrapper_class."
        )
    kind: Any = VectorTeaching if isinstance(env, VectorEnv) else Teaching
    return kind(env, graph, plugins=plugins, gamma=gamma, training=training, **settings)


class _UnknownGamma(float):
    """Stands in for a discount that was not given. Any plugin that uses it, but to scale 0, is refused."""

    __array_ufunc__ = None

    def _refuse(self, _: Any) -> Any:
        raise UserError(
            "This graph's rewards depend on the discount, and a guess could change the best policy. Give "
            "wrap your learner's own, as in gamma=0.99."
        )

    def __mul__(self, other: Any) -> Any:
        return self._refuse(other) if np.any(other) else other

    __rmul__ = __mul__
    __sub__ = __rsub__ = __pow__ = __truediv__ = __rtruediv__ = _refuse  # type: ignore[assignment]


class _Teacher:
    """The pipeline, between Gymnasium's values and ours."""

    def __init__(
        self, env: Any, seen: Any, space: Any, size: int, graph: Any, *, training: bool, **settings: Any
    ) -> None:
        config = _configure(_describe(env, seen, space), graph, settings, training)
        # Plugins are in training either way, since no run has stored what they learn.
        self._pipeline = pipeline = Pipeline(config, size, training=True, observes=False)
        self.training, self._returns = training, np.zeros(size)
        self._seen, self._space, self._size = seen, space, size
        for_learner = pipeline.chain.implementing("choose_head", *TRAINING_HOOKS)
        design = pipeline.design
        if for_learner or design.losses or design.mask_margin or design.mask_by_product:
            other = "An added loss or margin, or masking.form=product,"
            what = f"Plugin '{for_learner[0]}'" if for_learner else other
            raise UserError(f"{what} works inside tidqn's own learner, which a wrapper cannot reach.")
        if (
            training
            and isinstance(env, VectorEnv)
            and (starting := pipeline.chain.implementing(*START_HOOKS))
        ):
            raise UserError(f"Plugin '{starting[0]}' copies single environments. Wrap each one.")
        make = (lambda: copies.Snapshot(env).copy()) if training else None
        self.starts = Starts(pipeline.chain, config, pipeline.tracker, make)
        hard = any(constraint.hard for constraint in config.graph.constraints.values())
        self.may_stop = training and hard and bool(pipeline.chain.implementing("end_episodes"))
        if settings["gamma"] is None and any(task.progress for task in config.graph.tasks.values()):
            self._trial(config)  # So that it is refused now, and not at the first step.
        may_mask = pipeline.chain.implementing("mask_actions")
        if may_mask and not isinstance(space, spaces.Discrete) and self._trial(config)[1].masks:
            raise UserError(
                f"A wrapper can mask only a Discrete action space, not {space}. Leave out masking."
            )
        self.masked, self.observation_space = config.settings.env_mask, seen
        self._percept: Percept | None = None
        if pipeline.design.side_inputs:
            (trial, percept), parts = self._trial(config), self._parts(seen)
            for name, value in percept.frame.items():
                if name in parts:
                    raise UserError(f"The observation has a part '{name}', as a plugin's input is called.")
                low, high = (0, 1) if name in trial.bits else (-np.inf, np.inf)
                parts[name] = spaces.Box(low, high, value.shape[1:], np.float32)
            self.observation_space = spaces.Dict(parts)

    def _parts(self, observation: Any) -> dict[str, Any]:
        """Side inputs go beside a Dict's own parts, since learners refuse a Dict inside a Dict."""
        return dict(observation) if isinstance(self._seen, spaces.Dict) else {"observation": observation}

    def _trial(self, config: Config) -> tuple[Pipeline, Percept]:
        """What plugins give shows only in use, so a pipeline of its own gets one made-up initial state."""
        unmasked = replace(config, settings=config.settings.model_copy(update={"env_mask": False}))
        trial, space = Pipeline(unmasked, 1, training=False, observes=False), copy.deepcopy(self._seen)
        space.seed(0)
        step = make_step(space, [(space.sample(), 0.0, False, False, {})], np.ones(1, bool))
        with warnings.catch_warnings(action="ignore"):
            return trial, trial.process(step, np.zeros(1, int))

    def process(self, step: Step, played: Any = None) -> Percept:
        action = np.zeros(self._size, int)
        if played is not None and self._pipeline.config.env.action_names:
            action = actions.to_indices(self._space, played)
        elif played is not None and isinstance(self._space, spaces.Box):
            action = np.reshape(played, (self._size, -1))
        percept = self._pipeline.process(step, action)
        if not self.training:
            percept = replace(percept, env_reward=step.reward, shaping={}, stopped=np.zeros(self._size, bool))
        self._percept, self._returns = percept, np.where(step.first, 0.0, self._returns + step.reward)
        return percept

    def offer_start(self, moment: Moment, *state: Any) -> None:
        if self.training:
            self._pipeline.chain.call(
                "keep_starts", moment=moment, save=lambda row: self.starts.save(row, *state)
            )

    def masks(self) -> np.ndarray:
        if self._percept is None:
            raise UserError("There is no action mask before the first reset().")
        if not self._pipeline.config.env.action_names:
            raise UserError(f"{self._space} has no action mask.")
        if (masks := self._written(self._percept.mask)) is None:
            raise UserError(
                f"The environment's mask forbids combinations of {self._space}, which a mask for each choice "
                "cannot say. Make the action space Discrete, or pass env_mask=False."
            )
        return masks

    def _written(self, allowed: np.ndarray) -> np.ndarray | None:
        """None if a mask for each choice would allow more combinations than these."""
        masks = actions.write_masks(self._space, allowed)
        if isinstance(self._space, spaces.Discrete):
            return masks
        return masks if (actions.read_masks(self._space, masks, in_parts=True) == allowed).all() else None

    def shown(self, row: int, observation: Any, info: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
        """One environment's observation and `info`."""
        percept, key = self._percept, actions.MASK_KEY
        assert percept is not None
        info = {
            **info,
            "env_reward": float(percept.moment.step.reward[row]),
            "env_return": float(self._returns[row]),
            "shaping": {source: float(paid[row]) for source, paid in percept.shaping.items()},
        }
        if isinstance(self._space, spaces.Discrete):
            info[key] = _like(info.get(key), percept.mask[row])
            if isinstance(observation, dict) and key in observation and self.masked:
                observation = observation | {key: _like(observation[key], percept.mask[row])}
        elif self._pipeline.config.env.action_names and key not in info:
            masks = self._written(percept.mask[[row]])
            info |= {} if masks is None else {key: _like(None, masks[0])}
        if percept.frame:
            observation = self._parts(observation) | {name: one[row] for name, one in percept.frame.items()}
        return observation, info

    def __getstate__(self) -> bytes:
        return cloudpickle.dumps(vars(self))  # A graph's expressions are closures.

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))


def _like(own: Any, mask: np.ndarray) -> np.ndarray:
    """In the type of the environment's own mask, or else in the one that Gymnasium's `sample` takes."""
    return mask.astype(getattr(own, "dtype", np.int8))


def _describe(env: Any, seen: Any, space: Any) -> EnvSpec:
    """A game's plugin knows it by its id, unless wrappers have changed what it shows."""
    own = env.unwrapped
    name = own.spec.id if own.spec and seen == getattr(own, "observation_space", None) else type(own).__name__
    spec = catalogue.describe_object(name, env, seen, space)
    is_game = own.spec and own.spec.id == name and catalogue.is_atari(own.spec)
    return replace(spec, game=own.spec.kwargs["game"]) if is_game else spec


def _configure(spec: EnvSpec, graph: Any, settings: Mapping[str, Any], training: bool) -> Config:
    plugins, gamma = settings["plugins"], settings["gamma"]
    if plugins is None:
        plugins = "shaping,masking" if isinstance(spec.action_space, spaces.Discrete) else "shaping"
    chosen = {"graph": graph, "plugins": plugins, "gamma": 0.99 if gamma is None else gamma}
    given = from_python({**settings, **chosen})
    for key in given.keys() & Settings.model_fields.keys() - set(_OWN_SETTINGS):
        raise UserError(f"'{key}' is a setting of tidqn's own learner, so wrap does not take it.")
    # The other learner sees plain rewards, and only Gymnasium's own terminal states.
    fixed = {"env": spec, "clip_rewards": False, "death_ends_return": False, "frame_stack": 1}
    config = resolve(given | fixed | {"observe": "vector"})
    if config.graph.advice:
        warnings.warn(
            "wrap leaves out the graph's advice, which only tidqn's own learner takes.", stacklevel=1
        )
    if gamma is None and training:
        return replace(config, settings=config.settings.model_copy(update={"gamma": _UnknownGamma("nan")}))
    return config


class Teaching(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    def __init__(self, env: Any, graph: Any, **settings: Any) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, graph=graph, **settings)
        super().__init__(env)
        self._teacher = _Teacher(env, env.observation_space, env.action_space, 1, graph, **settings)
        self.observation_space = self._teacher.observation_space
        self._original = env
        self._play(env)

    def _play(self, env: Any) -> None:
        self.env, self._mask = env, mask_method(env) if self._teacher.masked else None

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """With a seed or options, it is always the environment's own initial state."""
        begun = None if seed is not None or options else self._teacher.starts.begin(0, self._original)
        env, observation, info = begun or (
            self._original,
            *call_checked(self._original.reset, 2, seed=seed, options=options),
        )
        self._play(env)
        self._teacher.process(self._step((observation, 0.0, False, False), info, first=True))
        return self._teacher.shown(0, observation, info)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        *result, info = call_checked(self.env.step, 5, action)
        percept = self._teacher.process(self._step(result, info, first=False), [action])
        self._teacher.offer_start(percept.moment, self.env, result[0], info)
        observation, info = self._teacher.shown(0, result[0], info)
        terminated, truncated = bool(result[2] or percept.stopped[0]), bool(result[3])
        if self.env is not self._original:  # An episode from a saved state has no score.
            info = recorders.without_records(self.env, info) if terminated or truncated else info
        elif percept.stopped[0] and not any(result[2:]):
            recorders.record_early_end(self.env, info)
        return observation, float(percept.reward[0]), terminated, truncated, info

    def _step(self, result: Any, info: Any, first: bool) -> Step:
        info = with_mask(info, self._mask() if self._mask else info.get(actions.MASK_KEY))
        return make_step(self.env.observation_space, [(*result, info)], np.array([first]))

    def action_masks(self) -> np.ndarray:
        """The actions that the environment and the graph allow now."""
        return self._teacher.masks()[0]

    def close(self) -> None:
        self._original.close()


class VectorTeaching(VectorWrapper):
    def __init__(self, env: VectorEnv, graph: Any, **settings: Any) -> None:
        super().__init__(env)
        mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        if mode != AutoresetMode.NEXT_STEP:
            raise UserError(
                "A vector wrapper needs Gymnasium's default autoreset mode, NEXT_STEP. For another, wrap "
                "each environment before it goes into the vector environment."
            )
        seen, space = env.single_observation_space, env.single_action_space
        self._teacher = _Teacher(env, seen, space, env.num_envs, graph, **settings)
        self._envs = VectorEnvironments(env, masked=self._teacher.masked)
        self.single_observation_space = self._teacher.observation_space
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)
        self._stopped = np.zeros(env.num_envs, bool)
        self._follower = follower_of_episodes(env)
        self._check_early_ends(self._teacher.may_stop)

    def _check_early_ends(self, happen: bool) -> None:
        if happen and self._follower:
            raise UserError(
                f"The teaching ends episodes early, as at a hard constraint, and {self._follower} would not "
                "hear of it. Wrap each environment instead, as in gymnasium.make_vec(ID, 4, wrappers="
                "[RecordEpisodeStatistics, lambda env: tidqn.wrap(env, GRAPH, gamma=GAMMA)])."
            )

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if "reset_mask" in (options or {}):
            raise UserError(
                "A vector wrapper resets all environments together. To reset some, wrap each one."
            )
        self._stopped = self._teacher.process(self._envs.reset([seed], options)).stopped
        return self._shown()

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        self._envs.send(np.fromiter(iterate(self.action_space, actions), object), self._stopped)
        step = self._envs.recv()
        percept = self._teacher.process(step, actions)
        self._stopped = percept.stopped
        self._check_early_ends(bool(percept.stopped.any()))
        observations, infos = self._shown()
        truncated = np.array([row[3] for row in self._envs.rows], bool)
        return observations, percept.reward, step.terminated | percept.stopped, truncated, infos

    def _shown(self) -> tuple[Any, dict[str, Any]]:
        rows = [self._teacher.shown(row, one[0], one[4]) for row, one in enumerate(self._envs.rows)]
        infos: dict[str, Any] = {}
        for row, (_, info) in enumerate(rows):
            infos = self._add_info(infos, info, row)
        empty: Any = create_empty_array(self.single_observation_space, self.num_envs)
        return concatenate(self.single_observation_space, [one for one, _ in rows], empty), infos

    def action_masks(self) -> np.ndarray:
        """A row for each environment."""
        return self._teacher.masks()
