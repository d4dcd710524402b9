"""The callbacks of `fit` that keep a run's logs, progress and checkpoints."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from tidqn.agents.callbacks import BatchCallback, Metrics
from tidqn.backend import TensorBoardLog
from tidqn.envs import statistics
from tidqn.runs.curves import draw_learning_curve
from tidqn.runs.episodes import EpisodeLog
from tidqn.runs.folder import Run
from tidqn.runs.practice import PracticeEnvironments
from tidqn.runs.progress import Progress
from tidqn.runs.stopping import StopRequest
from tidqn.runs.testing import TestCurve
from tidqn.teaching.hooks import Training
from tidqn.teaching.pipeline import Percept, Pipeline, shapes_of

CURVE_POINTS, CURVE_SECONDS = 500, 0.1
"""The most points in a curve, and the least time between two."""
DISPLAY_SECONDS = 0.5


class Stopwatch(BatchCallback):
    def __init__(self, state: Mapping[str, Any] | None) -> None:
        super().__init__()
        self.timed = state["rollout"]["timed"] if state else {"warmup": [0, 0.0], "learning": [0, 0.0]}
        self._last: tuple[float, int] | None = None

    @property
    def steps_per_second(self) -> float:
        """Without start-up, compilation or warm-up; of the warm-up alone, if the run has not passed it."""
        steps, seconds = self.timed["learning" if self.timed["learning"][0] else "warmup"]
        return steps / seconds if seconds else 0.0

    def on_batch_step(self, percept: Percept, counted: np.ndarray, metrics: Metrics) -> None:
        now, compiled = time.perf_counter(), len(self.model.parts.trainer.learner.updated)
        if self._last is not None and self._last[1] == compiled:
            timed = self.timed["learning" if compiled else "warmup"]
            timed[:] = timed[0] + int(np.count_nonzero(counted)), timed[1] + now - self._last[0]
        self._last = now, compiled

    def skip(self) -> None:
        """Leave the next step untimed, with whatever comes before it."""
        self._last = None


class Episodes(BatchCallback):
    """Logs each episode, and calls the plugins' training hooks."""

    def __init__(self, run: Run, log: EpisodeLog, pipeline: Pipeline, envs: Any) -> None:
        super().__init__()
        self._run, self._log, self._pipeline, self._envs = run, log, pipeline, envs

    def on_train_begin(self, logs: Any = None) -> None:
        self._log.rewrite()
        network, encode = self.model.parts.trainer.learner.network, self._pipeline.encode_openings
        self.training = Training(self._run.folder, network, encode, self.model.step, len(self._log.rows))
        self._pipeline.chain.call("start_training", training=self.training)

    def on_batch_step(self, percept: Percept, counted: np.ndarray, metrics: Metrics) -> None:
        chain, self.training.steps = self._pipeline.chain, self.model.step
        if isinstance(self._envs, PracticeEnvironments):
            chain.call("keep_starts", moment=percept.moment, save=self._envs.save)
        if ended := self._log.record(percept, counted, self.model.step):
            self.training.episodes += ended
            chain.call("after_episodes", training=self.training)


class Curves(BatchCallback):
    def __init__(self, run: Run, log: EpisodeLog, tests: TestCurve, watch: Stopwatch) -> None:
        super().__init__()
        self._run, self._log, self._tests, self._watch = run, log, tests, watch
        self._board: TensorBoardLog | None = None
        self._metrics: Metrics = []
        self._plotted_at = 0.0

    def on_train_begin(self, logs: Any = None) -> None:
        self._plotted = self.model.step
        self._board = TensorBoardLog(self._run.folder / "tensorboard", self._plotted)

    def on_batch_step(self, percept: Percept, counted: np.ndarray, metrics: Metrics) -> None:
        self._metrics += metrics
        if self._board and self._tests.rows and self._tests.rows[-1][0] == self.model.step and counted.any():
            self._board.add(self.model.step, {"test/score": self._tests.rows[-1][1]})
        due = self.model.step - self._plotted >= self.params["nb_steps"] / CURVE_POINTS
        if due and time.monotonic() - self._plotted_at >= CURVE_SECONDS:
            self._plot()

    def _plot(self) -> None:
        if self._board and self.model.step > self._plotted:
            self._plotted, self._plotted_at = self.model.step, time.monotonic()
            self._board.add(self._plotted, self._scalars())

    def _scalars(self) -> dict[str, float]:
        scalars = {
            name.replace(".", "/", 1) if "." in name else f"episode/{name}": value
            for name, value in self._log.recent().items()
        }
        scalars |= {
            f"in_play/{name}": value for name, value in self._log.in_play().items() if "." not in name
        }
        scalars["train/epsilon"] = self.model.policy.epsilon
        scalars["train/steps_per_second"] = self._watch.steps_per_second
        if self._metrics:
            scalars["train/loss"], scalars["train/mean_q"] = np.mean(self._metrics, axis=0)
            self._metrics.clear()
        return scalars

    def on_train_end(self, logs: Any = None) -> None:
        self._plot()
        title = f"{self._run.config.label} on {self._run.config.settings.env}"
        draw_learning_curve(
            self._run.folder / "learning_curve.png", self._log.get_state(), self._tests.rows, title
        )

    def close(self) -> None:
        if self._board is not None:
            self._board.close()


