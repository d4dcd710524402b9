"""A user's own keras-rl Processor: what the agent reads from it, and copies of it for a batch."""

import contextlib
import copy
from typing import Any

import numpy as np
from gymnasium import spaces

from tidqn.agents import keras_rl
from tidqn.agents.memory import boxed
from tidqn.agents.processor import PluginProcessor
from tidqn.envs.interface import Step
from tidqn.envs.steps import make_step
from tidqn.errors import UserError
from tidqn.graph.nodes import TaskGraph
from tidqn.graph.tracker import GraphTracker
from tidqn.teaching.hooks import Moment
from tidqn.teaching.pipeline import Percept


def mask_of(processor: Any, actions: int) -> np.ndarray:
    """A mask that leaves no action is ignored."""
    mask = getattr(processor, "mask", None)
    return np.ones(actions, bool) if mask is None or not np.any(mask) else np.array(mask, bool)


def ends_return(processor: Any, done: bool, terminated: bool, out_of_time: bool) -> bool:
    return getattr(processor, "terminal", False) is True or bool(done and (terminated or not out_of_time))


def tell_initial_info(processor: Any, info: dict[str, Any]) -> None:
    """keras-rl has no info at a reset, so a processor may count on keys that only steps have."""
    if processor is not None and info:
        with contextlib.suppress(KeyError):
            processor.process_info(info)


def first_action(space: Any, processor: Any) -> int:
    """What to add to the agent's actions, which count from 0. A processor that maps them adds its own."""
    ours = (keras_rl.core.Processor.process_action, PluginProcessor.process_action)
    maps_actions = processor is not None and type(processor).process_action not in ours
    return int(space.start) if isinstance(space, spaces.Discrete) and not maps_actions else 0


class ProcessorCopies:
    """A Processor follows one environment. So the first of a batch gets it, and each of the others a copy."""

    def __init__(self, processor: Any, envs: Any, actions: int, heads: int) -> None:
        processor = keras_rl.core.Processor() if processor is None else processor
        try:
            self._processors = [processor, *(copy.deepcopy(processor) for _ in range(envs.size - 1))]
        except (TypeError, copy.Error) as error:
            raise UserError(f"A batch needs a copy of the processor for each environment: {error}") from None
        self._envs, self._actions, self._heads = envs, actions, heads
        self._no_graph = GraphTracker(TaskGraph(), envs.size)

    def process_actions(self, action: np.ndarray) -> np.ndarray:
        return boxed(one.process_action(a) for one, a in zip(self._processors, action.tolist(), strict=True))

    def process_batch(self, step: Step, action: np.ndarray) -> Percept:
        rows = zip(self._processors, self._envs.rows, step.first, strict=True)
        observations, results, *columns = zip(*(self._process_one(*row) for row in rows), strict=True)
        done, terminal, mask, head = map(np.array, columns)
        step = make_step(spaces.Tuple(()), results, step.first)
        graph = self._no_graph.update(step, action, {})
        moment = Moment(step, action, {}, graph, graph, terminal, head)
        return Percept(
            moment, {"observation": boxed(observations)}, {}, mask, step.reward, {}, done, mask, mask
        )

    def _process_one(self, processor: Any, result: tuple[Any, ...], first: bool) -> tuple[Any, ...]:
        observation, reward, terminated, truncated, info = result
        observation, done = copy.deepcopy(observation), bool(terminated or truncated)
        if first:
            observation = processor.process_observation(observation)
            tell_initial_info(processor, info)
        else:
            observation, reward, done, info = processor.process_step(observation, reward, done, info)
        return (
            observation,
            ((), reward, terminated, truncated, info),
            bool(done),
            not first and ends_return(processor, done, terminated, truncated),
            mask_of(processor, self._actions),
            int(processor.head) if self._heads > 1 else 0,
        )
