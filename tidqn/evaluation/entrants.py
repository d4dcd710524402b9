"""Opening the runs to be evaluated. Whatever can be refused is refused here, before TensorFlow loads."""

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from tidqn.envs.atari_options import STICKINESS
from tidqn.envs.catalogue import describe
from tidqn.envs.interface import DEFAULT_TIME_LIMIT
from tidqn.errors import UserError
from tidqn.evaluation.protocol import Protocol
from tidqn.evaluation.results import Conditions, RunRecord
from tidqn.evaluation.sheets import plain_name
from tidqn.files import archive
from tidqn.runs.episodes import PRACTICE, whole_episodes
from tidqn.runs.folder import Run
from tidqn.runs.player import PLAYING_STATE
from tidqn.runs.testing import COLUMNS as TEST_COLUMNS
from tidqn.runs.transfer import steps_behind
from tidqn.settings.stored import ADDED_SETTINGS
from tidqn.teaching.config import Config
from tidqn.teaching.leaving_out import is_masked, parts_to_leave_out, without
from tidqn.teaching.observations import parts_of
from tidqn.teaching.pipeline import Pipeline

CURVE_POINTS = 50

Plays = Literal["network", "chance", "advice"]
"""What chooses a player's actions."""


@dataclass(frozen=True)
class Entrant:
    record: RunRecord
    config: Config
    snapshot: Path
    """A copy of what it takes to play, so that every game meets the same weights while training goes on."""
    game_steps: float
    """A guess at the length of a game."""
    plays: Plays = "network"


def enter(
    name: str | Path,
    snapshot: Path,
    checkpoint: str = "last",
    env: Any = None,
    plugins: Iterable[Any] = (),
    left_out: Collection[str] = (),
    advice: Any = None,
) -> Entrant:
    """It plays without those parts in `left_out` that it has."""
    run = Run.open(name, env, plugins, advice)
    dropped = [part for part in parts_to_leave_out(run.config) if part.casefold() in left_out]
    config = without(run.config, dropped) if dropped else run.config
    state, is_best = run.checkpoints.read(checkpoint, PLAYING_STATE), checkpoint.lower() == "best"
    # Runs that are picked or stopped by their tests had one budget, though their weights have other ages.
    budget = run.checkpoints.read_newest(["steps"])["steps"] if is_best else state["steps"]
    if config.settings.stop_at_score is not None and run.finished:
        budget = config.settings.steps
    Pipeline(config, 1, training=False, restored=True).chain.set_state(state["plugins"])
    write_snapshot(snapshot, config, state)

    rows = run.checkpoints.read_newest(["tests"])["tests"] if config.settings.eval_every else []
    log, tests = _training_log(run, budget), np.reshape(rows, (-1, len(TEST_COLUMNS)))
    label = plain_name(run.config.label) or "unnamed"
    settings = settings_of(run.config) | ({"checkpoint": "best"} if is_best else {})
    if dropped:
        label, settings = f"{label} without {'+'.join(dropped)}", settings | {"without": dropped}
    scores, curves = log.get("score", np.zeros(0)), {"total_steps": tests[:, 0], "test.score": tests[:, 1]}
    record = record_of(config, label, str(name), budget).model_copy(
        update={
            "settings": settings,
            "curves": _curves(log, budget) | _curves(curves, budget),
            "tests": [(int(step), score) for step, score in tests[:, :2].tolist()],
            "training": (len(scores), float(scores.sum()))
            if config.settings.advice and len(scores)
            else None,
        }
    )
    behind = steps_behind(config, run)
    identity = [record.label, record.train_seed, config.settings.env, record.identity]
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True).encode())
    for _, weight in sorted(state["weights"].items()):
        digest.update(weight.tobytes())
    record = record.model_copy(update={"digest": digest.hexdigest()[:16], "base_steps": behind})
    lengths = log.get("steps", np.zeros(0))[-20:]
    return Entrant(record, config, snapshot, float(lengths.mean()) if len(lengths) else 500.0)


def write_snapshot(folder: Path, config: Config, state: Mapping[str, Any]) -> None:
    Run(folder).write_for_play(config, state if config.settings.advice else {**state, "follows": False})


