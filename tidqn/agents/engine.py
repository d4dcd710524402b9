"""What `fit` does with one environment and with a batch alike: choose, remember and update."""

import functools
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tidqn.agents import keras_rl
from tidqn.agents.memory import MemoryReplay
from tidqn.agents.policies import select_actions
from tidqn.agents.processor import PluginProcessor
from tidqn.backend import keras
from tidqn.dqn.exploration import choose
from tidqn.dqn.learner import Learner
from tidqn.dqn.network import QNetwork, architecture
from tidqn.dqn.replay import Replay
from tidqn.dqn.supervisor import Supervisor
from tidqn.errors import UserError
from tidqn.settings.schema import Settings
from tidqn.teaching.design import AgentDesign, Batch
from tidqn.teaching.hooks import RUN_HOOKS
from tidqn.teaching.pipeline import Percept


class Engine(keras_rl.DQNAgent):
    """It reads keras-rl's attributes, such as `batch_size` and `policy`, whenever it uses them."""

    gamma: float
    n_step: int

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        keras_rl.AbstractDQNAgent.__init__(self, *args, **kwargs)
        self.stop_training = False
        self._random = np.random.default_rng(np.random.get_state(legacy=False)["state"]["key"])  # noqa: NPY002
        """From the global generator, which keras-rl's users seed."""
        self._supervisor: Supervisor | None = None
        self._metric_names: list[str] = []
        self._learnt_to = 0
        """The step up to which a batch's updates have been made."""
        self._overlaps = False
        """Whether the last update of a batch's step runs in a thread beside the processor."""

    @property
    def _settings(self) -> Settings | None:
        taught = isinstance(self.processor, PluginProcessor)
        return self.processor._pipeline.config.settings if taught else None

    @property
    def _design(self) -> AgentDesign:
        return AgentDesign() if self._settings is None else self.processor._pipeline.design

    def compile(self, optimizer: Any, metrics: Sequence[Any] = ()) -> None:
        """Each metric compares the targets with the Q-values of the actions taken."""
        self._metric_names = [
            m if isinstance(m, str) else getattr(m, "name", None) or m.__name__ for m in metrics
        ]
        options: dict[str, Any] = {"jit": False}
        if settings := self._settings:
            torso = architecture(settings.network)
            options = {"jit": torso.jit, "threaded": torso.threaded}
            options |= settings.model_dump(
                include={"mixed_precision", "munchausen", "temperature", "clipped_double"}
            )
        if self._design.mask_margin:
            options["margin"] = self._design.mask_margin
        self.optimizer = keras.optimizers.get(optimizer)
        self._learner = self._new_learner(
            QNetwork(self.model),
            double=self.enable_double_dqn,
            huber_delta=self.delta_clip,
            losses=self._design.losses,
            metrics=[_stateless(metric) for metric in metrics],
            **options,
        )
        self.target_model = self._learner.target.model
        self.compiled = True

    def _new_learner(self, network: QNetwork, **options: Any) -> Learner:
        return Learner(network, self.optimizer, **options)

    @property
    def metrics_names(self) -> list[str]:
        own = ["loss", *self._metric_names, "mean_q"]
        return own + self.policy.metrics_names + (self.processor.metrics_names if self.processor else [])

    def process_state_batch(self, batch: Any) -> Any:
        first = batch[0][0]
        ragged = isinstance(first, list | tuple) and len({np.shape(part) for part in first}) > 1
        batch = np.array(batch, dtype=object if ragged else None)
        return batch if self.processor is None else self.processor.process_state_batch(batch)

    def _network_inputs(self, states: Any) -> Any:
        wanted = inputs_of(self.model)
        batch = self.process_state_batch(list(states))
        if isinstance(batch, np.ndarray) and batch.dtype == object and isinstance(batch.flat[0], dict):
            batch = {name: [[frame[name] for frame in state] for state in batch] for name in wanted}
        if isinstance(wanted, dict) and isinstance(batch, dict):
            parts = [batch[name] for name in sorted(wanted)]
        else:
            parts = list(batch) if isinstance(batch, list | tuple) else [batch]
        typed = [
            np.asarray(part, spec.dtype) for part, spec in zip(parts, keras.tree.flatten(wanted), strict=True)
        ]
        return keras.tree.pack_sequence_as(wanted, typed)

    def _prepare(self, size: int, batched: bool, training: bool) -> None:
        self.reset_states()
        self._open_replay(size, batched)
        if isinstance(self.processor, PluginProcessor):
            self.processor._serve(size, self.gamma)
            self.processor._training = training
            chooser = None if training or self._supervisor is None else self._supervisor.choose
            self.processor._pipeline.supervisor = chooser
            if self.compiled:
                self._learner.losses = self._design.losses

    def _start_afresh(self) -> None:
        self.step, self._learnt_to = 0, self.nb_steps_warmup
        if self.target_model_update >= 1:
            self.update_target_model_hard()
        if self._settings and (plugins := self.processor._pipeline.chain.implementing(*RUN_HOOKS)):
            warnings.warn(f"Only tidqn.train calls the training hooks of {', '.join(plugins)}.", stacklevel=3)

    def _begin_batch(self, envs: Any, processor: Any) -> Percept:
        self._start_afresh()
        return processor._process_batch(envs.reset([None] * envs.size), np.zeros(envs.size, int))

    def _choose(self, q_values: np.ndarray, mask: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        policy = functools.partial(select_actions, self.policy if self.training else self.test_policy)
        return choose(q_values, mask, allowed, policy)

    def _act(self, q_values: np.ndarray, percept: Percept) -> np.ndarray:
        """The actions of a batch."""
        return self._choose(q_values, percept.mask, percept.allowed)

    def _notes(self, percept: Percept) -> dict[str, np.ndarray]:
        """What else replay keeps of the step that those actions led to."""
        return {}

    def _open_replay(self, envs: int, batched: bool) -> None:
        self._replay: Any = self.memory
        if not isinstance(self.memory, Replay):
            rows, heads = self.n_step + 2, len(self.model.outputs)
            recent = Replay(rows * envs, envs, n_step=self.n_step, gamma=self.gamma, heads=heads)
            self._replay = MemoryReplay(self.memory, recent, self.nb_actions, self._network_inputs, batched)

    def _draw(self) -> Batch | None:
        return self._replay.draw(self.batch_size, self._random)

    def _update(self, batch: Batch, step: int) -> list[float]:
        """The update that falls due at this step. Returns the values of `metrics_names`."""
        measures = self._learner.update(batch, int(batch.head[0])).tolist()
        if not np.isfinite(measures[0]):
            raise UserError(
                f"The loss is not a finite number at step {self.step:,}. Look for NaN or huge values in "
                "the observations and rewards, or lower learning_rate."
            )
        if self._supervisor is not None and (mixed := self._replay.sample(self.batch_size, self._random)):
            self._supervisor.update(mixed)
        every = self.target_model_update
        if every < 1:
            self._learner.copy_to_target(every)
        elif (step - self.train_interval) // every < step // every:
            self.update_target_model_hard()
        return measures + self.policy.metrics + (self.processor.metrics if self.processor else [])

    def update_target_model_hard(self) -> None:
        if self.compiled:
            self._learner.copy_to_target()


def inputs_of(model: Any) -> Any:
    return model.inputs[0] if isinstance(model, keras.Sequential) else model.input


def _stateless(metric: Any) -> Callable[[Any, Any], Any]:
    """A metric of one batch: Keras's metric objects average over every call."""
    found = keras.metrics.get(metric)
    if not isinstance(found, keras.Metric):
        return found
    empty = [keras.ops.zeros_like(variable) for variable in found.variables]
    return lambda true, predicted: found.stateless_result(
        found.stateless_update_state(empty, true, predicted)
    )
