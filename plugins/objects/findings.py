"""What the audit says of objects: one that is lost or never seen, and one that is sought in vain."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from tidqn import Finding
from tidqn.plugins.objects.checking import OFTEN_LOST, between_deaths
from tidqn.plugins.objects.scene import PLAYER, Scene

FEWEST_STEPS = 300
NEAR = 4
"""Pixels within which a steering rule leaves the agent free."""
_AWAY = {"dx": ("LEFT", "RIGHT"), "dy": ("UP", "DOWN")}
"""The moves away from a thing whose offset is above 0, and below it."""


def lost(scene: Scene, graph: Any, values: Mapping[str, np.ndarray]) -> Iterator[Finding]:
    for kind in scene.kinds if len(values[f"{PLAYER}.count"]) >= FEWEST_STEPS else ():
        missing, where = values[f"{kind}.count"] == 0, graph.entries["objects"].where(kind)
        if missing.all():
            text = f"The object '{kind}' was found in none of {len(missing):,} frames."
            remedy = (
                f"Check the `colours`, `rows` and size of '{kind}', unless it only comes later in a game."
            )
            yield Finding("lost_object", text, remedy, _user(scene, graph, kind), where)
        elif kind == PLAYER and missing[alive := between_deaths(values)].sum() > OFTEN_LOST * alive.sum():
            text = (
                f"The player was lost in {missing[alive].sum():,} of {alive.sum():,} frames between deaths."
            )
            remedy = "Widen the player's `colours`, `rows` or size to cover that frame, or give it `flicker`."
            yield Finding("lost_object", text, remedy, None, where, int((missing & alive).argmax()))


def _user(scene: Scene, graph: Any, kind: str) -> str | None:
    """The first task that seeks it, avoids it, or reads it in its needs or its `done`."""
    for name, task in graph.tasks.items():
        tests = [task.done, *(graph.definitions.get(need.name) for need in task.needs)]
        read = {fact.partition(".")[0] for test in tests if test is not None for fact in test.names}
        if kind in {*scene.seek.get(name, ()), *scene.avoid.get(name, ()), *read}:
            return name
    return None


def sought(
    scene: Scene, graph: Any, values: Mapping[str, np.ndarray], stalled: np.ndarray
) -> Iterator[Finding]:
    """Stalls with the goal in sight, which the potential of `seek` was too weak to end."""
    for (name, task), flags in zip(graph.tasks.items(), stalled.T, strict=True):
        kinds = scene.seek.get(name, ()) if flags.any() else ()
        kind = max(kinds, key=lambda one: (values[f"{one}.count"][flags] > 0).sum(), default=None)
        if kind is None or (shown := flags & (values[f"{kind}.count"] > 0)).sum() < flags.sum() / 2:
            continue
        distance = values[f"{kind}.distance"]
        stalls = (flags & np.diff(flags, prepend=False)).cumsum()[shown]
        before, during = distance[shown][np.diff(stalls, prepend=0) > 0].mean(), distance[shown].mean()
        text = (
            f"The agent stalled in task '{name}' for {flags.sum():,} of {len(flags):,} frames, with the "
            f"'{kind}' that it seeks in sight in {shown.sum():,}. That was on average {before:.0f} pixels "
            f"away when first seen in a stall, and {during:.0f} over all of them."
        )
        farthest = int(np.where(shown, distance, -1).argmax())
        label = "moving_away" if during > before else "stall"
        yield Finding(label, text, _steering(graph, task, kind), name, task.entries["seek"].where(), farthest)


def _steering(graph: Any, task: Any, kind: str) -> str:
    rules = [
        f"{{when: {kind}.{offset} {test}, actions: ['*{move}*']}}"
        for offset, moves in _AWAY.items()
        for test, move in zip((f"> {NEAR}", f"< -{NEAR}"), moves, strict=True)
        if any(move in name.upper() for name in graph.action_names)
    ]
    steer = f"Add `forbid: [{', '.join(rules)}]`" if rules else "Add `forbid` rules against moving away"
    pay = "" if task.reward else f", and a `reward` for {'it' if task.done else f'`done: {kind}.gap <= 0`'}"
    return f"{steer} to '{task.name}'{pay}."
