"""The chain of plugins, presented as a keras-rl Processor."""

import warnings
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np

from tidqn.agents import keras_rl
from tidqn.agents.memory import observation_of
from tidqn.dqn.network import build_q_model
from tidqn.envs.adapted import Adapted
from tidqn.envs.catalogue import make_single
from tidqn.envs.classic import ClassicEnv
from tidqn.envs.interface import Step
from tidqn.envs.steps import make_step
from tidqn.teaching.config import Config
from tidqn.teaching.pipeline import Percept, Pipeline, shapes_of


class PluginProcessor(keras_rl.core.Processor):
    """Gives an agent the inputs, rewards, masks and heads of a `tidqn.configure(...)`, in `fit`."""

    def __init__(self, config: Config | Pipeline) -> None:
        self.pipeline = config if isinstance(config, Pipeline) else Pipeline(config, 1, training=True)
        self.classic = ClassicEnv(None)
        """The environment of keras-rl's own loops, which knows what they do not pass on."""
        self._training = True
        self._action = np.zeros(1, int)
        self.percept: Percept | None = None

    def build_model(self) -> Any:
        """The model that `tidqn train` would train. Its `window_length` is the setting `frame_stack`."""
        if self.percept is None:
            config, size = self.pipeline.config, self.pipeline.size
            env = make_single(config.env, config.settings)
            observation, info = env.reset(seed=0)
            env.close()
            rows = [(observation, 0.0, False, False, info)] * size
            opening = make_step(config.env.observation_space, rows, np.ones(size, bool))
            self.process_batch(opening, np.zeros(size, int))
        assert self.percept is not None
        return build_q_model(self.pipeline, shapes_of(self.percept.inputs))

    @property
    def mask(self) -> np.ndarray | None:
        """The actions allowed now."""
        return None if self.percept is None else self.percept.mask[0]

    @property
    def head(self) -> int:
        """The option head in charge now."""
        return 0 if self.percept is None else int(self.percept.moment.head[0])

    @property
    def terminal(self) -> bool:
        """Whether the last step ended the return, as a death can while the episode goes on."""
        return self.percept is not None and bool(self.percept.moment.terminal[0])

    def process_observation(self, observation: Any) -> Any:
        """keras-rl calls this for the initial state of an episode, and `process_step` from then on."""
        percept = self._process_one(observation, 0.0, False, False, self.classic.info, first=True)
        return observation_of(percept, 0)

    def process_action(self, action: Any) -> Any:
        self._action = np.array([action])
        return action

    def process_step(
        self, observation: Any, reward: float, done: bool, info: Any
    ) -> tuple[Any, float, bool, Any]:
        """In `test`, the reward is the environment's own, and no plugin ends an episode."""
        cut = bool(done and self.classic.truncated and not self.classic.terminated)
        percept = self._process_one(observation, reward, done and not cut, cut, info, first=False)
        if self._training:
            reward, done = float(percept.reward[0]), done or bool(percept.stopped[0])
        return observation_of(percept, 0), reward, done, info

    def _process_one(self, *result: Any, first: bool) -> Percept:
        step = make_step(self.pipeline.config.env.observation_space, [result], np.array([first]))
        return self.process_batch(step, self._action)

    def process_batch(self, step: Step, action: np.ndarray) -> Percept:
        self.percept = self.pipeline.process(step, action)
        return self.percept

    def process_actions(self, action: np.ndarray) -> np.ndarray:
        return action

    def adapt(self, env: Any) -> Any:
        """One environment as a run would play it. It comes with its wrappers."""
        ours = isinstance(env, gymnasium.Env) and type(self).process_action is PluginProcessor.process_action
        return Adapted(env, self.pipeline.config.settings.env_mask, raw_rewards=False) if ours else env

    def serve(self, size: int, gamma: float, training: bool = True) -> None:
        """Get ready for a batch of this size. Shaping keeps the best policy only at the agent's discount."""
        old, config, self._training = self.pipeline, self.pipeline.config, training
        if gamma != config.settings.gamma:
            warnings.warn(
                f"The agent's gamma={gamma} replaces the config's {config.settings.gamma}, in shaping too.",
                stacklevel=3,
            )
            config = replace(config, settings=config.settings.model_copy(update={"gamma": gamma}))
        if size != old.size or config is not old.config:
            self.pipeline = Pipeline(config, size, training=True, restored=True)
            self.pipeline.chain.set_state(old.chain.get_state())
