"""A run's checkpoints: `state-<steps>.npz`, and the pieces of replay that each one lists.

A checkpoint writes only the rows of replay that are new, and then its state file. Each file appears whole or
not at all, so a state file that exists has all that it lists.
"""

import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from tidqn.dqn.replay import Replay
from tidqn.files import PARTIAL_SUFFIX, archive
from tidqn.files.archive import DamagedFileError

KEPT = 2
_REPLAY_DROPPED = "replay-dropped"


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._pieces: list[list[int]] = []
        """The first row and the row past the last, of each piece that the newest checkpoint lists."""

    def states(self) -> dict[int, Path]:
        """By step, oldest first."""
        matches = (re.fullmatch(r"state-(\d+)\.npz", path.name) for path in self.folder.glob("state-*.npz"))
        return dict(sorted((int(match[1]), self.folder / match[0]) for match in matches if match))

    def read_newest(self, keys: Collection[str]) -> dict[str, Any]:
        states = self.states()
        if not states:
            raise DamagedFileError(f"{self.folder.parent} has no checkpoint.")
        return archive.load(states[max(states)], keys)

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
        """The newest checkpoint that is whole."""
        faults = []
        for path in reversed(self.states().values()):
            try:
                state, replay = archive.load(path), new_replay()
                dropped = (self.folder / _REPLAY_DROPPED).exists()
                self._pieces = [] if dropped else state["replay"]
                for start, stop in self._pieces:
                    replay.restore(start, archive.load(self._piece(start, stop)))
            except DamagedFileError as error:
                faults.append(str(error))
                continue
            if faults:
                say(f"{faults[0]} Going on from the checkpoint before it, at step {state['steps']:,}.")
            if dropped:
                say("This run's replay was dropped, so it warms up again.")
            return state, replay
        cause = faults[0] if faults else f"{self.folder} holds none."
        raise DamagedFileError(f"The run has no whole checkpoint. {cause} Restore the run from a copy.")

    def drop_replay(self) -> None:
        """Free most of a finished run's disk. It can still be played, and resumed with a new warm-up."""
        (self.folder / _REPLAY_DROPPED).touch()
        for path in [*self.folder.glob("replay-*.npz"), *list(self.states().values())[:-1]]:
            path.unlink()

    def _piece(self, start: int, stop: int) -> Path:
        return self.folder / f"replay-{int(start):09d}-{int(stop):09d}.npz"
