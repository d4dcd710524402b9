"""The finished games of one player, kept on disk as they end, so that a stopped evaluation can go on."""

import base64
import contextlib
import hashlib
import inspect
import json
import sys
import uuid
import zipfile
from dataclasses import asdict
from pathlib import Path

from tidqn.evaluation.entrants import Entrant
from tidqn.evaluation.games import Outcome
from tidqn.evaluation.results import Conditions
from tidqn.runs.folder import Run
from tidqn.settings.local_code import code_of
from tidqn.version import __version__

FORMAT = 1


class Journal:
    """A folder named for all that decides a game, so that no other player's games are ever read from it."""

    def __init__(self, parent: Path, player: Entrant, conditions: Conditions) -> None:
        run = Run(player.snapshot)
        digest = hashlib.sha256(repr((FORMAT, __version__, player.plays, conditions)).encode())
        for path in (run.config_file, *_sources(player)):
            digest.update(path.read_bytes())
        with zipfile.ZipFile(run.checkpoints.states()[0]) as state:
            for name in state.namelist():
                digest.update(state.read(name))
        self.folder = parent / digest.hexdigest()[:16]

    def new_file(self) -> Path:
        """Each writer has its own, so that no line ever follows one that was cut short."""
        self.folder.mkdir(exist_ok=True)
        return self.folder / f"{uuid.uuid4().hex}.jsonl"

    def read(self) -> dict[tuple[int, int], Outcome]:
        """By test seed and episode. The game of a line that was cut short is simply played again."""
        found = {}
        for path in self.folder.glob("*.jsonl"):
            for line in path.read_bytes().splitlines():
                with contextlib.suppress(KeyError, TypeError, ValueError):
                    fields = json.loads(line)
                    game = Outcome(**fields | {"actions": base64.b64decode(fields["actions"])})
                    found[game.test_seed, game.episode] = game
        return found


def as_line(game: Outcome) -> bytes:
    return json.dumps(asdict(game) | {"actions": base64.b64encode(game.actions).decode()}).encode() + b"\n"


def _sources(player: Entrant) -> list[Path]:
    """The files of its plugins and other named code, which a user may mend before trying again."""
    settings = player.config.settings
    modules = [sys.modules.get(name) for name in code_of(settings)]
    modules += map(inspect.getmodule, player.config.plugins.values())
    files = (getattr(module, "__file__", None) for module in modules)
    return [Path(file) for file in files if file and Path(file).is_file()]
