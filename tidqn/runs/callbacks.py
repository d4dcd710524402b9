"""The callbacks of `fit` that keep a run's logs, progress and checkpoints."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from tidqn.agents.callbacks import BatchCallback, Metrics
from tidqn.backend import TensorBoardLog
from tidqn.envs import statistics
from tidqn.runs.curves import draw_learning_curve
from tidqn.runs.episodes import MARKS, EpisodeLog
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


class Recorder(BatchCallback):
    """Times the steps, logs the episodes and calls the plugins' training hooks. The others read from it."""

    def __init__(self, run: Run, pipeline: Pipeline, state: Mapping[str, Any] | None) -> None:
        self.run, self.pipeline, self.tests = run, pipeline, TestCurve(run, state)
        practises = bool(pipeline.chain.implementing("choose_start"))
        self.log = EpisodeLog(run.episodes_file, pipeline.size, pipeline.config, practises)
        if state is not None:
            self.log.set_state(state["episodes"])
        self._timed = state["rollout"]["timed"] if state else {"warmup": [0, 0.0], "learning": [0, 0.0]}
        self.last_step: tuple[float, int] | None = None
        """Its time, and how many updates had been compiled. None leaves the next step untimed."""

    @property
    def steps_per_second(self) -> float:
        """Without start-up, compilation or warm-up; of the warm-up alone, if the run has not passed it."""
        steps, seconds = self._timed["learning" if self._timed["learning"][0] else "warmup"]
        return steps / seconds if seconds else 0.0

    def on_train_begin(self, logs: Any = None) -> None:
        self.log.rewrite()
        network, encode = self.model.parts.trainer.learner.network, self.pipeline.encode_openings
        self.training = Training(self.run.folder, network, encode, self.model.step, len(self.log.rows))
        self.pipeline.chain.call("start_training", training=self.training)

    def on_batch_step(self, percept: Percept, counted: np.ndarray, metrics: Metrics) -> None:
        now, compiled = time.perf_counter(), len(self.model.parts.trainer.learner.updated)
        if self.last_step is not None and self.last_step[1] == compiled:
            timed = self._timed["learning" if compiled else "warmup"]
            timed[:] = timed[0] + self.model.step - self.training.steps, timed[1] + now - self.last_step[0]
        self.last_step, self.training.steps = (now, compiled), self.model.step
        if isinstance(self.env, PracticeEnvironments):
            self.pipeline.chain.call("keep_starts", moment=percept.moment, save=self.env.save)
        if ended := self.log.record(percept, counted, self.model.step, getattr(self.env, "part_way", None)):
            self.training.episodes += ended
            self.pipeline.chain.call("after_episodes", training=self.training)

    def get_state(self) -> dict[str, Any]:
        """A checkpoint: the state of the agent's parts, of the plugins, of the environments and its own."""
        parts, pipeline, members = self.model.parts, self.pipeline, getattr(self.env, "members", [None])
        state = parts.get_state()
        state["rollout"]["timed"] = self._timed
        return state | {
            "steps": self.model.step,
            "inputs": shapes_of(parts.opening.inputs),
            "heads": pipeline.design.heads,
            "plugins": pipeline.chain.get_state(),
            "environment": {"statistics": statistics.read(members[0]), "masked": pipeline.legal.seen},
            "episodes": self.log.get_state(),
            "tests": self.tests.rows,
        }


class Curves(BatchCallback):
    def __init__(self, record: Recorder) -> None:
        self._record, self._log, self._tests, self._plotted_at = record, record.log, record.tests, 0.0
        self._board: TensorBoardLog | None = None
        self._metrics: Metrics = []

    def on_train_begin(self, logs: Any = None) -> None:
        self._plotted = self.model.step
        self._board = TensorBoardLog(self._record.run.folder / "tensorboard", self._plotted)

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
        scalars["train/steps_per_second"] = self._record.steps_per_second
        if self._metrics:
            scalars["train/loss"], scalars["train/mean_q"] = np.mean(self._metrics, axis=0)
            self._metrics.clear()
        return scalars

    def on_train_end(self, logs: Any = None) -> None:
        self._plot()
        run = self._record.run
        title = f"{run.config.label} on {run.config.settings.env}"
        draw_learning_curve(run.folder / "learning_curve.png", self._log.get_state(), self._tests.rows, title)

    def close(self) -> None:
        if self._board is not None:
            self._board.close()


