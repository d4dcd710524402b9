"""The batched training loop: act in N environments, and learn while they step."""

import time
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any

import numpy as np

from tidqn.dqn.exploration import choose_replay, explore, greedy, linear
from tidqn.dqn.learner import Learner
from tidqn.dqn.replay import Replay
from tidqn.dqn.supervisor import Supervisor
from tidqn.envs.interface import Environments
from tidqn.errors import UserError
from tidqn.teaching.design import Batch
from tidqn.teaching.pipeline import Pipeline, View


def environment_seeds(seed: int, steps: int, size: int) -> list[int]:
    """New for each resume, so that a run does not play its openings again."""
    return np.random.default_rng([seed, steps, 1]).integers(2**31 - 1, size=size).tolist()


def shares_network(pipeline: Pipeline) -> bool:
    """Whether a plugin has a loss, or is handed the network."""
    handed = any(map(pipeline.chain.answers, ("start_training", "after_episodes")))
    return handed or bool(pipeline.design.losses)


def learns_beside(pipeline: Pipeline) -> bool:
    """Whether a step's last update runs in a thread beside the pipeline, which uses only one core.

    A plugin that shares the network could notice that, so with one it does not.
    """
    config = pipeline.config
    return config.settings.cores > 1 and config.env.game is not None and not shares_network(pipeline)


class Rollout:
    def __init__(
        self,
        envs: Environments,
        pipeline: Pipeline,
        replay: Replay,
        learner: Learner,
        supervisor: Supervisor | None,
    ) -> None:
        self.settings = pipeline.config.settings
        self.steps = 0
        self.updates = 0
        self.measures: list[np.ndarray] = []
        """The loss and mean Q of each update, until a reader clears them."""
        self._envs = envs
        self._pipeline = pipeline
        self._replay = replay
        self._learner = learner
        self._supervisor = supervisor
        self._random = np.random.default_rng([self.settings.seed, 0])
        self._learnt_to = self.settings.warmup
        """The step up to which updates have been made."""
        self._overlaps = learns_beside(pipeline)
        self._compiled: set[int] = set()
        self._timed = {"warmup": [0, 0.0], "learning": [0, 0.0]}

    @property
    def epsilon(self) -> float:
        settings = self.settings
        return linear(settings.epsilon_start, settings.epsilon_end, self.steps, settings.epsilon_steps or 1)

    @property
    def steps_per_second(self) -> float:
        """Without start-up, compilation or warm-up; of the warm-up alone, if the run has not passed it."""
        steps, seconds = self._timed["learning" if self._timed["learning"][0] else "warmup"]
        return steps / seconds if seconds else 0.0

    def run(self, view: View, total: int) -> Iterator[tuple[View, np.ndarray]]:
        """From the openings in `view`, yield each step with the rows that count towards `total`."""
        with ThreadPoolExecutor(1, "tidqn-learner") as beside:
            yield from self._run(view, total, beside)

    def _run(self, view: View, total: int, beside: Executor) -> Iterator[tuple[View, np.ndarray]]:
        self._remember(view, view.moment.step.first, np.zeros(self._envs.size, int))
        self._learner.q_values(view.inputs)
        clock = time.perf_counter()
        while self.steps < total:
            compiled, learning = len(self._compiled), self.steps >= self._learnt_to and self.updates > 0
            action = self._act(view)
            view = self._step(view, action, beside)
            # An opening took no action. The last step may also overshoot the total, and drops its surplus.
            counted = ~view.moment.step.first
            counted &= counted.cumsum() <= total - self.steps
            self._remember(view, ~counted, action)
            self.steps += int(counted.sum())
            if self.steps == total:
                self._learn()
            clock, started = time.perf_counter(), clock
            if compiled == len(self._compiled):
                timed = self._timed["learning" if learning else "warmup"]
                timed[:] = timed[0] + int(counted.sum()), timed[1] + clock - started
            yield view, counted

    def _step(self, view: View, action: np.ndarray, beside: Executor) -> View:
        """Either way the same updates come between two actions, so the number of cores changes no result."""
        self._envs.send(action, view.stopped)
        if not self._overlaps:
            self._learn()
            return self._pipeline.process(self._envs.recv(), action)
        self._learn(leave=1)
        # Sampling holds the interpreter's lock, which the pipeline will need and the emulators do not.
        last = self._draw() if self._due() else None
        step = self._envs.recv()
        if last is None:
            return self._pipeline.process(step, action)
        learning = beside.submit(self._update, *last)
        view = self._pipeline.process(step, action)
        learning.result()
        return view

    def _act(self, view: View) -> np.ndarray:
        q_values = self._learner.q_values(view.inputs)[np.arange(self._envs.size), view.moment.head]
        action = greedy(q_values, view.mask, self._pipeline.design.mask_by_product)
        return explore(action, self._allowed(view), self.epsilon, self._random.random((len(action), 2)))

    def _allowed(self, view: View) -> np.ndarray:
        return np.ones_like(view.mask) if self._pipeline.design.mask_by_product else view.mask

    def _remember(self, view: View, first: np.ndarray, action: np.ndarray) -> None:
        self._replay.add(
            view.frame,
            first=first,
            action=action,
            reward=view.reward,
            terminal=view.moment.terminal,
            mask=self._allowed(view),
            head=view.moment.head,
        )

    def _due(self, updates: int = 1) -> bool:
        return self._learnt_to + updates * self.settings.update_every <= self.steps and len(self._replay) > 0

    def _learn(self, leave: int = 0) -> None:
        """Make the updates that are due, but for the last `leave`."""
        while self._due(1 + leave):
            self._update(*self._draw())

    def _draw(self) -> tuple[Batch, int]:
        head = choose_replay(self._replay.sizes, self._random)
        return self._replay.sample(self.settings.batch_size, self._random, head), head

    def _update(self, batch: Batch, head: int) -> None:
        settings, before = self.settings, self._learnt_to
        self._learnt_to += settings.update_every
        measures = self._learner.update(batch, head)
        if not np.isfinite(measures[0]):
            raise UserError(
                f"The loss is not a finite number at step {self.steps:,}. Look for NaN or huge values in "
                "the observations and rewards, or lower learning_rate."
            )
        self.measures.append(measures)
        self.updates += 1
        self._compiled.add(head)
        if self._supervisor is not None:
            self._supervisor.update(self._replay.sample(settings.batch_size, self._random))
        if before // settings.target_every < self._learnt_to // settings.target_every:
            self._learner.copy_to_target()
        if settings.final_learning_rate is not None and self.updates % 16 == 0:
            rates = settings.learning_rate, settings.final_learning_rate
            self._learner.optimizer.learning_rate = linear(*rates, self.steps, settings.decay_steps or 1)

    def get_state(self) -> dict[str, Any]:
        return {
            "steps": self.steps,
            "updates": self.updates,
            "learnt_to": self._learnt_to,
            "learning_rate": float(self._learner.optimizer.learning_rate.numpy()),
            "random": self._random.bit_generator.state,
            "timed": self._timed,
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.steps, self.updates, self._timed = state["steps"], state["updates"], state["timed"]
        self._learnt_to = state["learnt_to"] if len(self._replay) else self.steps + self.settings.warmup
        self._random.bit_generator.state = state["random"]
        if self.settings.final_learning_rate is not None:
            self._learner.optimizer.learning_rate = state["learning_rate"]
