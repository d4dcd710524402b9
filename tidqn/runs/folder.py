"""A run's folder."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from tidqn.envs import factories
from tidqn.errors import UserError, suggest
from tidqn.files import archive, atomic_write
from tidqn.files.claims import LOCK, claim
from tidqn.runs.checkpoints import Checkpoints
from tidqn.settings.stored import FORMAT
from tidqn.teaching import registry
from tidqn.teaching.config import Config, read_stored
from tidqn.teaching.registry import shipped_agents as shipped_agents


class Run:
    def __init__(self, folder: Path, factory: Any = None, advice: Any = None) -> None:
        self.folder, self.factory, self._advice = folder, factory, advice
        self.config_file = folder / "config.yaml"
        self.episodes_file = folder / "episodes.csv"
        self.tests_file = folder / "tests.csv"
        self.summary_file = folder / "summary.json"
        self.checkpoints = Checkpoints(folder / "checkpoints")

    @classmethod
    def open(
        cls, name: str | Path, env: Any = None, plugins: Iterable[Any] = (), advice: Any = None
    ) -> "Run":
        """A run to be played, with any factory, classes and function of advice that Python gave it."""
        for plugin in plugins:
            registry.offer(plugin)
        if advice is not None and not callable(advice):
            raise UserError(
                f"`advice` is for the function that {name} was given in Python, and {advice!r} is none. "
                "A run finds any other advice by itself."
            )
        given = None if env is None else factories.as_id_or_factory(env)
        run = cls(cls.find(name).folder, given if callable(given) else None, advice)
        own = run.config.settings.env
        if not factories.is_factory_name(own):
            if given not in (None, own):
                raise UserError(f"{name} was trained on {own}, which is made from its id. Leave out `env`.")
        elif run.factory is None:
            raise UserError(f"{name} was trained on {own}, from a factory. {factories.how_to_open(name)}")
        elif not factories.have_same_spaces(own, run.config.env.id):
            raise UserError(
                f"{name} was trained on {own}, and this factory makes {run.config.env.id}, whose spaces "
                "differ. To test on other conditions, make them arguments of the factory, and give "
                "env_options."
            )
        return run

    @classmethod
    def find(cls, name: str | Path) -> "Run":
        """A run's folder, or the name of a shipped agent."""
        shipped = shipped_agents()
        run = cls(Path(name))
        if run.config_file.is_file():
            return run
        if str(name) in shipped:
            return cls(shipped[str(name)])
        if run.folder.exists():
            raise UserError(f"{name} is not a run, or is damaged: it has no config.yaml.")
        beside = [str(path.parent) for path in run.folder.parent.glob("*/config.yaml")]
        raise UserError(f"There is no run '{name}'. {suggest(name, [*beside, *shipped])}")

    @cached_property
    def config(self) -> Config:
        return replace(read_stored(self.config_file, self.factory), advice=self._advice)

    @property
    def finished(self) -> bool:
        """Whether it has reached its total of steps, or the score to stop at."""
        settings = self.config.settings
        if max(self.checkpoints.states(), default=0) >= settings.steps:
            return True
        if settings.stop_at_score is None or not self.checkpoints.states():
            return False
        return self.reaches_goal(self.checkpoints.read_newest(["tests"])["tests"])

    def reaches_goal(self, tests: Sequence[Sequence[float]]) -> bool:
        """Whether the last of these rows of `tests.csv` has the score to stop at."""
        goal = self.config.settings.stop_at_score
        return goal is not None and bool(tests) and tests[-1][1] >= goal

    def write_config(self, config: Config) -> None:
        with atomic_write(self.config_file) as file:
            file.write(config.to_yaml().encode())
        self.config = config

    def write_for_play(self, config: Config, state: Mapping[str, Any]) -> None:
        """Make this folder a run that has one checkpoint."""
        self.checkpoints.folder.mkdir(parents=True, exist_ok=True)
        self.write_config(config)
        archive.save(self.checkpoints.folder / "state-0.npz", self.for_play(state))

    def for_play(self, state: Mapping[str, Any]) -> dict[str, Any]:
        """Without what plugins keep only for training."""
        idle = self.plugins_with_state_for("training")
        return {**state, "plugins": {name: own for name, own in state["plugins"].items() if name not in idle}}

    def plugins_with_state_for(self, use: str) -> set[str]:
        return {name for name, one in self.config.plugins.items() if one.state_is_for == use}

    def write_summary(self, summary: Mapping[str, Any]) -> None:
        with atomic_write(self.summary_file) as file:
            file.write(json.dumps({"format": FORMAT, **summary}, indent=2).encode() + b"\n")

    def refuse_if_taken(self) -> None:
        """A new run needs a folder that is absent or empty."""
        if self.folder.is_file() or any(path.name != LOCK for path in self.folder.glob("*")):
            resume = f", or go on with --resume {self.folder}" if self.config_file.exists() else ""
            raise UserError(
                f"{self.folder} already exists, and is never overwritten. Choose another --out{resume}."
            )

    def locked(self) -> AbstractContextManager[Path]:
        return claim(self.folder)


def default_folder(config: Config) -> Path:
    """`runs/<environment>-<variant>-<time>`, not yet taken."""
    words = f"{config.env.game or config.env.id.strip('<>')}-{config.label}-{datetime.now():%Y%m%d-%H%M%S}"
    stem = "".join(letter if letter.isalnum() or letter in "+-" else "-" for letter in words.lower())
    names = (stem if number == 1 else f"{stem}-{number}" for number in range(1, 10_000))
    return next(folder for name in names if not (folder := Path("runs") / name).exists())