class ProgressLine(BatchCallback):
    def __init__(self, record: Recorder, display: Progress) -> None:
        self._record, self._display, self._shown_at = record, display, time.monotonic()

    def on_batch_step(self, percept: Percept, counted: np.ndarray, metrics: Metrics) -> None:
        if time.monotonic() - self._shown_at >= DISPLAY_SECONDS:
            self._shown_at = time.monotonic()
            self._show(last=False)

    def on_train_end(self, logs: Any = None) -> None:
        self._show(last=True)
        self._display.close()

    def _show(self, last: bool) -> None:
        log, tests, recent = self._record.log, self._record.tests, self._record.log.recent()
        shown = {"test score": tests.rows[-1][1]} if tests.rows else {}
        shown |= {"score": recent["score"]} if "score" in recent else {}
        measures, note = (log.in_play(), " so far") if log.is_stale() else (recent, "")
        wanted = {"score", *log.tallies} - set(MARKS)
        shown |= {key + note: value for key, value in measures.items() if key in wanted}
        shown |= {mark: recent[mark] for mark in MARKS if mark in recent}
        self._display.update(
            self.model.step, self.params["nb_steps"], self._record.steps_per_second, shown, last
        )


class Saver(BatchCallback):
    """Tests the agent, writes the checkpoints and the summary, and ends training on a request or a score."""

    def __init__(self, record: Recorder, stop: StopRequest, saved: int | None) -> None:
        """`saved` is the step of the checkpoint that training goes on from."""
        self._record, self._tests, self._stop, self._saved = record, record.tests, stop, saved
        self._settings = record.pipeline.config.settings

    def on_train_begin(self, logs: Any = None) -> None:
        self._tests.rewrite()
        self._save()
        self.model.stop_training = self._tests.reached_goal

    def on_batch_step(self, percept: Percept, counted: np.ndarray, metrics: Metrics) -> None:
        if self._tests.is_due(self.model.step):
            self._tests.test(self._record.get_state(), self._stop)
            self._record.last_step = None
        if self._stop.signal is not None or self._tests.reached_goal:
            self.model.stop_training = True
        elif time.monotonic() - self._saved_at >= self._settings.checkpoint_seconds:
            self._save()

    def on_train_end(self, logs: Any = None) -> None:
        if logs["did_abort"]:  # A second Ctrl-C may have come in the middle of a step.
            raise KeyboardInterrupt
        self._save()

    def _save(self) -> None:
        agent, record, settings = self.model, self._record, self._settings
        if self._saved != agent.step:
            record.run.checkpoints.save(agent.step, record.get_state(), agent.memory)
            self._saved = agent.step
        summary = {
            "env": settings.env,
            "variant": record.run.config.label,
            "seed": settings.seed,
            "steps": agent.step,
            "finished": agent.step >= settings.steps or self._tests.reached_goal,
            "steps_per_second": round(record.steps_per_second, 1),
            "episodes": len(record.log.rows),
            "updates": agent.parts.trainer.updates,
            "epsilon": agent.policy.epsilon,
            "replay": len(agent.memory),
            "recent": record.log.recent(),
        }
        if adaptation := agent.parts.adaptation:
            summary |= {"reward_unit": agent.parts.trainer.unit.value, "noisy": adaptation.noisy}
        if settings.is_on_trial:
            summary["took_over"] = agent.parts.tutor.trial.won
        record.run.write_summary(summary | ({"best": self._tests.best} if self._tests.best else {}))
        self._saved_at = time.monotonic()
