"""A run's checkpoints: `state-<steps>.npz`, the pieces of replay that each one lists, and `best.npz`.

A checkpoint writes only the rows of replay that are new, and then its state file. Each file appears whole or
not at all, so a state file that exists has all that it lists.
"""

import re
import warnings
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tidqn.dqn.replay import Replay
from tidqn.errors import UserError
from tidqn.files import PARTIAL_SUFFIX, archive
from tidqn.files.archive import DamagedFileError

KEPT = 2
_REPLAY_DROPPED = "replay-dropped"


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.best = folder / "best.npz"
        self._pieces: list[list[int]] = []
        """The first row and the row past the last, of each piece that the newest checkpoint lists."""

    def states(self) -> dict[int, Path]:
        """By step, oldest first."""
        matches = (re.fullmatch(r"state-(\d+)\.npz", path.name) for path in self.folder.glob("state-*.npz"))
        return dict(sorted((int(match[1]), self.folder / match[0]) for match in matches if match))

    def read_newest(self, keys: Collection[str]) -> dict[str, Any]:
        """From the newest checkpoint that has these whole."""
        faults: list[DamagedFileError] = []
        for step, path in reversed(self.states().items()):
            try:
                state = archive.load(path, keys)
            except DamagedFileError as error:
                faults.append(error)
                continue
            if faults:
                warnings.warn(f"{faults[0]} Using the checkpoint before it, at step {step:,}.", stacklevel=1)
            return state
        raise faults[0] if faults else DamagedFileError(f"{self.folder.parent} has no checkpoint.")

    def read(self, which: str, keys: Collection[str]) -> dict[str, Any]:
        """`which` is `last`, or `best` in the tests during training."""
        if which.lower() not in ("last", "best"):
            raise UserError(f"Unknown checkpoint '{which}'. Choose from: best, last.")
        if which.lower() == "last":
            return self.read_newest(keys)
        if not self.best.exists():
            raise UserError(
                f"{self.folder.parent} has no best checkpoint. A run keeps one under --set eval_every=N."
            )
        return archive.load(self.best, keys)

    def save(self, steps: int, state: Mapping[str, Any], replay: Replay) -> None:
        self.folder.mkdir(exist_ok=True)
        needed_before = list(self._pieces)
        oldest = max(0, replay.rows - replay.length)
        pieces = [piece for piece in self._pieces if piece[1] > oldest]
        start = pieces[-1][1] if pieces else oldest
        if start < replay.rows:
            pieces.append([start, replay.rows])
            archive.save(self._piece(start, replay.rows), replay.export(start, replay.rows))
        archive.save(self.folder / f"state-{steps:010d}.npz", {**state, "steps": steps, "replay": pieces})
        self._pieces = pieces
        (self.folder / _REPLAY_DROPPED).unlink(missing_ok=True)
        states = list(self.states().items())
        # Later states are damaged ones, which a resume passed over.
        earlier = [path for step, path in states if step <= steps]
        stale = {path for _, path in states} - set(earlier[-KEPT:])
        stale |= set(self.folder.glob("replay-*.npz")) - {
            self._piece(*piece) for piece in needed_before + pieces
        }
        for path in stale | set(self.folder.glob(f".*{PARTIAL_SUFFIX}")):
            path.unlink()

    def restore(
        self, new_replay: Callable[[], Replay], say: Callable[[str], None]
    ) -> tuple[dict[str, Any], Replay]:
        """The newest checkpoint that is whole. Failing that, the newest with what is left of its replay."""
        faults: list[str] = []
        patched = None
        for path in reversed(self.states().values()):
            try:
                state = archive.load(path)
            except DamagedFileError as error:
                faults.append(str(error))
                continue
            replay, fault = self._read_replay(state, new_replay)
            if fault is None:
                if faults:
                    say(f"{faults[0]} Going on from the checkpoint before it, at step {state['steps']:,}.")
                if (self.folder / _REPLAY_DROPPED).exists():
                    say("This run's replay was dropped, so it warms up again.")
                return state, replay
            faults.append(fault)
            patched = patched or state
            del replay  # Two might not fit in memory.
        if patched is None:
            cause = faults[0] if faults else f"{self.folder} holds none."
            raise DamagedFileError(f"The run has no whole checkpoint. {cause} Restore the run from a copy.")
        replay, _ = self._read_replay(patched, new_replay)
        rest = f"the {len(replay):,} steps of replay that are left" if len(replay) else "a new warm-up"
        say(f"{' '.join(dict.fromkeys(faults))} Going on from step {patched['steps']:,}, with {rest}.")
        return patched, replay

    def _read_replay(
        self, state: Mapping[str, Any], new_replay: Callable[[], Replay]
    ) -> tuple[Replay, str | None]:
        """The pieces after the last one that cannot be used, and what is wrong with that."""
        replay, fault, self._pieces = new_replay(), None, []
        for piece in [] if (self.folder / _REPLAY_DROPPED).exists() else state["replay"]:
            try:
                tables = archive.load(self._piece(*piece))
                if not all(np.isfinite(table).all() for table in tables.values() if table.dtype.kind == "f"):
                    raise DamagedFileError(f"{self._piece(*piece)} holds values that are not finite.")
            except DamagedFileError as error:
                replay, fault, self._pieces = new_replay(), str(error), []
                continue
            replay.restore(piece[0], tables)
            self._pieces.append(piece)
        return replay, fault

    def drop_replay(self) -> None:
        """Free most of a finished run's disk. It can still be played, and resumed with a new warm-up."""
        (self.folder / _REPLAY_DROPPED).touch()
        for path in [*self.folder.glob("replay-*.npz"), *list(self.states().values())[:-1]]:
            path.unlink()

    def _piece(self, start: int, stop: int) -> Path:
        return self.folder / f"replay-{int(start):09d}-{int(stop):09d}.npz"
