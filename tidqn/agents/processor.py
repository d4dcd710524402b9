"""The chain of plugins, presented as a keras-rl Processor."""

from typing import Any

import numpy as np

from tidqn.agents.keras_rl import ClassicEnv, Processor
from tidqn.dqn.network import build_q_model
from tidqn.envs.catalogue import make_single
from tidqn.envs.listed import make_step
from tidqn.teaching.config import Config
from tidqn.teaching.pipeline import Pipeline, View, shapes_of


class PluginProcessor(Processor):
    """Gives an agent the inputs, rewards, masks and heads of a `tidqn.configure(...)`, in `fit(env)`."""

    def __init__(self, config: Config | Pipeline) -> None:
        self._pipeline = config if isinstance(config, Pipeline) else Pipeline(config, 1, training=True)
        self._env = ClassicEnv(None)
        self._training = True
        self._action = np.zeros(1, int)
        self._view: View | None = None

    def build_model(self) -> Any:
        """The model that `tidqn train` would train. Its `window_length` is the setting `frame_stack`."""
        return build_q_model(self._pipeline, self._shapes())

    def _shapes(self) -> Any:
        config = self._pipeline.config
        env = make_single(config.env, config.settings)
        observation, info = env.reset(seed=0)
        env.close()
        self._process(observation, 0.0, False, False, info, first=True)
        assert self._view is not None
        return shapes_of(self._view.inputs)

    @property
    def mask(self) -> np.ndarray | None:
        """The actions allowed now."""
        return None if self._view is None else self._view.mask[0]

    @property
    def head(self) -> int:
        """The option head in charge now."""
        return 0 if self._view is None else int(self._view.moment.head[0])

    @property
    def terminal(self) -> bool:
        """Whether the last step ended the return, as a death can while the episode goes on."""
        return self._view is not None and bool(self._view.moment.terminal[0])

    def process_observation(self, observation: Any) -> Any:
        """keras-rl calls this for the opening of an episode, and `process_step` from then on."""
        return self._process(observation, 0.0, False, False, self._env.info, first=True)

    def process_action(self, action: Any) -> Any:
        self._action = np.array([action])
        return action

    def process_step(
        self, observation: Any, reward: float, done: bool, info: Any
    ) -> tuple[Any, float, bool, Any]:
        """In `test`, the reward is the environment's own, and no plugin ends an episode."""
        cut = bool(done and self._env.truncated and not self._env.terminated)
        inputs = self._process(observation, reward, done and not cut, cut, info, first=False)
        assert self._view is not None
        if not self._training:
            return inputs, reward, done, info
        return inputs, float(self._view.reward[0]), done or bool(self._view.stopped[0]), info

    def process_state_batch(self, batch: Any) -> Any:
        if batch.dtype != object:
            return batch
        return {name: np.array([[frame[name] for frame in state] for state in batch]) for name in batch[0][0]}

    def _process(self, *result: Any, first: bool) -> Any:
        step = make_step(self._pipeline.config.env.observation_space, [result], np.array([first]))
        self._view = self._pipeline.process(step, self._action)
        frame = {name: value[0] for name, value in self._view.frame.items()}
        return frame if len(frame) > 1 else frame["observation"]
