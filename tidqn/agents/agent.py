"""keras-rl's DQN agent, on a compiled learner and on Gymnasium."""

import inspect
import zipfile
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tidqn.agents import keras_rl
from tidqn.agents.loop import Rollout
from tidqn.agents.memory import Outcome, Returns, Situation
from tidqn.agents.processor import PluginProcessor
from tidqn.backend import keras
from tidqn.dqn.exploration import choose_replay
from tidqn.dqn.learner import Learner
from tidqn.dqn.network import Dueling, QNetwork, architecture, build_supervisor
from tidqn.dqn.supervisor import Supervisor
from tidqn.envs.interface import Environments
from tidqn.errors import UserError
from tidqn.files import archive
from tidqn.teaching.design import AgentDesign, Batch


class DQNAgent(keras_rl.DQNAgent):
    """Takes keras-rl's arguments, and `n_step`. Targets bootstrap through a time limit.

    If the processor has a `mask`, the policy sees only the Q-values of the allowed actions.
    """

    _make_learner: Callable[..., Learner] = Learner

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
        keras_rl.AbstractDQNAgent.__init__(self, *args, **kwargs)
        self._check_outputs(model)
        if n_step < 1:
            raise UserError(f"n_step must be at least 1, not {n_step}.")
        self.enable_double_dqn = enable_double_dqn
        self.enable_dueling_network = enable_dueling_network
        self.dueling_type = dueling_type
        self.n_step = n_step
        self.model = self._with_dueling(model) if enable_dueling_network else model
        self.policy = policy or keras_rl.EpsGreedyQPolicy()
        self.test_policy = test_policy or keras_rl.GreedyQPolicy()
        self._supervisor: Supervisor | None = None
        self._returns = Returns(n_step, self.gamma)
        self._metric_names: list[str] = []
        self._env = keras_rl.ClassicEnv(None)
        self._time_limit: int | None = None
        self._episode_steps = 0
        self._closing = False
        """After an episode ends, keras-rl passes its last observation through `forward` and `backward`."""
        self.reset_states()

    def _check_outputs(self, model: Any) -> None:
        if not model.built:
            raise UserError("The model has no input shape. Start it with keras.Input((window_length, ...)).")
        shapes = [tuple(output.shape) for output in model.outputs]
        if set(shapes) != {(None, self.nb_actions)}:
            raise UserError(
                f"The model gives {shapes}, but must give one value for each of {self.nb_actions} actions."
            )
        if len(shapes) > 1 and not isinstance(self, OptionHeadsAgent):
            raise UserError("A model with several outputs needs tidqn.OptionHeadsAgent.")

    def _with_dueling(self, model: Any) -> Any:
        """As in keras-rl, a value and advantages take the place of the last layer."""
        last = (
            [model.layers[-1]]
            if len(model.outputs) == 1
            else [model.get_layer(n) for n in model.output_names]
        )
        outputs = [
            Dueling(self.dueling_type)(keras.layers.Dense(self.nb_actions + 1)(layer.input)) for layer in last
        ]
        return keras.Model(_inputs_of(model), outputs if len(outputs) > 1 else outputs[0])

    @property
    def _design(self) -> AgentDesign:
        return (
            self.processor._pipeline.design if isinstance(self.processor, PluginProcessor) else AgentDesign()
        )

    def compile(self, optimizer: Any, metrics: Sequence[Any] = ()) -> None:
        """Each metric compares the targets with the Q-values of the actions taken."""
        self._metric_names = [
            m if isinstance(m, str) else getattr(m, "name", None) or m.__name__ for m in metrics
        ]
        taught = isinstance(self.processor, PluginProcessor)
        settings = self.processor._pipeline.config.settings if taught else None
        self._learner = self._make_learner(
            QNetwork(self.model),
            keras.optimizers.get(optimizer),
            double=self.enable_double_dqn,
            huber_delta=self.delta_clip,
            losses=self._design.losses,
            metrics=[_stateless(metric) for metric in metrics],
            jit=settings is not None and architecture(settings.network).jit,
            threaded=settings is not None and architecture(settings.network).threaded,
            mixed_precision=settings is not None and settings.mixed_precision,
            **({} if settings is None else settings.model_dump(include={"munchausen", "temperature"})),
        )
        self.target_model = self._learner.target.model
        self.compiled = True

    @property
    def metrics_names(self) -> list[str]:
        own = ["loss", *self._metric_names, "mean_q"]
        return own + self.policy.metrics_names + (self.processor.metrics_names if self.processor else [])

    def fit(self, env: Any, *args: Any, **kwargs: Any) -> Any:
        return self._play(super().fit, env, args, kwargs, training=True)

    def test(self, env: Any, *args: Any, **kwargs: Any) -> Any:
        return self._play(super().test, env, args, kwargs, training=False)

    def _play(self, loop: Callable[..., Any], env: Any, args: Any, kwargs: Any, training: bool) -> Any:
        self.reset_states()
        self._env = keras_rl.ClassicEnv(env)
        given = inspect.signature(loop).bind(env, *args, **kwargs).arguments
        self._time_limit = given.get("nb_max_episode_steps")
        if isinstance(self.processor, PluginProcessor):
            self.processor._env, self.processor._training = self._env, training
            chooser = None if training or self._supervisor is None else self._supervisor.choose
            self.processor._pipeline.supervisor = chooser
        return loop(self._env, *args, **kwargs)

    def _rollout(self, envs: Environments) -> Rollout:
        """The batched loop, for a `PluginProcessor` of the same size and a `Replay` as the memory."""
        return Rollout(envs, self.processor._pipeline, self.memory, self._learner, self._supervisor)

    def reset_states(self) -> None:
        if self._episode_steps:
            # An episode was left unfinished. Close it, so that no window of the memory reaches across.
            for reward, terminal in ((Outcome(), True), (0.0, False)):
                self.memory.append(
                    self.recent_observation, self.recent_action, reward, terminal, training=self.training
                )
        self.recent_observation: Any = None
        self.recent_action: Any = None
        self._episode_steps, self._closing = 0, False
        self._returns.new_episode()

    def process_state_batch(self, batch: Any) -> Any:
        first = batch[0][0]
        ragged = isinstance(first, list | tuple) and len({np.shape(part) for part in first}) > 1
        batch = np.array(batch, dtype=object if ragged else None)
        return batch if self.processor is None else self.processor.process_state_batch(batch)

    def _network_inputs(self, states: Any) -> Any:
        wanted = _inputs_of(self.model)
        batch = self.process_state_batch(states)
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

    def compute_batch_q_values(self, state_batch: Any) -> np.ndarray:
        return self._learner.q_values(self._network_inputs(state_batch))[:, self._head()]

    def _head(self) -> int:
        return 0

    def forward(self, observation: Any) -> Any:
        state = self.memory.get_recent_state(observation)
        q_values = self.compute_q_values(state)
        everything = np.ones(self.nb_actions, bool)
        mask = getattr(self.processor, "mask", None)
        mask = everything if mask is None or not np.any(mask) else np.asarray(mask, bool)
        if self._design.mask_by_product:
            q_values, mask = q_values * mask, everything
        policy = self.policy if self.training else self.test_policy
        allowed = np.flatnonzero(mask)
        action = int(allowed[policy.select_action(q_values=q_values[allowed])])
        self._situation = Situation(state, mask, self._head())
        if (outcome := self._returns.arrived(self._situation)) is not None and self.training:
            self._keep(outcome)
        self.recent_observation, self.recent_action = observation, action
        return action

    def backward(self, reward: float, terminal: bool) -> list[float]:
        closing, self._closing = self._closing, terminal
        self._episode_steps = 0 if closing else self._episode_steps + 1
        if closing:
            self._returns.new_episode()
        else:
            reward = self._returns.acted(
                self._situation, self.recent_action, reward, self._ends_return(terminal)
            )
        if self.step % self.memory_interval == 0:
            self.memory.append(
                self.recent_observation, self.recent_action, reward, terminal, training=self.training
            )
        metrics = [np.nan] * len(self.metrics_names)
        if closing or not self.training:
            return metrics
        if (
            self.step > self.nb_steps_warmup
            and self.step % self.train_interval == 0
            and (drawn := self._draw())
        ):
            metrics = self._learner.update(self._batch(drawn), drawn[0].start.head).tolist()
            metrics += self.policy.metrics + (self.processor.metrics if self.processor else [])
            if self.target_model_update < 1:
                self._learner.copy_to_target(self.target_model_update)
        if self.target_model_update >= 1 and self.step % self.target_model_update == 0:
            self.update_target_model_hard()
        return metrics

    def _ends_return(self, terminal: bool) -> bool:
        if getattr(self.processor, "terminal", False) is True:
            return True
        out_of_time = self._env.truncated or self._episode_steps == self._time_limit
        return terminal and (self._env.terminated or not out_of_time)

    def _keep(self, outcome: Outcome) -> None:
        """The memory has it already."""

    def _draw(self) -> list[Outcome]:
        outcomes = [self._outcome_of(experience) for experience in self.memory.sample(self.batch_size)]
        known = [outcome for outcome in outcomes if outcome.landing is not None]
        return (known * self.batch_size)[: self.batch_size]

    def _outcome_of(self, experience: Any) -> Outcome:
        if isinstance(experience.reward, Outcome):
            return experience.reward
        # The user filled the memory, or it keeps rewards as bare numbers.
        everything = np.ones(self.nb_actions, bool)
        outcome = Outcome(experience.reward)
        outcome.start, outcome.landing = (
            Situation(s, everything, 0) for s in (experience.state0, experience.state1)
        )
        outcome.action, outcome.total = experience.action, float(experience.reward)
        outcome.discount = 0.0 if experience.terminal1 else self.gamma
        return outcome

    def _batch(self, outcomes: list[Outcome]) -> Batch:
        landings = [outcome.landing for outcome in outcomes if outcome.landing is not None]
        return Batch(
            inputs=self._network_inputs([outcome.start.state for outcome in outcomes]),
            action=np.array([outcome.action for outcome in outcomes], np.int32),
            reward=np.array([outcome.total for outcome in outcomes], np.float32),
            discount=np.array([outcome.discount for outcome in outcomes], np.float32),
            next_inputs=self._network_inputs([landing.state for landing in landings]),
            next_mask=np.array([landing.mask for landing in landings]),
            head=np.array([outcome.start.head for outcome in outcomes], np.int32),
            next_head=np.array([landing.head for landing in landings], np.int32),
        )

    def update_target_model_hard(self) -> None:
        if self.compiled:
            self._learner.copy_to_target()

    def _stored_models(self) -> list[Any]:
        return [self.model] + ([] if self._supervisor is None else [self._supervisor.network.model])

    def save_weights(self, filepath: str | Path, overwrite: bool = False) -> None:
        """Writes exactly that path. A name that ends in `.weights.h5` gets Keras's own format."""
        path = Path(filepath)
        if path.exists() and not overwrite:
            raise UserError(f"{path} exists. Pass overwrite=True to replace it.")
        if path.name.endswith(".weights.h5") and self._supervisor is None:
            self.model.save_weights(path)
        else:
            archive.save(path, {"models": [model.get_weights() for model in self._stored_models()]})

    def load_weights(self, filepath: str | Path) -> None:
        path = Path(filepath)
        if path.is_file() and not zipfile.is_zipfile(path) and path.suffix in (".h5", ".hdf5"):
            self.model.load_weights(path)
        else:
            stored, models = archive.load(path, ["models"])["models"], self._stored_models()
            if [[w.shape for w in one] for one in stored] != [
                [tuple(w.shape) for w in m.weights] for m in models
            ]:
                raise UserError(f"The weights in {path} do not fit this agent's model.")
            for model, weights in zip(models, stored, strict=True):
                model.set_weights(weights)
        self.update_target_model_hard()


