"""Tests during training: the curve of their scores, and the checkpoint that did best."""

import contextlib
import copy
from collections.abc import Mapping
from typing import Any

import numpy as np

from tidqn.envs.generators import Generators
from tidqn.files import archive, atomic_write
from tidqn.runs.episodes import as_csv
from tidqn.runs.folder import Run
from tidqn.runs.player import PLAYING_STATE, TEST_EPSILON, Actor
from tidqn.runs.rollout import play_batch
from tidqn.runs.stopping import StopRequest

COLUMNS = ("total_steps", "score", "lowest", "highest", "steps")


class TestCurve:
    """Every test plays the same episodes, on other seeds than training and `evaluate` use."""

    def __init__(self, run: Run, state: Mapping[str, Any] | None) -> None:
        self._run, self._settings = run, run.config.settings
        self._actor: Actor | None = None
        self.rows: list[list[float]] = (state or {}).get("tests", [])
        self.best: dict[str, Any] | None = None
        with contextlib.suppress(archive.DamagedFileError):
            self.best = archive.load(run.checkpoints.best, ["steps", "test_score"])

    @property
    def reached_goal(self) -> bool:
        return self._run.reaches_goal(self.rows)

    def is_due(self, step: int) -> bool:
        """At each multiple of `eval_every`, and at the end."""
        every, last = self._settings.eval_every, self.rows[-1][0] if self.rows else 0
        if every is None or step <= last:
            return False
        return step // every > last // every or step == self._settings.steps

    def test(self, state: Mapping[str, Any], stop: StopRequest) -> None:
        """`state` is that of a checkpoint. A request to stop abandons the test."""
        with Generators(self._settings.seed).in_use():  # Or a test would change what training draws.
            played = self._play(state, stop)
        if played is None:
            return
        scores, lengths = played
        figures = scores.mean(), scores.min(), scores.max(), lengths.mean()
        self.rows.append([state["steps"], *map(float, figures)])
        self.rewrite()
        if self.best is None or scores.mean() >= self.best["test_score"]:
            self.best = {"steps": state["steps"], "test_score": float(scores.mean())}
            playing = {key: one for key, one in state.items() if {key, f"{key}?"} & {*PLAYING_STATE}}
            archive.save(self._run.checkpoints.best, self._run.for_play(playing) | self.best)

    def rewrite(self) -> None:
        if self._settings.eval_every is not None:
            with atomic_write(self._run.tests_file) as file:
                file.write(as_csv([COLUMNS, *self.rows]))

    def _play(self, state: Mapping[str, Any], stop: StopRequest) -> tuple[np.ndarray, np.ndarray] | None:
        size = self._settings.eval_episodes
        self._actor = actor = self._actor or Actor(self._run, size, state)
        actor.load(state)
        actor.pipeline.chain.set_state(copy.deepcopy(state["plugins"]))
        (scores, lengths), playing = np.zeros((2, size)), np.ones(size, bool)
        with contextlib.closing(play_batch(actor, [self._settings.seed, 2], TEST_EPSILON)) as decisions:
            while playing.any():
                if stop.signal is not None:
                    return None
                step = next(decisions).percept.moment.step
                scores += step.reward * playing
                lengths += playing & ~step.first
                playing &= ~(step.terminated | step.truncated)
        return scores, lengths
