"""One step's way from the environment to the agent. Training, evaluation and players all go through it.

observations -> facts -> task graph -> head, mask, side inputs and reward
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tidqn.envs.interface import Step
from tidqn.errors import UserError
from tidqn.graph.tracker import GraphState, GraphTracker
from tidqn.teaching.chain import PluginChain
from tidqn.teaching.config import Config
from tidqn.teaching.design import AgentDesign, SideInput
from tidqn.teaching.hooks import Facts, Moment
from tidqn.teaching.observations import FrameStack, make_encoder

Inputs = dict[str, np.ndarray]


@dataclass(frozen=True)
class Percept:
    """What the agent gets of one step. The environments give a `Step`, and plugins are handed a `Moment`."""

    moment: Moment
    frame: Inputs
    """This step's inputs alone, [N, ...]."""
    inputs: Inputs
    """The network's input, [N, frame_stack, ...]."""
    mask: np.ndarray
    env_reward: np.ndarray
    """The part of the environment's reward that the agent learns from."""
    shaping: dict[str, np.ndarray]
    """Added rewards, by source."""
    stopped: np.ndarray
    """True where a plugin ended the episode."""

    @property
    def reward(self) -> np.ndarray:
        return sum(self.shaping.values(), self.env_reward)

    @property
    def ended(self) -> np.ndarray:
        """True where this is the last step of an episode, for any reason."""
        return self.moment.step.terminated | self.moment.step.truncated | self.stopped


class Pipeline:
    def __init__(self, config: Config, size: int, *, training: bool, restored: bool = False) -> None:
        """Outside `training`, no plugin can end an episode."""
        self.config = config
        self.size = size
        self.chain = PluginChain(config, size, restored=restored)
        self.design = AgentDesign()
        self.chain.call("design_agent", design=self.design)
        self._declared = {side.name for side in self.design.side_inputs}
        observe = config.settings.observe
        self._encode = None if observe == "objects" else make_encoder(config.env, observe)
        self.supervisor: Callable[[Inputs], np.ndarray] | None = None
        """If set, it chooses the head in place of the plugins."""
        self._training = training
        self._tracker = GraphTracker(config.graph, size)
        self._stack = FrameStack(config.settings.frame_stack)
        self._before: GraphState | None = None
        self._lives = np.zeros(size)

    def process(self, step: Step, action: np.ndarray) -> Percept:
        """`action` is the one that led to `step`."""
        chain = self.chain
        facts = chain.extract_facts(step)
        state = self._tracker.update(step, action, facts)
        terminal = step.terminated | self._deaths(step, state)
        moment = Moment(step, action, facts, state, self._before or state, terminal, np.zeros(self.size, int))
        self._before = state

        stopped = np.zeros(self.size, bool)
        if self._training:
            for name, ended in chain.results("end_episodes", moment=moment):
                stopped |= chain.rows(name, "endings", ended).astype(bool) & ~step.first
            moment.terminal = terminal | stopped
        for name, head in chain.results("choose_head", moment=moment):
            moment.head = chain.rows(name, "heads", head)

        frame = self._observe(step, facts) | self._side_inputs(moment)
        inputs = self._stack.push(frame, step.first)
        if self.supervisor is not None:
            moment.head = self.supervisor(inputs)
        return Percept(
            moment, frame, inputs, self._mask(moment), self._env_reward(step), self._shape(moment), stopped
        )

    def _mask(self, moment: Moment) -> np.ndarray:
        allowed = np.ones((self.size, len(self.config.env.action_names)), bool)
        for name, mask in self.chain.results("mask_actions", moment=moment):
            narrower = allowed & self.chain.rows(name, "a mask", mask, allowed.shape[1]).astype(bool)
            allowed = np.where(narrower.any(axis=1, keepdims=True), narrower, allowed)
        return allowed

    def encode_openings(self, observations: Any) -> Inputs:
        """The network's input for any number of stacked observations, each as the opening of an episode."""
        size = len(_any_array(observations))
        fresh = Pipeline(self.config, size, training=False, restored=True)
        fresh.chain.set_state(self.chain.get_state())
        return fresh.process(opening(observations, size), np.zeros(size, int)).inputs

    def side_inputs_of(self, frame: Mapping[str, Any]) -> list[SideInput]:
        """The plugins' side inputs, and any part of the observation that goes beside a picture."""
        parts = [name for name in frame if name != "observation" and name not in self._declared]
        return [*(SideInput(name, "hidden") for name in parts), *self.design.side_inputs]

    def _deaths(self, step: Step, state: GraphState) -> np.ndarray:
        if not self.config.settings.death_ends_return:
            return np.zeros(self.size, bool)
        lives, self._lives = self._lives, step.info.get("lives", self._lives)
        died = state.values["death"].astype(bool) if "death" in state.values else self._lives < lives
        return died & ~step.first

    def _observe(self, step: Step, facts: Facts) -> Inputs:
        if self._encode is not None:
            return self._encode(step.observation)
        found = self.chain.results("extract_objects", step=step, facts=facts)
        objects = [self.chain.rows(name, "objects", value, None) for name, value in found]
        return {"observation": np.concatenate(objects, axis=1, dtype=np.float32)}

    def _side_inputs(self, moment: Moment) -> Inputs:
        values = {
            key: self.chain.rows(name, f"the input '{key}'", value, None).astype(np.float32)
            for name, given in self.chain.results("side_inputs", moment=moment)
            for key, value in given.items()
        }
        if values.keys() != self._declared:
            raise UserError(
                f"Plugins declared the inputs {sorted(self._declared)}, but gave {sorted(values)}."
            )
        return values

    def _env_reward(self, step: Step) -> np.ndarray:
        if not self.design.env_reward:
            return np.zeros(self.size)
        return np.clip(step.reward, -1.0, 1.0) if self.config.settings.clip_rewards else step.reward

    def _shape(self, moment: Moment) -> dict[str, np.ndarray]:
        shaping: dict[str, np.ndarray] = {}
        for name, rewards in self.chain.results("shape_reward", moment=moment):
            for source, value in rewards.items():
                paid = np.where(
                    moment.step.first, 0.0, self.chain.rows(name, f"the reward '{source}'", value)
                )
                shaping[source] = shaping.get(source, 0.0) + paid
        return shaping


def opening(observations: Any, size: int) -> Step:
    no = np.zeros(size, bool)
    return Step(observations, np.zeros(size), no, no, ~no)


def shapes_of(inputs: Inputs) -> dict[str, tuple[tuple[int, ...], str]]:
    return {name: (value.shape[1:], value.dtype.name) for name, value in inputs.items()}


def _any_array(observations: Any) -> Any:
    while isinstance(observations, dict | tuple):
        observations = next(iter(observations.values() if isinstance(observations, dict) else observations))
    return observations
