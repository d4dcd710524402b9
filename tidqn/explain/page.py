"""The page: one HTML file with its data, frames, style and script inside."""

import base64
import json
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from tidqn.explain.audit import Audit, Deviation, deaths, leading_tasks, runs_of
from tidqn.explain.checking import action_table
from tidqn.explain.frames import SHEET_FRAMES
from tidqn.explain.recording import Recording
from tidqn.graph.drawing import to_svg
from tidqn.runs.player import TEST_EPSILON, Actor
from tidqn.teaching.hooks import StateMaps

SIGNATURE = "tidqn explain"
BYTES_PER_STEP = 2400
SMALLEST_BUDGET = 10_000 * BYTES_PER_STEP
MOST_FACTS = 200
MOST_LISTED = 10_000
"""Deviations on the page, shared among their groups. `audit.json` has them all."""

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("tidqn.explain"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_page(
    recording: Recording,
    audit: Audit,
    maps: Sequence[StateMaps],
    moments: np.ndarray,
    actor: Actor,
    about: Mapping[str, Any],
) -> str:
    """`moments` holds the moment of each step that `maps` can name."""
    graph, film, steps = recording.trace.graph, recording.film, sum(audit.steps)
    groups: dict[tuple[str, str], list[Deviation]] = {}
    for deviation in audit.deviations:
        if deviation.kind != "farming":
            groups.setdefault((deviation.kind, deviation.node), []).append(deviation)
    data = _data(recording, audit) | {
        "heads": actor.pipeline.design.heads,
        "maps": [
            {"moments": moments[one.steps].tolist(), "points": [_rounded(p) for p in one.points.values()]}
            for one in maps
        ],
    }
    values = {
        **about,
        "signature": SIGNATURE,
        "config": actor.pipeline.config,
        "trained_steps": actor.trained_steps,
        "epsilon": TEST_EPSILON,
        "audit": audit,
        "steps": steps,
        "groups": groups,
        "most_listed": max(MOST_LISTED // max(len(groups), 1), 1),
        "maps": maps,
        "drawing": Markup(to_svg(graph)) if graph.tasks else None,
        "dropped": graph.dropped,
        "data": _as_text(zlib.compress(json.dumps(data, separators=(",", ":"), allow_nan=False).encode())),
        "film": film,
        "sheet_frames": SHEET_FRAMES,
        "no_film": recording.no_film,
    }
    template = _TEMPLATES.get_template("page.html")
    # The frames get the room that the rest leaves. Base 64 writes three bytes as four.
    room = max(SMALLEST_BUDGET, steps * BYTES_PER_STEP) - len(template.render(values, sheets=[]).encode())
    film.fit(room * 3 // 4)
    return template.render(values, sheets=[_as_text(sheet) for sheet in film.sheets])


def _data(recording: Recording, audit: Audit) -> dict[str, Any]:
    """Names go in lists, never as keys, which JavaScript would reorder or take for its own."""
    trace, graph, state = recording.trace, recording.trace.graph, recording.trace.state
    numbers = {key: number for number, key in enumerate(graph.dag)}
    starts = [game.start for game in trace.games]
    facts = {name: state.values[name] for name in (*recording.extracted, *graph.facts)} | dict(
        recording.observed
    )
    rewards = [("environment", trace.learnt_reward), *trace.shaping.items()]

    def spans(flags: np.ndarray) -> list[tuple[int, int]]:
        return list(runs_of(flags, trace.first))

    def nodes(names: Any, flags: np.ndarray) -> list[dict[str, Any]]:
        return [
            {"name": name, "node": numbers[name], "spans": spans(column)}
            for name, column in zip(names, flags.T, strict=True)
        ]

    tasks = nodes(graph.tasks, state.eligible)
    for task, completed in zip(tasks, state.completed.T, strict=True):
        task["done"] = np.flatnonzero(completed).tolist()
    return {
        "games": [[game.start, game.stop - 1] for game in trace.games],
        "actions": graph.action_names,
        "action": trace.action.tolist(),
        "q": _rounded(recording.q_values),
        "masked": _columns_of(~recording.mask),
        "forbidden": _columns_of(
            state.forbidding @ action_table(graph.forbid_rules, len(graph.action_names))
        ),
        "head": recording.head.tolist(),
        "leading": leading_tasks(graph, state.eligible).tolist(),
        "tasks": tasks,
        "conditions": nodes(graph.conditions, state.conditions),
        "constraints": nodes(graph.constraints, state.broken),
        "facts": [[name, _rounded(values)] for name, values in list(facts.items())[:MOST_FACTS]],
        "reward": _rounded(trace.reward, 9),
        "rewards": [[name, _rounded(values, 6)] for name, values in rewards],
        "deaths": np.flatnonzero(deaths(trace)).tolist(),
        "deviations": [[starts[one.game - 1] + one.step, one.kind, one.text] for one in audit.deviations],
        "boxes": [list(boxes.items()) for boxes in recording.boxes],
    }


def _columns_of(flags: np.ndarray) -> list[list[int]]:
    return [np.flatnonzero(row).tolist() for row in flags]


def _rounded(values: np.ndarray, digits: int = 5) -> list[Any]:
    """To significant digits, which keeps the page small. JSON has no NaN, so that is null."""
    if values.ndim > 1:
        return [_rounded(row, digits) for row in values]
    finite = np.isfinite(values).tolist()
    return [
        float(f"{value:.{digits}g}") if ok else None
        for value, ok in zip(values.tolist(), finite, strict=True)
    ]


def _as_text(content: bytes) -> str:
    return base64.b64encode(content).decode()
