"""What moves in an environment's frames, and which of it the actions move: a first `objects` section."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import networkx as nx
import numpy as np

from tidqn.plugins.objects.reader import Reader, packed, unpacked
from tidqn.plugins.objects.scene import MOST_KINDS, MOST_OBJECTS, PLAYER, Kind, Scene
from tidqn.plugins.objects.tracks import CHANGE, MISSED, VELOCITY

GAP = 3
MOST_COLOURS = 64
"""The commonest ones are looked at."""
FIXED = 0.9
"""What a pixel shows in a larger share of the frames is scenery."""
_SAMPLES, _ALL_COLOURS = 300, 1 << 24
_BACKDROP, _LARGE = 0.3, 0.08
"""Shares of the image beyond which a colour is no thing: in all, and where it comes and goes."""
_BAND_GAP = 12
_MOVING, _STEERED, _TOGETHER, _RARE = 0.04, 0.1, 0.8, 0.05

Colour = tuple[int, int, int]


class Footage(NamedTuple):
    frames: np.ndarray
    actions: np.ndarray
    """Those that led to each frame."""
    first: np.ndarray

    @property
    def sample(self) -> np.ndarray:
        return self.frames[:: -(-len(self.frames) // _SAMPLES)]


@dataclass(frozen=True)
class Thing:
    kind: Kind
    boxes: list[np.ndarray]
    """In each frame: left, top, right and bottom."""
    moves: bool
    """Whether it had moved in enough of its sightings."""
    steered: float
    """The share of the variance of its velocity that the actions explain."""


@dataclass(frozen=True)
class Survey:
    colours: list[Colour]
    """The commonest first."""
    unlisted: int
    """How many more there were."""
    things: list[Thing]
    """The player is first, if there is one."""

    @property
    def has_player(self) -> bool:
        return bool(self.things) and self.things[0].moves and self.things[0].steered >= _STEERED


def survey(footage: Footage) -> Survey:
    codes = _codes(footage.sample)
    colours = [unpacked(code) for code in codes[:MOST_COLOURS].tolist()]
    shares = _shares(footage.sample, codes[:MOST_COLOURS])
    kinds = [kind for bands in map(_bands, colours, shares) for kind in bands]
    parts = _followed(kinds, footage)
    things = _followed([_joined([parts[one].kind for one in group]) for group in _sprites(parts)], footage)
    things = [one for one in things if one.moves or np.mean([len(own) > 0 for own in one.boxes]) > _RARE]
    things.sort(key=lambda thing: (not thing.moves, -thing.steered * (thing.steered >= _STEERED)))
    return Survey(colours, len(codes) - len(colours), things)


def _codes(frames: np.ndarray) -> np.ndarray:
    """Each colour, packed, the commonest first. One frame is read at a time, as all may fill the memory."""
    totals = np.zeros(_ALL_COLOURS, np.int64)
    for frame in frames:
        codes, counts = np.unique(packed(frame), return_counts=True)
        totals[codes] += counts
    codes = np.flatnonzero(totals)
    return codes[np.argsort(-totals[codes], kind="stable")]


def _shares(frames: np.ndarray, codes: np.ndarray) -> Iterator[np.ndarray]:
    """For each of these colours, how often each pixel has it."""
    ranks = np.full(_ALL_COLOURS, len(codes), np.uint8)
    ranks[codes] = np.arange(len(codes))
    ranked = [ranks[packed(frame)] for frame in frames]
    for rank in range(len(codes)):
        yield sum((frame == rank for frame in ranked), np.zeros(frames.shape[1:3], np.uint16)) / len(frames)


def _bands(colour: Colour, share: np.ndarray) -> Iterator[Kind]:
    """The bands of rows in which a colour comes and goes. `share` is how often each pixel has it."""
    fixed = share > FIXED
    if share.mean() > _BACKDROP or (share * ~fixed).mean() > _LARGE:
        return
    changing = (share > 0) & ~fixed & (fixed.mean(axis=1) < 0.25)[:, None]
    rows = np.flatnonzero(changing.any(axis=1))
    for band in np.split(rows, np.flatnonzero(np.diff(rows) > _BAND_GAP + 1) + 1) if len(rows) else ():
        clear = [row for row in range(band[0], band[-1] + 1) if fixed[row].mean() < 0.25]
        used = np.flatnonzero(changing[band].any(axis=0))
        beside = fixed[clear, : used[0]].any() or fixed[clear, used[-1] + 1 :].any()
        yield Kind.model_construct(
            colours=(colour,),
            rows=spans(clear),
            columns=(int(used[0]), int(used[-1]) + 1) if beside else None,
            gap=(GAP, GAP),
        )


def spans(rows: Sequence[int] | np.ndarray) -> tuple[tuple[int, int], ...]:
    """Rising numbers as the ranges of a graph."""
    runs = np.split(np.asarray(rows), np.flatnonzero(np.diff(rows) > 1) + 1)
    return tuple((int(run[0]), int(run[-1]) + 1) for run in runs)


def _followed(kinds: Sequence[Kind], footage: Footage) -> list[Thing]:
    things = []
    for start in range(0, len(kinds), MOST_KINDS):
        some = kinds[start : start + MOST_KINDS]
        named = {PLAYER: some[0], **{f"kind{number}": kind for number, kind in enumerate(some)}}
        reader = Reader(Scene(named, {}, {}, (), {}, {}, None, False, False), 1, *footage.frames.shape[1:3])
        seen: list[list[np.ndarray]] = [[] for _ in some]
        for frame, first in zip(footage.frames, footage.first, strict=True):
            reader.read(frame[None], first[None], np.zeros(1))
            for own, tracks, held in zip(seen, reader.tracks[0, 1:], reader.held[0, 1:], strict=True):
                own.append(tracks[:held][tracks[:held, MISSED] == 0])
        things += [_thing(kind, own, footage.actions) for kind, own in zip(some, seen, strict=True)]
    return [thing for thing in things if 0 < max(map(len, thing.boxes)) < MOST_OBJECTS]


def _thing(kind: Kind, tracks: list[np.ndarray], actions: np.ndarray) -> Thing:
    every = np.concatenate(tracks)
    # Signs, so that one false match of two far boxes does not outweigh many small steps.
    headings = np.array([np.sign(own[:, VELOCITY : VELOCITY + 2].sum(axis=0).round()) for own in tracks])
    moved = headings.any(axis=1)
    headings, taken = headings[moved], actions[moved]
    steered = 0.0
    if len(taken) > 5 * len(np.unique(actions)):
        groups = [headings[taken == one] for one in np.unique(taken)]
        within = sum(own.var(axis=0).sum() * len(own) for own in groups) / (len(taken) - len(groups))
        steered = 1 - (within + 1e-9) / (headings.var(axis=0).sum() + 1e-9)
    moves = bool((every[:, CHANGE] > 0).sum() / max(len(every), 1) >= _MOVING)
    return Thing(kind, [own[:, :VELOCITY].astype(int) for own in tracks], moves, max(steered, 0.0))


def _sprites(parts: Sequence[Thing]) -> list[list[int]]:
    """Groups of the colours that nearly always touch each other."""

    def touching(one: Thing, other: Thing) -> float:
        pairs = list(zip(one.boxes, other.boxes, strict=True))[:: -(-len(one.boxes) // _SAMPLES)]
        gaps = [np.maximum(a[:, None, :2] - b[:, 2:], b[:, :2] - a[:, None, 2:]).max(2) for a, b in pairs]
        return sum((own < GAP).any(axis=1).sum() for own in gaps) / max(sum(map(len, gaps)), 1)

    links = nx.empty_graph(len(parts))
    for (a, one), (b, other) in itertools.combinations(enumerate(parts), 2):
        if touching(one, other) >= _TOGETHER and touching(other, one) >= _TOGETHER:
            links.add_edge(a, b)
    return sorted(sorted(group) for group in nx.connected_components(links))


def _joined(kinds: Sequence[Kind]) -> Kind:
    if len(kinds) == 1:
        return kinds[0]
    edges = [edge for kind in kinds for span in kind.rows or () for edge in span]
    colours = tuple(dict.fromkeys(colour for kind in kinds for colour in kind.colours))
    return Kind.model_construct(colours=colours, rows=((min(edges), max(edges)),), gap=(GAP, GAP))


def draft(found: Survey) -> str:
    """A graph that can be used as it is, if there is a player."""
    lines = []
    if found.unlisted:
        lines.append(f"# {found.unlisted:,} rarer colours were not looked at. Objects need flat colours.")
    if found.has_player:
        steered = found.things[0].steered
        lines.append(f"# The actions move thing 1: they explain {steered:.0%} of its heading.")
    else:
        lines.append(f"# No thing clearly follows the actions. Call one '{PLAYER}', or play more --steps.")
    lines.append("# Rows and columns are those of this play: widen them to wherever a thing can go.")
    owned = {colour for thing in found.things if thing.moves for colour in thing.kind.colours}
    lines += [f"background: {_listed([one for one in found.colours if one not in owned])}", "objects:"]
    for number, thing in enumerate(found.things, 1):
        kind, sizes = thing.kind, np.concatenate(thing.boxes)
        name = PLAYER if number == 1 and found.has_player else f"thing{number}"
        rows = written(kind.rows or ())
        columns = f", columns: {_listed(kind.columns)}" if kind.columns else ""
        width, height = np.median(sizes[:, 2:] - sizes[:, :2], axis=0)
        still = "" if thing.moves else ", stays put"
        note = f"{width:.0f}x{height:.0f}, up to {max(map(len, thing.boxes))}{still}"
        prefix = "" if thing.moves and number <= MOST_KINDS else "# "
        keys = f"colours: {_listed(kind.colours)}, rows: {rows}{columns}, gap: {GAP}"
        lines.append(f"  {prefix}{name}: {{{keys}}}  # {note}")
    lines.append("  # rest: {colours: other}  # All that you delete above, such as sprites of many colours.")
    return "\n".join([*lines, "tasks:", "  play: {seek: [], avoid: []}"])


def written(ranges: Sequence[tuple[int, int]]) -> str:
    return _listed(ranges[0] if len(ranges) == 1 else ranges)


def _listed(values: object) -> str:
    return str(np.array(values).tolist())
