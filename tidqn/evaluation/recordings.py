"""The actions of evaluated games, which with their seeds are enough to play them again."""

import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from tidqn.files import archive
from tidqn.files.archive import DamagedFileError

FOLDER = "actions"
_ACTION = np.dtype("<u4")


def pack_actions(actions: np.ndarray) -> bytes:
    return zlib.compress(actions.astype(_ACTION).tobytes())


def recording_file(evaluation: Path, digest: str) -> Path:
    return evaluation / FOLDER / f"{digest}.npz"


def save_recordings(path: Path, games: Mapping[tuple[int, int], bytes]) -> None:
    """One run's packed actions, by test seed and episode."""
    path.parent.mkdir(exist_ok=True)
    content = {
        "games": np.array(list(games)),
        "bounds": np.cumsum([0, *map(len, games.values())]),
        "actions": np.frombuffer(b"".join(games.values()), np.uint8),
    }
    archive.save(path, content)


def load_actions(path: Path, test_seed: int, episode: int, steps: int) -> np.ndarray:
    stored = archive.load(path, ["games", "bounds", "actions"])
    try:
        index = stored["games"].tolist().index([test_seed, episode])
        packed = stored["actions"][stored["bounds"][index] : stored["bounds"][index + 1]]
        return np.frombuffer(zlib.decompressobj().decompress(packed, (steps + 1) * _ACTION.itemsize), _ACTION)
    except (AttributeError, IndexError, TypeError, ValueError, zlib.error):
        raise DamagedFileError(f"{path} is damaged: it lacks this game's actions.") from None
