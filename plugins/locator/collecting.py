"""Making a data set from play or from videos, and making its frames again from its recorded actions."""

import itertools
import shutil
import string
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tidqn import UserError
from tidqn.plugins.locator import dataset, games
from tidqn.plugins.locator.dataset import Row
from tidqn.plugins.locator.frames import video_frames
from tidqn.plugins.locator.labels import positions_from_ram, submarine_is_drawn
from tidqn.plugins.seaquest import ram

LONGEST_GAME = 1000
"""In steps. Many short games differ more than a few long ones."""
SHORTEST_GAME = 150
"""A small data set cuts games short, to reach every level. The first diver comes after some 60 steps."""
_LETTERS = string.ascii_uppercase[: games.ACTIONS]

Advance = Callable[[], object]


def collect(
    out: Path,
    sources: Sequence[str] = ("random", "scripted"),
    frames: int = 10_000,
    rate: float = 3.0,
    levels: Sequence[int] = range(7),
    seed: int = 0,
    advance: Advance = lambda: None,
) -> list[Row]:
    """Write up to `frames` frames, `rate` for each second of play.

    A source is `random`, `scripted`, a run, or a video file. Players take turns at each of the starting
    `levels`, and the emulator labels their frames. A video's frames come first, and have no labels.
    """
    if not 0.1 <= rate <= 1000:
        raise UserError(f"--rate is in frames a second, from 0.1 to 1000, not {rate}.")
    videos = [Path(source) for source in sources if source not in games.BUILT_IN and Path(source).is_file()]
    with dataset.new_folder(out) as folder:
        players = [(name, games.load_player(name)) for name in sources if Path(name) not in videos]
        recipes: list[dict[str, Any]] = []
        every = max(1, round(games.STEPS_PER_SECOND / rate))
        share = frames * every // (len(levels) * max(1, len(players)))
        steps = min(max(share, SHORTEST_GAME, every), LONGEST_GAME)
        found = itertools.chain(_watch(videos, rate), _play(players, levels, steps, every, seed, recipes))
        rows = []
        for row, frame in itertools.islice(found, frames):
            dataset.write_frame(folder, row.file_name, frame)
            rows.append(row)
            advance()
        dataset.write_rows(folder, rows)
        dataset.write_manifest(folder, recipes)
    return rows


def replay(source: Path, out: Path, advance: Advance = lambda: None) -> list[Row]:
    """Copy a data set's labels, corrections included, and play its games again for their frames."""
    rows, recipes = dataset.read_rows(source), dataset.read_manifest(source).get("games")
    wanted = {row.file_name for row in rows}
    emulator = games.Emulator()
    with dataset.new_folder(out) as folder:
        for number, (level, actions, checksum) in enumerate(_recipes(source, recipes)):
            played = emulator.play(level, _repeat(iter(actions)))
            seen = 0
            for step, (_, view) in enumerate(itertools.islice(played, len(actions))):
                seen = zlib.crc32(view.memory.tobytes(), seen)
                if (file_name := _file_name(number, step)) in wanted:
                    dataset.write_frame(folder, file_name, view.frame)
                    wanted.remove(file_name)
                    advance()
            if seen != checksum:
                raise UserError(
                    f"Game {number} of {source} played out differently, so its labels would not fit. Its "
                    "record was edited, or this version of ale-py differs. Collect a new data set."
                )
        if wanted:
            raise UserError(f"{min(wanted)} of {source} is from no recorded game, so it cannot be replayed.")
        for name in (dataset.TABLE, dataset.MANIFEST):
            shutil.copyfile(source / name, folder / name)
    return rows


def _recipes(source: Path, recipes: Any) -> list[tuple[int, list[int], int]]:
    try:
        return [
            (range(256).index(game["level"]), [_LETTERS.index(a) for a in game["actions"]], game["crc32"])
            for game in recipes
        ]
    except (ValueError, TypeError, KeyError):
        raise UserError(f"The games in {source / dataset.MANIFEST} are damaged.") from None


def _repeat(actions: Iterator[int]) -> games.Policy:
    return lambda view: next(actions)


def _file_name(game: int, step: int) -> str:
    return f"frames/{game:03}/{step:03}.png"


def _watch(videos: Sequence[Path], rate: float) -> Iterator[tuple[Row, np.ndarray]]:
    for number, video in enumerate(videos):
        for index, frame in enumerate(video_frames(video, rate)):
            yield Row(f"frames/video-{number}/{index:05}.png", f"video:{number}:{video.stem}"), frame


def _play(
    players: Sequence[tuple[str, games.Player]],
    levels: Sequence[int],
    steps: int,
    every: int,
    seed: int,
    recipes: list[dict[str, Any]],
) -> Iterator[tuple[Row, np.ndarray]]:
    """Labelled frames without end. Each game's recipe is up to date whenever a frame is yielded."""
    emulator = games.Emulator()
    for number in itertools.count() if players else ():
        lap, place = divmod(number, len(levels))
        level, (name, player) = levels[place], players[(lap + place) % len(players)]
        rng = np.random.default_rng([seed, number])
        phase = rng.integers(every)
        recipe: dict[str, Any] = {"player": Path(name).name, "level": level, "actions": "", "crc32": 0}
        recipes.append(recipe)
        played = itertools.islice(emulator.play(level, player(rng)), steps)
        for step, (action, view) in enumerate(played):
            recipe["actions"] += _LETTERS[action]
            recipe["crc32"] = zlib.crc32(view.memory.tobytes(), recipe["crc32"])
            if step % every == phase and submarine_is_drawn(view.memory):
                yield _labelled(_file_name(number, step), f"s{seed}g{number}", view.memory), view.frame


def _labelled(file_name: str, game: str, memory: np.ndarray) -> Row:
    found = positions_from_ram(memory)
    labels, positions = tuple(found.labels().tolist()), tuple(np.concatenate(found).tolist())
    return Row(file_name, game, labels, int(found.nearest()), "emulator", str(memory[ram.RESCUES]), positions)
