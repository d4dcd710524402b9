"""`tidqn.evaluate`: test games for several runs, and the report on them."""

import contextlib
import hashlib
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tidqn.errors import UserError, suggest
from tidqn.evaluation import storage
from tidqn.evaluation.advice_alone import enter_advice, is_advice
from tidqn.evaluation.entrants import Entrant, enter, shared_conditions
from tidqn.evaluation.playing import play_and_record
from tidqn.evaluation.protocol import (
    DEFAULT_EPISODES,
    THESIS_TEST_SEEDS,
    Seeds,
    check_goal,
    check_size,
    choose_protocol,
    parse_seeds,
)
from tidqn.evaluation.results import Evaluation, check_baseline, name_variants, without_machine_paths
from tidqn.runs.progress import Progress
from tidqn.settings.variants import as_list, split_names
from tidqn.teaching.leaving_out import parts_to_leave_out


def evaluate(
    runs: Any,
    out: str | Path | None = None,
    *,
    test_seeds: Seeds = "thesis",
    episodes: int = DEFAULT_EPISODES,
    protocol: str = "default",
    sticky_actions: float | None = None,
    epsilon: float | None = None,
    random_starts: int | None = None,
    max_steps: int | None = None,
    baseline: str | None = None,
    workers: int | None = None,
    progress: bool = True,
    checkpoint: str = "last",
    env_options: Mapping[str, Any] | None = None,
    env: Any = None,
    plugins: Any = (),
    advice: Any = None,
    without: str | Sequence[str] = (),
    controls: bool = True,
    goal: float | None = None,
) -> Path:
    """Play `episodes` games for each run and test seed, and return the folder of results and reports.

    In place of a run, a graph file or a function plays its advice alone, in `env` or as the first run does.
    `protocol` is `default` or `thesis`, and the four arguments after it each change one of its rules.
    `checkpoint` is `last` or `best`. `env_options` change those of training, to test what generalises.
    `env`, `plugins` and `advice` are what Python gave the runs. Runs play `without` the plugins that it
    names, or their advice. With `controls`, those with masks or advice also play games of each part alone.
    With a `goal` score, the report gives the steps to reach it.
    Called again after a stop, it plays only the games that are left.
    """
    names = [runs] if isinstance(runs, str | Path) or callable(runs) else list(runs)
    if not names:
        raise UserError("Name at least one run to evaluate.")
    if workers is not None and workers < 1:
        raise UserError(f"--workers must be at least 1, not {workers}.")
    seeds = parse_seeds(test_seeds, THESIS_TEST_SEEDS, "--test-seeds")
    check_size(len(names), len(seeds), episodes)
    chance = {"sticky_actions": sticky_actions, "epsilon": epsilon, "random_starts": random_starts}
    rules = choose_protocol(protocol, max_steps=max_steps, **chance)
    display, left_out = Progress(progress), [name.casefold() for name in split_names(without)]
    with contextlib.ExitStack() as stack:
        with tempfile.TemporaryDirectory(prefix="tidqn-") as scratch:
            places = {Path(scratch, str(number)): name for number, name in enumerate(names)}
            trained = {
                place: enter(name, place, checkpoint, env, as_list(plugins), left_out, advice)
                for place, name in places.items()
                if not is_advice(name)
            }
            first, own = next(iter(trained.values()), None), {"env": env, "env_options": env_options or {}}
            entrants, notes = _each_once(
                trained.get(place) or enter_advice(name, place, first, plugins=plugins, **own)
                for place, name in places.items()
            )
            if len(trained) == len(names) and isinstance(plugins, str):
                raise UserError("--plugins is for a file of advice. A run plays with its own plugins.")
            _check_left_out(left_out, entrants)
            configs = [(entrant.record.source, entrant.config) for entrant in entrants]
            conditions = shared_conditions(configs, rules, env_options)
            records = without_machine_paths(name_variants([entrant.record for entrant in entrants]))
            check_baseline(baseline, [record.variant for record in records])
            check_goal(goal, any(record.tests for record in records))
            identity = repr(
                (sorted(record.digest for record in records), conditions, sorted(seeds), episodes)
            )
            purpose = hashlib.sha256(identity.encode()).hexdigest()[:16]
            folder = stack.enter_context(
                storage.claim_folder(out, conditions.game or conditions.env, purpose)
            )
            unfinished = folder / storage.UNFINISHED / purpose
            entrants = [_moved(entrant, unfinished / "snapshots") for entrant in entrants]
        played = play_and_record(
            entrants, records, conditions, seeds, episodes, folder, unfinished, workers, display, controls
        )
        evaluation = Evaluation(conditions, played, notes=notes, baseline=baseline, goal=goal)
        storage.save(evaluation, folder)

        from tidqn.reports.writer import write_report

        gist = write_report(evaluation, folder)
    display.say(gist)
    return folder


def _moved(entrant: Entrant, folder: Path) -> Entrant:
    """A kill would leave its snapshot in the system's temporary folder for good."""
    copy = shutil.copytree(entrant.snapshot, folder / entrant.record.digest, dirs_exist_ok=True)
    return replace(entrant, snapshot=copy)


def _check_left_out(names: Sequence[str], entrants: Sequence[Entrant]) -> None:
    dropped = {name.casefold() for one in entrants for name in one.record.settings.get("without", ())}
    for name in (name for name in names if name not in dropped):
        hint = suggest(name, sorted({part for one in entrants for part in parts_to_leave_out(one.config)}))
        raise UserError(f"--without names '{name}', a plugin that none of the runs has. {hint}")


def _each_once(entrants: Iterable[Entrant]) -> tuple[list[Entrant], list[str]]:
    kept: dict[str, Entrant] = {}
    notes = []
    for one in entrants:
        if (first := kept.setdefault(one.record.digest, one)) is not one:
            notes.append(f"{one.record.source} is the same run as {first.record.source}, and counts once.")
    return list(kept.values()), notes
