"""The pictures of `tidqn objects`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps, patheffects
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from tidqn.plugins.objects.survey import Footage, Survey

FRAMES = 6
_ACROSS = 8
_OUTLINE = [patheffects.withStroke(linewidth=2.5, foreground="black")]


def draw_survey(found: Survey, footage: Footage) -> Figure:
    """A busy frame with the things numbered, each thing enlarged, and each colour."""
    rows = -(-len(found.things) // _ACROSS) + -(-len(found.colours) // _ACROSS)
    figure = Figure(figsize=(16, max(7.5, 1.35 * rows)), layout="constrained")
    whole, details = np.ravel(np.array(figure.subfigures(1, 2, width_ratios=[2, 3])))
    busiest = int(np.argmax(sum(np.array([len(own) > 0 for own in one.boxes], int) for one in found.things)))
    axes = whole.subplots()
    _show(axes, footage.frames[busiest])
    axes.set(title=f"Step {busiest}", xlabel="column", ylabel="row")
    cells = details.subplots(rows, _ACROSS, squeeze=False).ravel()
    for cell in cells:
        cell.axis("off")
    for number, (thing, cell) in enumerate(zip(found.things, cells, strict=False), 1):
        for box in thing.boxes[busiest]:
            _outline(axes, [*box[:2], *(box[2:] - box[:2])], "white")
            axes.text(box[2], box[1], str(number), color="white", path_effects=_OUTLINE)
        sightings = [(step, box) for step, own in enumerate(thing.boxes) for box in own]
        sightings.sort(key=lambda one: (one[1][2:] - one[1][:2]).prod())
        step, (left, top, right, bottom) = sightings[len(sightings) // 2]
        _show(cell, footage.frames[step])
        _outline(cell, [left, top, right - left, bottom - top], "white")
        cell.set(xlim=(left - 4, right + 4), ylim=(bottom + 4, top - 4))
        role = ": player" if number == 1 and found.has_player else "" if thing.moves else ": stays put"
        cell.set_title(f"thing {number}{role}", size="small")
    swatches = cells[len(found.things) + -len(found.things) % _ACROSS :]
    for number, (colour, cell) in enumerate(zip(found.colours, swatches, strict=False), 1):
        cell.add_patch(Rectangle((0.1, 0.3), 0.8, 0.7, facecolor=np.divide(colour, 255), edgecolor="grey"))
        cell.set_title(f"colour {number}\n{list(colour)}", size="small")
    return figure


def draw_findings(frames: Mapping[int, np.ndarray], boxes: Sequence[Mapping[str, Any]]) -> Figure:
    """Frames by step, with what a file finds in each."""
    figure = Figure(figsize=(13, 10), layout="constrained")
    inks = {name: colormaps["tab20"](2 * n % 20 + n // 10 % 2) for n, name in enumerate(boxes[0])}
    cells = figure.subplots(2, FRAMES // 2).ravel()
    for cell in cells[len(frames) :]:
        cell.axis("off")
    for cell, (step, frame), found in zip(cells, frames.items(), boxes, strict=False):
        _show(cell, frame)
        cell.set_title(f"Step {step}")
        for name, own in found.items():
            for box in own:
                _outline(cell, box, inks[name])
    handles = [Patch(facecolor=ink) for ink in inks.values()]
    figure.legend(handles, list(inks), loc="outside upper center", ncols=_ACROSS, frameon=False)
    return figure


def _show(axes: Any, frame: np.ndarray) -> None:
    axes.imshow(frame, interpolation="nearest", extent=(0, frame.shape[1], frame.shape[0], 0))


def _outline(axes: Any, box: Sequence[float], ink: Any) -> None:
    left, top, width, height = box
    axes.add_patch(Rectangle((left, top), width, height, fill=False, edgecolor=ink, path_effects=_OUTLINE))
