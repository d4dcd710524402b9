"""A student's teacher: another run, which watches the student's episodes and says what it would do."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tidqn.errors import UserError
from tidqn.runs.folder import Run
from tidqn.runs.player import PLAYING_STATE, Actor
from tidqn.runs.transfer import other_spaces, steps_behind
from tidqn.settings.schema import Settings
from tidqn.teaching.pipeline import Percept, Pipeline, signed_log

FOLDER = "teacher"
"""A student keeps a copy, so that it goes on with the same teacher wherever the original is by then."""


@dataclass
class Teacher:
    run: Run
    state: Mapping[str, Any]
    """What it takes to play, and `budget`: all the steps that went into it, or None if that is unknown."""
    student: Settings

    @property
    def statistics(self) -> Any:
        return (self.state.get("environment") or {}).get("statistics")

    @property
    def budget(self) -> int | None:
        return self.state["budget"]

    @property
    def unit(self) -> float:
        return self._actor.unit

    def keep_in(self, student: Run) -> None:
        Run(student.folder / FOLDER).write_for_play(self.run.config, self.state)

    @functools.cached_property
    def _actor(self) -> Actor:
        return Actor(self.run, self.student.envs, self.state)

    def advise(self, seen: Percept) -> dict[str, np.ndarray]:
        """`seen` is what the student made of the step."""
        step, draws = seen.moment.step, np.ones((len(seen.mask), 2))
        decision = self._actor.decide(step, seen.moment.action, 0.0, draws)
        percept, allowed = decision.percept, decision.percept.allowed & seen.allowed
        allowed = np.where(allowed.any(axis=1, keepdims=True), allowed, seen.allowed)
        # Only `mask_by_product` allows an action outside the mask.
        values = np.where(allowed, decision.q_values * percept.mask / self.unit, -np.inf)
        best = values.max(axis=1)
        odds = np.exp((values - best[:, None]) / self.student.temperature)
        if self._actor.follows and percept.advice is not None:
            advised = allowed & (percept.advice[:, None] == np.arange(allowed.shape[1]))
            odds = np.where(advised.any(axis=1, keepdims=True), advised, odds)
        advice = {"policy": odds / odds.sum(axis=1, keepdims=True), "allowed": allowed, "value": best}
        if self.student.observe == "pixels":
            chain = self._actor.pipeline.chain
            for name, place in chain.results("locate_player", facts=percept.moment.facts):
                place = chain.rows(name, "the player's place", place, 2)
                advice["player"] = np.nan_to_num(place, nan=-1).astype(np.float32)
        extras = self._extras(percept) if self.student.extra_targets else []
        return advice | ({"extras": np.column_stack(extras).astype(np.float32)} if extras else {})

    def _extras(self, percept: Percept) -> list[np.ndarray]:
        config, moment = self.run.config, percept.moment
        facts = [
            moment.graph.values[name] for name in dict.fromkeys([*moment.facts, *config.graph.definitions])
        ]
        has_objects = config.settings.observe == "objects" != self.student.observe
        objects = [percept.frame["observation"]] * has_objects
        return [*objects, signed_log(np.nan_to_num(np.array(facts, float).T))] if facts else objects


def open_teacher(pipeline: Pipeline, student: Run, started: bool) -> Teacher | None:
    """The student's own copy once it has `started`, and else the run that its settings name."""
    config, settings = pipeline.config, pipeline.config.settings
    if settings.teacher is None:
        return None
    if pipeline.design.heads:
        raise UserError("A student has one head. Leave out the plugin that gives it several.")
    if started:
        copy = Run(student.folder / FOLDER, config.source, config.advice)
        if not copy.config_file.is_file():
            raise UserError(
                f"{student.folder} has lost its folder '{FOLDER}', so it cannot go on. Restore that, or "
                f"start a new student with `tidqn distil RUN --set init_from={student.folder}`."
            )
        return Teacher(copy, copy.checkpoints.read_newest([*PLAYING_STATE, "budget"]), settings)
    run = Run(Run.find(settings.teacher).folder, config.source, config.advice)
    if misfit := other_spaces(run, config):
        raise UserError(f"The teacher {settings.teacher} does not fit: {misfit}")
    state = run.checkpoints.read(settings.teacher_checkpoint, PLAYING_STATE)
    Pipeline(run.config, 1, training=False, restored=True).chain.set_state(state["plugins"])
    heirs = run.plugins_with_state_for("students")
    alike = [name for name in heirs if config.plugin_settings.get(name) == run.config.plugin_settings[name]]
    pipeline.chain.set_state({name: own for name, own in state["plugins"].items() if name in alike})
    behind = steps_behind(run.config, run)
    budget = None if behind is None else behind + run.checkpoints.read_newest(["steps"])["steps"]
    return Teacher(run, state | {"budget": budget}, settings)
