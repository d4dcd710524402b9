"""The agent that a run's settings describe, which can be saved and can go on where it stopped."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tidqn.agents.agent import DQNAgent
from tidqn.agents.policies import AnnealedEpsilonGreedy
from tidqn.agents.processor import PluginProcessor
from tidqn.backend import FusedAdam, default_keras_settings, keras, limit_threads
from tidqn.dqn.exploration import choose, greedy, linear
from tidqn.dqn.learner import Learner, LearnerProvider
from tidqn.dqn.network import QNetwork, architecture
from tidqn.dqn.replay import Replay
from tidqn.envs.interface import Step
from tidqn.teaching.design import Batch
from tidqn.teaching.pipeline import Percept, Pipeline, shapes_of

_UPDATES_AT_ONE_RATE = 16


def shares_network(pipeline: Pipeline) -> bool:
    """Whether a plugin has a loss, or is handed the network."""
    return bool(pipeline.chain.implementing("start_training", "after_episodes") or pipeline.design.losses)


def learns_beside(pipeline: Pipeline) -> bool:
    """Whether a step's last update runs in a thread beside the pipeline, which uses only one core.

    A plugin that shares the network could notice that, so with one it does not.
    """
    config = pipeline.config
    return config.settings.cores > 1 and config.env.game is not None and not shares_network(pipeline)


class ConfiguredAgent(DQNAgent):
    def __init__(self, pipeline: Pipeline, replay: Replay, initial: Step) -> None:
        """`fit` takes the batch that has just shown `initial`, and counts on from the agent's `step`."""
        settings = self.settings = pipeline.config.settings
        torso, processor = architecture(settings.network), PluginProcessor(pipeline)
        limit_threads(settings.cores if torso.threaded else 2 if learns_beside(pipeline) else 1)
        self._initial = processor._process_batch(initial, np.zeros(pipeline.size, int))
        self._has_heads = bool(pipeline.design.heads)
        keras.utils.set_random_seed(settings.seed)
        super().__init__(
            processor.build_model(),
            AnnealedEpsilonGreedy(settings),
            nb_actions=len(pipeline.config.env.action_names),
            memory=replay,
            processor=processor,
            batch_size=settings.batch_size,
            nb_steps_warmup=settings.warmup,
            train_interval=settings.update_every,
            target_model_update=settings.target_every,
            delta_clip=settings.huber_delta,
        )
        self.updates = 0
        self._explored = np.zeros(pipeline.size, bool)
        self._random = np.random.default_rng([settings.seed, 0])
        self._learnt_to, self._overlaps = settings.warmup, learns_beside(pipeline)
        with default_keras_settings():
            adam = (keras.optimizers.Adam if torso.jit else FusedAdam)(
                settings.learning_rate, epsilon=settings.adam_epsilon
            )
        self.compile(adam)

    @property
    def network(self) -> QNetwork:
        return self._learner.network

    @property
    def heads_updated(self) -> int:
        """It grows with each update that had to be compiled."""
        return len(self._learner.updated)

    def _new_learner(self, network: QNetwork, **options: Any) -> Learner:
        torso, own = architecture(self.settings.network), None
        is_able = options.keys() & {"margin", "imitation"} <= set(getattr(torso, "learner_options", ()))
        if isinstance(torso, LearnerProvider) and is_able and not shares_network(self.processor._pipeline):
            own = torso.make_learner(self.settings, network, self.optimizer, **options)
        return own or super()._new_learner(network, **options)

    def _begin_batch(self, envs: Any, processor: Any) -> Percept:
        return self._initial

    def _act(self, q_values: np.ndarray, percept: Percept) -> np.ndarray:
        focus = self.processor._pipeline.focus(percept)
        action = self._choose(q_values, focus if percept.allowed is percept.mask else percept.mask, focus)
        if self.settings.cut_returns:
            self._explored = action != choose(q_values, percept.mask, percept.allowed, greedy)
        return action

    def _notes(self, percept: Percept) -> dict[str, np.ndarray]:
        notes = {"explored": self._explored} if self.settings.cut_returns else {}
        if (events := self.processor._pipeline.events(percept)) is not None:
            notes["event"] = events
        return notes

    def _update(self, batch: Batch, step: int) -> list[float]:
        metrics, settings = super()._update(batch, step), self.settings
        self.updates += 1
        if settings.final_learning_rate is not None and self.updates % _UPDATES_AT_ONE_RATE == 0:
            rates = settings.learning_rate, settings.final_learning_rate
            self._learner.set_learning_rate(linear(*rates, self.step, settings.decay_steps or 1))
        return metrics

    def get_state(self) -> dict[str, Any]:
        """The agent's part of a checkpoint."""
        return {
            "inputs": shapes_of(self._initial.inputs),
            "heads": self._design.heads,
            "weights": self.network.get_weights(),
            "supervisor": None if self._supervisor is None else self._supervisor.get_state(),
            "learner": self._learner.get_state(),
            "rollout": {
                "steps": self.step,
                "updates": self.updates,
                "learnt_to": self._learnt_to,
                "learning_rate": float(self.optimizer.learning_rate.numpy()),
                "random": self._random.bit_generator.state,
            },
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.network.set_weights(state["weights"])
        self._learner.set_state(state["learner"])
        if self._supervisor is not None:
            self._supervisor.set_state(state["supervisor"])
        loop = state["rollout"]
        self.step, self.updates = loop["steps"], loop["updates"]
        self._learnt_to = loop["learnt_to"] if len(self.memory) else self.step + self.nb_steps_warmup
        self._random.bit_generator.state = loop["random"]
        if self.settings.final_learning_rate is not None:
            self._learner.set_learning_rate(loop["learning_rate"])
