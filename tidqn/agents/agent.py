"""keras-rl's DQN agent, on Keras 3 and Gymnasium, for one environment or a batch."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from tidqn.agents import keras_rl, weights
from tidqn.agents.callbacks import Halt
from tidqn.agents.engine import Engine, inputs_of
from tidqn.agents.loop import fit_batch, is_batch
from tidqn.agents.memory import TaggedReward, boxed
from tidqn.agents.own_processors import ends_return, first_action, mask_of, tell_initial_info
from tidqn.agents.processor import PluginProcessor
from tidqn.backend import keras
from tidqn.dqn.network import Dueling, build_supervisor
from tidqn.dqn.supervisor import Supervisor
from tidqn.envs.classic import ClassicEnv
from tidqn.errors import UserError


def _defaults_from_config(init: Callable[..., None]) -> Callable[..., None]:
    """With a `PluginProcessor`, its config fills in the arguments that define a target and were not given."""

    @functools.wraps(init)
    def with_defaults(self: Any, *args: Any, **kwargs: Any) -> None:
        if isinstance(processor := kwargs.get("processor"), PluginProcessor):
            run = processor._pipeline.config.settings
            # Each has its place among the positional arguments, which are keras-rl's.
            defaults = {
                "enable_double_dqn": (3, run.double),
                "gamma": (8, run.gamma),
                "n_step": (len(args), run.n_step),
            }
            kwargs = {name: value for name, (place, value) in defaults.items() if place >= len(args)} | kwargs
        init(self, *args, **kwargs)

    return with_defaults


class DQNAgent(Engine):
    """Takes keras-rl's arguments, and `n_step`. Targets bootstrap through a time limit.

    If the processor has a `mask`, the policy and the targets see only the allowed actions. With a
    `PluginProcessor`, `gamma`, `n_step` and `enable_double_dqn` default to those of its config.
    """

    _has_heads = False

    @_defaults_from_config
    def __init__(
        self,
        model: Any,
        policy: Any = None,
        test_policy: Any = None,
        enable_double_dqn: bool = False,
        enable_dueling_network: bool = False,
        dueling_type: str = "avg",
        *args: Any,
        n_step: int = 1,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self._check_outputs(model)
        if isinstance(self.processor, PluginProcessor):
            self.processor._serve(self.processor._pipeline.size, self.gamma)
        if n_step < 1:
            raise UserError(f"n_step must be at least 1, not {n_step}.")
        self.n_step = n_step
        self.enable_double_dqn = enable_double_dqn
        self.enable_dueling_network = enable_dueling_network
        self.dueling_type = dueling_type
        self.model = self._with_dueling(model) if enable_dueling_network else model
        self.policy = policy or keras_rl.EpsGreedyQPolicy()
        self.test_policy = test_policy or keras_rl.GreedyQPolicy()
        if self._has_heads and self._design.supervisor:
            pipeline = self.processor._pipeline
            shapes = {name: (tuple(spec.shape[1:]), spec.dtype) for name, spec in self.model.input.items()}
            rate = pipeline.config.settings.learning_rate
            self._supervisor = Supervisor(build_supervisor(pipeline, shapes), rate)
        self._env = ClassicEnv(None)
        self._time_limit: int | None = None
        self._episode_steps = 0
        self._open_replay(1, batched=False)
        self.reset_states()

    def _check_outputs(self, model: Any) -> None:
        if not model.built:
            raise UserError("The model has no input shape. Start it with keras.Input((window_length, ...)).")
        shapes = [tuple(output.shape) for output in model.outputs]
        if set(shapes) != {(None, self.nb_actions)}:
            raise UserError(
                f"The model gives {shapes}, but must give one value for each of {self.nb_actions} actions."
            )
        if len(shapes) > 1 and not self._has_heads:
            raise UserError("A model with several outputs needs tidqn.OptionHeadsAgent.")

    def _with_dueling(self, model: Any) -> Any:
        """As in keras-rl, a value and advantages take the place of the last layer."""
        last = [model.layers[-1]] if len(model.outputs) == 1 else map(model.get_layer, model.output_names)
        # `call` leaves only Keras's own operations in the model, which so loads where tidqn is not installed.
        combine = Dueling(self.dueling_type).call
        outputs = [combine(keras.layers.Dense(self.nb_actions + 1)(layer.input)) for layer in last]
        return keras.Model(inputs_of(model), outputs if len(outputs) > 1 else outputs[0])

    def fit(self, env: Any, *args: Any, **kwargs: Any) -> Any:
        """`env` is one environment, a list of them or a Gymnasium vector environment. In a batch, `nb_steps`
        and every interval count the steps of all environments together."""
        given = inspect.signature(super().fit).bind(env, *args, **kwargs)
        given.apply_defaults()
        options = given.arguments
        if not self.compiled:
            raise RuntimeError("Call the agent's compile() before fit().")
        self.stop_training = False
        if is_batch(env):
            self._refuse_what_a_batch_would_ignore(options)
            history = fit_batch(self, **options)
        else:
            options["env"] = self._attach(env, options["nb_max_episode_steps"], training=True)
            self._start_afresh()
            history = super().fit(**options | {"callbacks": [*(options["callbacks"] or ()), Halt()]})
        return _plain(history)

    def test(self, env: Any, *args: Any, **kwargs: Any) -> Any:
        if is_batch(env):
            raise UserError("test() plays one environment, not a batch.")
        given = inspect.signature(super().test).bind(env, *args, **kwargs).arguments
        classic = self._attach(env, given.get("nb_max_episode_steps"), training=False)
        return _plain(super().test(classic, *args, **kwargs))

    def _refuse_what_a_batch_would_ignore(self, options: dict[str, Any]) -> None:
        plain = {"action_repetition": 1, "nb_max_start_steps": 0, "visualize": False, "memory_interval": 1}
        given = options | {"memory_interval": self.memory_interval}
        ignored = [f"{name}={given[name]}" for name, value in plain.items() if given[name] != value]
        ignored += _overrides(
            self, DQNAgent, "forward", "backward", "compute_q_values", "compute_batch_q_values"
        )
        if isinstance(self.processor, PluginProcessor):
            ignored += _overrides(
                self.processor, PluginProcessor, "process_step", "process_observation", "process_action"
            )
        if ignored:
            raise UserError(f"{ignored[0]} works only when fit() is given one environment, not a batch.")

    # One environment, in keras-rl's own loops

    def _attach(self, env: Any, time_limit: int | None, training: bool) -> ClassicEnv:
        self._prepare(1, batched=False, training=training)
        env = self.processor._adapt(env) if isinstance(self.processor, PluginProcessor) else env
        self._env = ClassicEnv(env, first_action(getattr(env, "action_space", None), self.processor))
        self._time_limit = time_limit
        if isinstance(self.processor, PluginProcessor):
            self.processor._env = self._env
        return self._env

    def reset_states(self) -> None:
        if self._episode_steps:
            # An episode was left unfinished. Close it, so that no window of the memory reaches across.
            for reward, terminal in ((TaggedReward(), True), (0.0, False)):
                self.memory.append(
                    self.recent_observation, self.recent_action, reward, terminal, training=self.training
                )
        self.recent_observation: Any = None
        self.recent_action: Any = None
        self._episode_steps = 0
        self._outcome = _NO_OUTCOME
        """What the last action led to, which `forward` stores once it has the state."""
        self._closing = False
        """After an episode ends, keras-rl passes its last observation through `forward` and `backward`."""

    def compute_batch_q_values(self, state_batch: Any) -> np.ndarray:
        return self._learner.q_values(self._network_inputs(state_batch))[:, self._head()]

    def _head(self) -> int:
        return int(self.processor.head) if self._has_heads else 0

    def forward(self, observation: Any) -> Any:
        if self._env.opening:
            self._env.opening = False
            tell_initial_info(self.processor, self._env.info)
        state, mask = (
            self.memory.get_recent_state(observation),
            mask_of(self.processor, self.nb_actions)[None],
        )
        allowed = self.processor._percept.allowed if self._design.mask_by_product else mask
        action = int(self._choose(np.asarray(self.compute_q_values(state))[None], mask, allowed)[0])
        if self.training:
            if self._replay.memory is not self.memory or self._replay.batched:
                self._open_replay(1, batched=False)
            row = {name: np.array([value]) for name, value in self._outcome.items()}
            self._replay.add({"state": boxed([state])}, mask=allowed, head=np.array([self._head()]), **row)
        self.recent_observation, self.recent_action, self._outcome = observation, action, _NO_OUTCOME
        return action

    def backward(self, reward: float, terminal: bool) -> list[float]:
        closing, self._closing = self._closing, terminal
        self._episode_steps = 0 if closing else self._episode_steps + 1
        learning = self.training and not closing
        if learning:
            out_of_time = self._env.truncated or self._episode_steps == self._time_limit
            over = ends_return(self.processor, terminal, self._env.terminated, out_of_time)
            self._outcome = {"first": False, "action": self.recent_action, "reward": reward, "terminal": over}
            reward = self._replay.tag(0, reward)
        if self.step % self.memory_interval == 0:
            self.memory.append(
                self.recent_observation, self.recent_action, reward, terminal, training=self.training
            )
        due = learning and self.step > self.nb_steps_warmup and self.step % self.train_interval == 0
        if due and (batch := self._draw()):
            return self._update(batch, self.step)
        return [np.nan] * len(self.metrics_names)

    # Weights, also for Keras's callbacks, which take the agent for their model

    def _stored_models(self) -> list[Any]:
        return [self.model] + ([] if self._supervisor is None else [self._supervisor.network.model])

    def save_weights(self, filepath: str | Path, overwrite: bool = False) -> None:
        """Writes exactly that path. A name that ends in `.weights.h5` gets Keras's own format."""
        if Path(filepath).exists() and not overwrite:
            raise UserError(f"{filepath} exists. Pass overwrite=True to replace it.")
        weights.save(self._stored_models(), Path(filepath))

    def load_weights(self, filepath: str | Path) -> None:
        weights.load(self._stored_models(), Path(filepath))
        self.update_target_model_hard()

    def get_weights(self) -> list[np.ndarray]:
        return self.model.get_weights()

    def set_weights(self, weights: list[np.ndarray]) -> None:
        self.model.set_weights(weights)
        self.update_target_model_hard()

    def save(self, filepath: str | Path, overwrite: bool = True) -> None:
        """The Keras model alone."""
        self.model.save(filepath, overwrite=overwrite)


class OptionHeadsAgent(DQNAgent):
    """A DQN whose model has one output for each option head. The processor's `head` says which one acts.

    Each head learns from its own experience, and its update changes only its own layers and the shared ones.
    """

    _has_heads = True

    def __init__(self, model: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(model, *args, **kwargs)
        if not hasattr(self.processor, "head"):
            raise UserError(
                "OptionHeadsAgent needs a processor with a `head`, such as tidqn.PluginProcessor."
            )


_NO_OUTCOME: dict[str, Any] = {"first": True, "action": 0, "reward": 0.0, "terminal": False}


def _overrides(instance: Any, base: type, *methods: str) -> list[str]:
    kind = type(instance)
    return [f"{kind.__name__}.{name}" for name in methods if getattr(kind, name) is not getattr(base, name)]


def _plain(history: Any) -> Any:
    history.history = {name: np.asarray(values).tolist() for name, values in history.history.items()}
    return history