class OptionHeadsAgent(DQNAgent):
    """A DQN whose model has one output for each option head. The processor's `head` says which one acts.

    Each head learns from its own experience, and its update changes only its own layers and the shared ones.
    """

    def __init__(self, model: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(model, *args, **kwargs)
        if not hasattr(self.processor, "head"):
            raise UserError(
                "OptionHeadsAgent needs a processor with a `head`, such as tidqn.PluginProcessor."
            )
        limit = getattr(self.memory, "limit", None)
        self._replays: list[deque[Outcome]] = [deque(maxlen=limit) for _ in self.model.outputs]
        self._random = np.random.default_rng(np.random.randint(2**31))  # noqa: NPY002 - keras-rl's users seed this
        if self._design.supervisor:
            pipeline = self.processor._pipeline
            shapes = {name: (tuple(spec.shape[1:]), spec.dtype) for name, spec in self.model.input.items()}
            self._supervisor = Supervisor(
                build_supervisor(pipeline, shapes), pipeline.config.settings.learning_rate
            )

    def _head(self) -> int:
        return int(self.processor.head)

    def _keep(self, outcome: Outcome) -> None:
        self._replays[outcome.start.head].append(outcome)

    def _draw(self) -> list[Outcome]:
        sizes = np.array([len(replay) for replay in self._replays])
        if not sizes.any():
            return []
        if self._supervisor is not None:
            heads = self._random.choice(len(sizes), self.batch_size, p=sizes / sizes.sum())
            self._supervisor.update(self._batch(self._from_replays(heads)))
        return self._from_replays([choose_replay(sizes, self._random)] * self.batch_size)

    def _from_replays(self, heads: Any) -> list[Outcome]:
        return [self._replays[head][self._random.integers(len(self._replays[head]))] for head in heads]


def _inputs_of(model: Any) -> Any:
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
