"""keras-rl's DQN agent, on Keras 3 and Gymnasium, for one environment or a batch."""

import inspect
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tidqn.agents import keras_rl, weights
from tidqn.agents.callbacks import BatchCallbacks, Halt
from tidqn.agents.loop import Loop, is_batch
from tidqn.agents.memory import MemoryReplay, TaggedReward, boxed
from tidqn.agents.own_processors import ends_return, first_action, mask_of, tell_initial_info
from tidqn.agents.parts import Parts
from tidqn.agents.policies import OwnPolicy, select_actions
from tidqn.agents.processor import PluginProcessor
from tidqn.backend import keras
from tidqn.dqn.learner import Learner, options_for
from tidqn.dqn.network import Dueling, QNetwork, build_supervisor
from tidqn.dqn.replay import Replay
from tidqn.dqn.supervisor import Supervisor
from tidqn.dqn.trainer import Trainer
from tidqn.envs.classic import ClassicEnv
from tidqn.errors import UserError
from tidqn.teaching.hooks import RUN_HOOKS
from tidqn.teaching.pipeline import Pipeline


class DQNAgent(keras_rl.dqn.DQNAgent):
    """Takes keras-rl's arguments, and `n_step`. Targets bootstrap through a time limit.

    If the processor has a `mask`, the policy and the targets see only the allowed actions. With a
    `PluginProcessor`, `gamma`, `n_step` and `enable_double_dqn` default to those of its config.
    """

    _has_heads = False

    def __init__(
        self,
        model: Any,
        policy: Any = None,
        test_policy: Any = None,
        enable_double_dqn: bool | None = None,
        enable_dueling_network: bool = False,
        dueling_type: str = "avg",
        *args: Any,
        n_step: int | None = None,
        **kwargs: Any,
    ) -> None:
        keras_rl.dqn.AbstractDQNAgent.__init__(self, *args, **kwargs)
        self._check_outputs(model)
        run = self._pipeline.config.settings if self._pipeline else None
        if run:
            if "gamma" not in kwargs and len(args) < 3:  # It follows `nb_actions` and `memory`.
                self.gamma = run.gamma
            self.processor.serve(self.processor.pipeline.size, self.gamma)
        self.n_step = (run.n_step if run else 1) if n_step is None else n_step
        if self.n_step < 1:
            raise UserError(f"n_step must be at least 1, not {n_step}.")
        self.enable_double_dqn = bool(run and run.double) if enable_double_dqn is None else enable_double_dqn
        self.enable_dueling_network = enable_dueling_network
        self.dueling_type = dueling_type
        self.model = self._with_dueling(model) if enable_dueling_network else model
        self.policy = policy or keras_rl.policy.EpsGreedyQPolicy()
        self.test_policy = test_policy or keras_rl.policy.GreedyQPolicy()
        self.supervisor: Supervisor | None = None
        if self._has_heads and (pipeline := self._pipeline) and pipeline.design.supervisor:
            shapes = {name: (tuple(spec.shape[1:]), spec.dtype) for name, spec in self.model.input.items()}
            rate = pipeline.config.settings.learning_rate
            self.supervisor = Supervisor(build_supervisor(pipeline, shapes), rate)
        self.stop_training = False
        self._metric_names: list[str] = []
        self._env, self._episode_steps = ClassicEnv(None), 0
        self._time_limit: int | None = None
        self.reset_states()

    @property
    def _pipeline(self) -> Pipeline | None:
        return self.processor.pipeline if isinstance(self.processor, PluginProcessor) else None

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
        return keras.Model(_inputs_of(model), outputs if len(outputs) > 1 else outputs[0])

    def compile(self, optimizer: Any, metrics: Sequence[Any] = ()) -> None:
        """Each metric compares the targets with the Q-values of the actions taken."""
        self._metric_names = [
            m if isinstance(m, str) else getattr(m, "name", None) or m.__name__ for m in metrics
        ]
        options: dict[str, Any] = options_for(self._pipeline) if self._pipeline else {"jit": False}
        options |= {"double": self.enable_double_dqn, "huber_delta": self.delta_clip}
        options["metrics"] = [_stateless(metric) for metric in metrics]
        learner = Learner(QNetwork(self.model), keras.optimizers.get(optimizer), **options)
        # From the global generator, which keras-rl's users seed.
        random = np.random.default_rng(np.random.get_state(legacy=False)["state"]["key"])  # noqa: NPY002
        self.use(Parts(OwnPolicy(self), Trainer(self, learner, self._new_replay(), random, self.supervisor)))

    def use(self, parts: Parts) -> None:
        """In place of `compile`, take parts that were made elsewhere."""
        self.parts, self._trainer, self.compiled = parts, parts.trainer, True
        self.optimizer = parts.trainer.learner.optimizer
        self.target_model = parts.trainer.learner.target.model

    @property
    def metrics_names(self) -> list[str]:
        own = ["loss", *self._metric_names, "mean_q"]
        return own + self.policy.metrics_names + (self.processor.metrics_names if self.processor else [])

    def step_metrics(self, measures: list[float] | None) -> list[float]:
        """The values of `metrics_names`, from the learner's measures of an update if the step had one."""
        if measures is None:
            return [np.nan] * len(self.metrics_names)
        return measures + self.policy.metrics + (self.processor.metrics if self.processor else [])

    def fit(self, env: Any, *args: Any, **kwargs: Any) -> Any:
        """`env` is one environment, a list of them or a Gymnasium vector environment. In a batch, `nb_steps`
        and every interval count the steps of all environments together."""
        given = inspect.signature(super().fit).bind(env, *args, **kwargs)
        given.apply_defaults()
        options = given.arguments
        self.stop_training = False
        if is_batch(env):
            self._refuse_what_a_batch_would_ignore(options)
            history = self._fit_batch(options)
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

    def _prepare(self, size: int, batched: bool, training: bool) -> None:
        if not self.compiled:
            raise RuntimeError("Call the agent's compile() before fit() or test().")
        self.reset_states()
        self._trainer.replay = self._new_replay(size, batched)
        if self._pipeline:
            self.processor.serve(size, self.gamma, training)
            self._pipeline.supervisor = self.supervisor.choose if self.supervisor and not training else None
            self._trainer.learner.losses = self._pipeline.design.losses

    def _new_replay(self, size: int = 1, batched: bool = False) -> Replay | MemoryReplay:
        if isinstance(self.memory, Replay):
            return self.memory
        rows, heads = self.n_step + 2, len(self.model.outputs)
        recent = Replay(rows * size, size, n_step=self.n_step, gamma=self.gamma, heads=heads)
        return MemoryReplay(self.memory, recent, self.nb_actions, self._network_inputs, batched)

    def _start_afresh(self) -> None:
        self.step, self._trainer.learnt_to = 0, self.nb_steps_warmup
        if self.target_model_update >= 1:
            self.update_target_model_hard()
        if self._pipeline and (plugins := self._pipeline.chain.implementing(*RUN_HOOKS)):
            warnings.warn(f"Only tidqn.train calls the training hooks of {', '.join(plugins)}.", stacklevel=3)
        if self._pipeline and ((run := self._pipeline.config.settings).advice or run.demos):
            warnings.warn("Only tidqn.train learns from advice and demonstrations.", stacklevel=3)

    # A batch, in `Loop`

    def _fit_batch(self, options: dict[str, Any]) -> Any:
        loop = Loop(self, options["env"], options["nb_max_episode_steps"])
        self._prepare(loop.size, batched=True, training=True)
        self.training, aborted, opening = True, False, self.parts.opening
        if opening is None:
            self._start_afresh()
            opening = loop.reset()
        callbacks = BatchCallbacks(self, loop.size, options)
        self._on_train_begin()
        callbacks.on_train_begin()
        try:
            for step in loop.run(opening, options["nb_steps"]):
                for listener in callbacks.listeners:
                    listener.on_batch_step(*step)
        except KeyboardInterrupt:
            aborted = True
        if isinstance(self._trainer.replay, MemoryReplay):
            self._trainer.replay.close()
        callbacks.on_train_end(logs={"did_abort": aborted})
        self._on_train_end()
        return callbacks.history

    def _refuse_what_a_batch_would_ignore(self, options: dict[str, Any]) -> None:
        plain = {"action_repetition": 1, "nb_max_start_steps": 0, "visualize": False, "memory_interval": 1}
        given = options | {"memory_interval": self.memory_interval}
        ignored = [f"{name}={given[name]}" for name, value in plain.items() if given[name] != value]
        ignored += _overrides(
            self, DQNAgent, "forward", "backward", "compute_q_values", "compute_batch_q_values"
        )
        if self._pipeline:
            ignored += _overrides(
                self.processor, PluginProcessor, "process_step", "process_observation", "process_action"
            )
        if ignored:
            raise UserError(f"{ignored[0]} works only when fit() is given one environment, not a batch.")

    # One environment, in keras-rl's own loops

    def _attach(self, env: Any, time_limit: int | None, training: bool) -> ClassicEnv:
        self._prepare(1, batched=False, training=training)
        env = self.processor.adapt(env) if self._pipeline else env
        self._env = ClassicEnv(env, first_action(getattr(env, "action_space", None), self.processor))
        self._time_limit = time_limit
        if self._pipeline:
            self.processor.classic = self._env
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

    def process_state_batch(self, batch: Any) -> Any:
        first = batch[0][0]
        ragged = isinstance(first, list | tuple) and len({np.shape(part) for part in first}) > 1
        batch = np.array(batch, dtype=object if ragged else None)
        return batch if self.processor is None else self.processor.process_state_batch(batch)

    def _network_inputs(self, states: Any) -> Any:
        wanted = _inputs_of(self.model)
        batch = self.process_state_batch(list(states))
        if isinstance(batch, np.ndarray) and batch.dtype == object and isinstance(batch.flat[0], dict):
            batch = {name: [[frame[name] for frame in state] for state in batch] for name in wanted}
        if isinstance(wanted, dict) and isinstance(batch, dict):
            parts = [batch[name] for name in sorted(wanted)]
        else:
            parts = list(batch) if isinstance(batch, list | tuple) else [batch]
        specs = keras.tree.flatten(wanted)
        typed = [np.asarray(part, spec.dtype) for part, spec in zip(parts, specs, strict=True)]
        return keras.tree.pack_sequence_as(wanted, typed)

    def compute_batch_q_values(self, state_batch: Any) -> np.ndarray:
        return self._trainer.learner.q_values(self._network_inputs(state_batch))[:, self._head()]

    def _head(self) -> int:
        return int(self.processor.head) if self._has_heads else 0

    def forward(self, observation: Any) -> Any:
        if self._env.opening:
            self._env.opening = False
            tell_initial_info(self.processor, self._env.info)
        state, trainer = self.memory.get_recent_state(observation), self._trainer
        allowed = mask = mask_of(self.processor, self.nb_actions)[None]
        if self._pipeline and self._pipeline.design.mask_by_product:
            allowed = self.processor.percept.allowed
        policy, q_values = self.policy if self.training else self.test_policy, self.compute_q_values(state)
        action = int(select_actions(policy, np.asarray(q_values)[None], mask, allowed)[0])
        if self.training:
            if trainer.replay.memory is not self.memory or trainer.replay.batched:
                trainer.replay = self._new_replay()
            row = {name: np.array([value]) for name, value in self._outcome.items()}
            trainer.replay.add({"state": boxed([state])}, mask=allowed, head=np.array([self._head()]), **row)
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
            reward = self._trainer.replay.tag(0, reward)
        if self.step % self.memory_interval == 0:
            self.memory.append(
                self.recent_observation, self.recent_action, reward, terminal, training=self.training
            )
        due = learning and self.step > self.nb_steps_warmup and self.step % self.train_interval == 0
        batch = self._trainer.draw() if due else None
        return self.step_metrics(self._trainer.update(batch, self.step) if batch else None)

    # Weights, also for Keras's callbacks, which take the agent for their model

    def update_target_model_hard(self) -> None:
        if self.compiled:
            self._trainer.learner.copy_to_target()

    def _stored_models(self) -> list[Any]:
        return [self.model] + ([self.supervisor.network.model] if self.supervisor else [])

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


def _inputs_of(model: Any) -> Any:
    return model.inputs[0] if isinstance(model, keras.Sequential) else model.input


def _stateless(metric: Any) -> Callable[[Any, Any], Any]:
    """A metric of one batch: Keras's metric objects average over every call."""
    found = keras.metrics.get(metric)
    if not isinstance(found, keras.Metric):
        return found
    empty = [keras.ops.zeros_like(variable) for variable in found.variables]
    return lambda *pair: found.stateless_result(found.stateless_update_state(empty, *pair))


def _overrides(instance: Any, base: type, *methods: str) -> list[str]:
    kind = type(instance)
    return [f"{kind.__name__}.{name}" for name in methods if getattr(kind, name) is not getattr(base, name)]


def _plain(history: Any) -> Any:
    history.history = {name: np.asarray(values).tolist() for name, values in history.history.items()}
    return history