class ProgressLine(BatchCallback):
    def __init__(self, display: Progress, log: EpisodeLog, tests: TestCurve, watch: Stopwatch) -> None:
        super().__init__()
        self._display, self._log, self._tests, self._watch = display, log, tests, watch
        self._shown_at = time.monotonic()

    def on_batch_step(self, percept: Percept, counted: np.ndarray, metrics: Metrics) -> None:
        if time.monotonic() - self._shown_at >= DISPLAY_SECONDS:
            self._shown_at = time.monotonic()
            self._show(last=False)

    def on_train_end(self, logs: Any = None) -> None:
        self._show(last=True)
        self._display.close()

    def _show(self, last: bool) -> None:
        recent, in_play = self._log.recent(), self._log.in_play()
        shown = {"test score": self._tests.rows[-1][1]} if self._tests.rows else {}
        shown |= {"score": recent["score"]} if recent else {}
        measures, note = (in_play, " so far") if self._log.is_stale() else (recent, "")
        shown |= {
            key + note: value for key, value in measures.items() if key in ("score", *self._log.tallies)
        }
        rate = self._watch.steps_per_second
        self._display.update(self.model.step, self.params["nb_steps"], rate, shown, last)


class Saver(BatchCallback):
    """Tests the agent, writes the checkpoints and the summary, and ends training on a request or a score."""

    def __init__(
        self,
        run: Run,
        log: EpisodeLog,
        tests: TestCurve,
        watch: Stopwatch,
        pipeline: Pipeline,
        stop: StopRequest,
        saved: int | None,
    ) -> None:
        """`saved` is the step of the checkpoint that training goes on from."""
        super().__init__()
        self._run, self._log, self._tests, self._watch = run, log, tests, watch
        self._pipeline, self._stop, self._saved = pipeline, stop, saved

    def on_train_begin(self, logs: Any = None) -> None:
        self._tests.rewrite()
        self._save()
        self.model.stop_training = self._tests.reached_goal

    def on_batch_step(self, percept: Percept, counted: np.ndarray, metrics: Metrics) -> None:
        if self._tests.is_due(self.model.step):
            self._tests.test(self._state(), self._stop)
            self._watch.skip()
        if self._stop.signal is not None or self._tests.reached_goal:
            self.model.stop_training = True
        elif time.monotonic() - self._saved_at >= self._pipeline.config.settings.checkpoint_seconds:
            self._save()

    def _state(self) -> dict[str, Any]:
        parts, pipeline, members = self.model.parts, self._pipeline, getattr(self.env, "members", [None])
        state = parts.get_state()
        state["rollout"]["timed"] = self._watch.timed
        return state | {
            "steps": self.model.step,
            "inputs": shapes_of(parts.opening.inputs),
            "heads": pipeline.design.heads,
            "plugins": pipeline.chain.get_state(),
            "environment": {"statistics": statistics.read(members[0]), "masked": pipeline.legal.seen},
            "episodes": self._log.get_state(),
            "tests": self._tests.rows,
        }

    def on_train_end(self, logs: Any = None) -> None:
        if logs["did_abort"]:  # A second Ctrl-C may have come in the middle of a step.
            raise KeyboardInterrupt
        self._save()

    def _save(self) -> None:
        agent, settings = self.model, self._pipeline.config.settings
        if self._saved != agent.step:
            self._run.checkpoints.save(agent.step, self._state(), agent.memory)
            self._saved = agent.step
        self._run.write_summary(
            {
                "env": settings.env,
                "variant": self._run.config.label,
                "seed": settings.seed,
                "steps": agent.step,
                "finished": agent.step >= settings.steps or self._tests.reached_goal,
                "steps_per_second": round(self._watch.steps_per_second, 1),
                "episodes": len(self._log.rows),
                "updates": agent.parts.trainer.updates,
                "epsilon": agent.policy.epsilon,
                "replay": len(agent.memory),
                "recent": self._log.recent(),
                **({"best": self._tests.best} if self._tests.best else {}),
            }
        )
        self._saved_at = time.monotonic()
