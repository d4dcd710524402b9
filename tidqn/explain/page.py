"""The page: one HTML file with its data, frames, style and script inside."""

import base64
import json
import math
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from tidqn.explain.audit import Audit, Deviation, deaths, leading_tasks, runs_of
from tidqn.explain.masks import Ban, forbidden_by
from tidqn.explain.payments import Payer, finest_payers
from tidqn.explain.recording import Recording, Trace
from tidqn.explain.sketch import sketch
from tidqn.graph.drawing import to_svg
from tidqn.runs.player import TEST_EPSILON, Actor
from tidqn.teaching.hooks import StateMaps

SIGNATURE = "tidqn explain"
BYTES_PER_STEP = 2400
SMALLEST_BUDGET = 10_000 * BYTES_PER_STEP
SHEET_TAG_BYTES = 130
MOST_FACTS = 200
SUMMED_DIGITS = 13
"""For rewards, whose totals would show the rounding of their terms."""
MOST_LISTED = 10_000
"""Deviations on the page, shared among their groups. `audit.json` has them all."""
_PAID_FOR = {
    "events": "{} done",
    "progress": "{} progress",
    "prefer": "{} prefer rules",
    "constraints": "{} broken",
}

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("tidqn.explain"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
# A backquote inside a word is the user's own, and marks no code.
_TEMPLATES.filters["around_code"] = re.compile(r"(?<![^\s(])`(.+?)`(?![^\s.,:)])").split


def render_page(
    recording: Recording,
    audit: Audit,
    maps: Sequence[StateMaps],
    moments: np.ndarray,
    actor: Actor,
    about: Mapping[str, Any],
) -> str:
    """`moments` holds the moment of each step that `maps` can name."""
    graph, film, steps = recording.trace.graph, recording.camera.film, sum(audit.steps)
    groups: dict[tuple[str, str], list[Deviation]] = {}
    for deviation in audit.deviations:
        if deviation.kind != "farming":
            groups.setdefault((deviation.kind, deviation.node), []).append(deviation)
    data = _data(recording, audit) | {
        "heads": actor.pipeline.design.heads,
        "byProduct": actor.pipeline.design.mask_by_product,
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
        "hints": sorted(actor.pipeline.design.hints)
        * (actor.pipeline.config.settings.fade_hints is not None),
        "steps": steps,
        "groups": groups,
        "most_listed": max(MOST_LISTED // max(len(groups), 1), 1),
        "maps": maps,
        "tables": actor.pipeline.chain.call("explain_tables"),
        "drawing": Markup(to_svg(graph)) if graph.tasks or graph.advice else None,
        "sketch": sketch(recording),
        "dropped": graph.dropped,
        "data": _as_text(zlib.compress(json.dumps(data, separators=(",", ":"), allow_nan=False).encode())),
        "film": film,
        "blind": recording.camera.blind,
        "own_graph": recording.own is recording.trace,
        "own_text": recording.own.text,
        "audited_text": None if recording.own is recording.trace else recording.trace.text,
        "was_shaped": bool(recording.trace.shaping),
        "has_heads": bool(actor.pipeline.design.heads),
        "facts_left_out": max(len(_facts(recording)) - MOST_FACTS, 0),
    }
    template = _TEMPLATES.get_template("page.html")
    # The frames get the room that the rest leaves. Base 64 writes three bytes as four.
    room = max(SMALLEST_BUDGET, steps * BYTES_PER_STEP) - len(template.render(values, sheets=[]).encode())
    film.fit((room - len(film.sheets) * SHEET_TAG_BYTES) * 3 // 4)
    return template.render(values, sheets=[(sheet, _as_text(sheet.webp)) for sheet in film.sheets])


def _data(recording: Recording, audit: Audit) -> dict[str, Any]:
    """Names go in lists, never as keys, which JavaScript would reorder or take for its own."""
    trace, graph, state = recording.trace, recording.trace.graph, recording.trace.state
    numbers = {key: number for number, key in enumerate(graph.dag)}
    starts = [game.start for game in trace.games]
    paying = [Payer("environment", trace.learnt_reward), *finest_payers(recording)]
    distinct: dict[tuple[Ban, ...], int] = {}
    bans_at = [distinct.setdefault(bans, len(distinct)) for bans in _bans(recording)]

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
        "explored": np.flatnonzero(trace.explored).tolist(),
        "advice": [] if trace.advice is None else trace.advice.tolist(),
        "departures": np.flatnonzero(trace.departs).tolist(),
        "bans": [[vars(ban) for ban in some] for some in distinct],
        "bansAt": bans_at,
        "head": recording.head.tolist(),
        "leading": leading_tasks(graph, state.eligible).tolist(),
        "tasks": tasks,
        "conditions": nodes(graph.conditions, state.conditions),
        "constraints": nodes(graph.constraints, state.broken),
        "facts": [[name, _rounded(values)] for name, values in list(_facts(recording).items())[:MOST_FACTS]],
        "reward": _rounded(trace.reward, SUMMED_DIGITS),
        "payers": [_payer(payer, recording.own, drawn=recording.own is trace) for payer in paying],
        "endings": audit.endings,
        "gaps": list(recording.camera.film.gaps.items()),
        "deaths": np.flatnonzero(deaths(trace)).tolist(),
        "deviations": [[starts[one.game - 1] + one.step, one.kind, one.text] for one in audit.deviations],
        "boxes": [list(boxes.items()) for boxes in recording.camera.boxes],
        "marks": [list(marks.items()) for marks in recording.camera.marks],
    }


def _facts(recording: Recording) -> dict[str, np.ndarray]:
    trace = recording.trace
    read = {name: trace.state.values[name] for name in (*recording.extracted, *trace.graph.facts)}
    return read | dict(recording.observed)


def _bans(recording: Recording) -> Iterator[tuple[Ban, ...]]:
    """At each moment, the run's masks, and then what the audited graph's rules forbid beyond them."""
    graph, state = recording.trace.graph, recording.trace.state
    for bans, applying, computed in zip(recording.bans, state.forbidding, state.computed, strict=True):
        told = {(ban.rule, action) for ban in bans for action in ban.actions}
        for place, (task, _) in compress(enumerate(graph.forbid_rules), applying):
            ban = forbidden_by(task, graph.forbids.rule_at(place, computed))
            if actions := tuple(action for action in ban.actions if (ban.rule, action) not in told):
                bans += (replace(ban, actions=actions),)
        yield bans


def _payer(payer: Payer, trace: Trace, drawn: bool) -> dict[str, Any]:
    """`drawn`: the graph that paid is the one that the page draws."""
    moments, name, for_done = np.flatnonzero(payer.amounts), payer.source, False
    if payer.node is not None:
        name = _PAID_FOR[payer.source].format(payer.node) if payer.kind == name else f"{payer.node} ({name})"
    if drawn and payer.node is not None and payer.kind in ("events", None):
        column = list(trace.graph.tasks).index(payer.node)
        advanced = np.diff(trace.state.stage[:, column], prepend=0) > 0
        for_done = (trace.state.completed[:, column] | advanced)[moments].all()
    return {
        "name": name,
        "source": payer.source,
        "task": payer.node if for_done else None,
        "moments": moments.tolist(),
        "amounts": _rounded(payer.amounts[moments], SUMMED_DIGITS),
    }


def _rounded(values: np.ndarray, digits: int = 5) -> list[Any]:
    """To significant digits or whole units, which keeps the page small. JSON has no NaN, so that is null."""
    if values.ndim > 1:
        return [_rounded(row, digits) for row in values]
    return [
        float(round(value) if abs(value) >= 10**digits else f"{value:.{digits}g}")
        if math.isfinite(value)
        else None
        for value in values.tolist()
    ]


def _as_text(content: bytes) -> str:
    return base64.b64encode(content).decode()