def record_of(config: Config, label: str, source: str, steps: int) -> RunRecord:
    own_limit = None if config.env.time_limit == DEFAULT_TIME_LIMIT else config.env.time_limit
    return RunRecord(
        variant=label,
        label=label,
        train_seed=config.settings.seed,
        source=source,
        steps=steps,
        settings=settings_of(config),
        masked=is_masked(config),
        horizon=config.settings.max_episode_steps or own_limit,
    )


def settings_of(config: Config) -> dict[str, Any]:
    """Every setting by dotted name, with a digest in place of the graph's text."""
    # Left out at these values, so that a run is known for the same one in every release.
    untouched = {key for key, value in ADDED_SETTINGS.items() if getattr(config.settings, key) == value}
    settings = config.settings.model_dump(mode="json", exclude=untouched | {"env_workers"})
    for plugin, values in config.plugin_settings.items():
        settings |= {f"{plugin}.{key}": value for key, value in values.model_dump(mode="json").items()}
    text = config.graph_text
    return settings | {"graph_digest": text and hashlib.sha256(text.encode()).hexdigest()[:8]}


def shared_conditions(
    configs: Sequence[tuple[str, Config]], protocol: Protocol, options: Mapping[str, Any] | None = None
) -> Conditions:
    """The protocol fitted to the runs' one environment. Each config comes with its name.

    `options` take the place of those that the runs were trained with.
    """
    fitted = [(name, _conditions(config, protocol, options or {})) for name, config in configs]
    first, conditions = fitted[0]
    for name, other in fitted:
        if not other.matches(conditions):
            only_limit = other.model_copy(update={"protocol": conditions.protocol}).matches(conditions)
            mend = "Give them one limit with --max-steps." if only_limit else "Evaluate them apart."
            raise UserError(
                f"{first} ({conditions}) and {name} ({other}) differ in their environment, "
                f"so they cannot be compared. {mend}"
            )
    return conditions


def _conditions(config: Config, protocol: Protocol, changes: Mapping[str, Any]) -> Conditions:
    env, settings = config.env, config.settings
    changed = settings.model_copy(update={"env_options": settings.env_options | dict(changes)})
    options = changed.model_dump(mode="json")["env_options"]
    tested = describe(env.id, options, settings.wrappers, env.factory) if changes else env
    if _interface(tested) != _interface(env):
        raise UserError(
            f"With {json.dumps(options)}, {env.id} has other actions or observations than the run knows."
        )
    if env.game is None:
        limit, sticky = settings.max_episode_steps or tested.time_limit, None
    else:
        options.pop("obs_type", None)  # What an agent sees changes nothing in the game.
        limit, sticky = tested.time_limit, protocol.sticky_actions
        if "sticky_actions" not in protocol.model_fields_set:
            sticky = options.get(STICKINESS, sticky)
    fitted = protocol.model_copy(update={"max_steps": protocol.max_steps or limit, "sticky_actions": sticky})
    return Conditions(env=env.id, game=env.game, env_options=options, protocol=fitted)


def _interface(env: Any) -> tuple[Any, ...]:
    return env.action_names, [(path, part.shape) for path, part in parts_of(env.observation_space)]


def _training_log(run: Run, steps: int) -> Mapping[str, np.ndarray]:
    try:
        log = whole_episodes(run.checkpoints.read_newest(["episodes"])["episodes"])
    except archive.DamagedFileError:
        return {}  # An agent can be shipped as its weights alone.
    return {name: column[log["total_steps"] <= steps] for name, column in log.items()}


def _curves(log: Mapping[str, np.ndarray], steps: int) -> dict[str, list[float | None]]:
    if not len(log.get("total_steps", ())):
        return {}
    span = ((log["total_steps"] - 1) * CURVE_POINTS // steps).astype(int)
    with np.errstate(invalid="ignore"):
        # A resumed run has NaN in the episodes from before a column existed.
        means = {
            name: np.bincount(span, np.where(np.isnan(column), 0, column), CURVE_POINTS)
            / np.bincount(span, ~np.isnan(column), CURVE_POINTS)
            for name, column in log.items()
            if name not in ("episode", "total_steps", "steps", "clipped_reward", "shaping", PRACTICE)
        }
    return {
        name: [float(f"{mean:.6g}") if np.isfinite(mean) else None for mean in curve]
        for name, curve in means.items()
    }
