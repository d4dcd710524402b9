"""An evaluation's folder: `episodes.csv` holds the games, and `summary.json` says who played them and how."""

import itertools
import json
import re
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tidqn.errors import UserError
from tidqn.evaluation.results import Conditions, Evaluation, Played, RunRecord, Stored
from tidqn.evaluation.sheets import plain_name, read_games, write_games
from tidqn.files import atomic_write
from tidqn.version import __version__

FORMAT = 1
EPISODES, SUMMARY = "episodes.csv", "summary.json"
SWEEP_MARKER = "sweep.json"
_TAKEN = (EPISODES, SUMMARY, SWEEP_MARKER, "config.yaml", "report.html", "report.md", "tables", "figures")
"""Recorded actions alone are what an interrupted evaluation leaves, and the same command may start again."""
MAX_SUMMARY_BYTES = 200_000_000


class _Summary(Stored):
    """The part that is read back. The statistics beside it are worked out anew by every report."""

    conditions: Conditions | None
    runs: list[RunRecord]
    missing: list[str]
    notes: list[str]
    baseline: str | None = None


def new_folder(out: str | Path | None, subject: str) -> Path:
    """`out` if no results are in it, or else a fresh folder under `evaluations/`."""
    if out is not None:
        folder = Path(out)
        if folder.is_file() or any((folder / name).exists() for name in _TAKEN):
            raise UserError(
                f"{folder} already holds results, and is never overwritten. Choose another --out."
            )
        folder.mkdir(parents=True, exist_ok=True)
        return folder
    stem = re.sub(r"[^\w+]", "-", f"{subject}-{datetime.now():%Y%m%d-%H%M%S}".lower())
    Path("evaluations").mkdir(exist_ok=True)
    for number in itertools.count(1):
        folder = Path("evaluations", stem if number == 1 else f"{stem}-{number}")
        try:
            folder.mkdir()
            break
        except FileExistsError:
            continue
    return folder


def save(evaluation: Evaluation, folder: Path) -> None:
    write_games(folder / EPISODES, evaluation.played)
    write_summary(evaluation, folder, {})


def write_summary(evaluation: Evaluation, folder: Path, statistics: Mapping[str, Any]) -> None:
    stored = _Summary(
        conditions=evaluation.conditions,
        runs=[played.run for played in evaluation.played],
        missing=list(evaluation.missing),
        notes=list(evaluation.notes),
        baseline=evaluation.baseline,
    )
    document = {"format": FORMAT, "tidqn": __version__, **statistics, **stored.model_dump(mode="json")}
    with atomic_write(folder / SUMMARY) as file:
        file.write(json.dumps(document, indent=1, allow_nan=False).encode() + b"\n")


def load(folder: Path) -> Evaluation:
    """The table decides which games there are, so rows that a user has dropped or renamed stay so."""
    if (folder / "config.yaml").is_file():
        raise UserError(f"{folder} is a run, not an evaluation. Play it first: tidqn evaluate {folder}")
    if not (folder / EPISODES).is_file():
        raise UserError(
            f"{folder} has no {EPISODES}. Name a folder that `tidqn evaluate` or `tidqn sweep` has finished."
        )
    summary = _read_summary(folder / SUMMARY)
    known = {(plain_name(run.variant), run.train_seed): run for run in summary.runs}
    played = [
        Played(known.pop((name, seed), RunRecord(variant=name, train_seed=seed, source=str(folder))), games)
        for (name, seed), games in read_games(folder / EPISODES).items()
    ]
    # A run with no rows keeps its record, so that writing the summary again loses nothing.
    played += [Played(run, {}) for run in known.values()]
    return Evaluation(summary.conditions, played, summary.missing, summary.notes, summary.baseline)


def _read_summary(path: Path) -> _Summary:
    if not path.exists():
        return _Summary(conditions=None, runs=[], missing=[], notes=[])
    if path.stat().st_size > MAX_SUMMARY_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_SUMMARY_BYTES // 10**6} MB.")
    try:
        document = json.loads(path.read_bytes())
        if document["format"] == FORMAT:
            return _Summary.model_validate(document)
    except (KeyError, RecursionError, TypeError, ValidationError, ValueError):
        raise UserError(
            f"{path} is damaged, or is not an evaluation's. Restore it, or move it away to report on "
            f"{EPISODES} alone."
        ) from None
    raise UserError(
        f"{path} has format {document['format']}, and this tidqn reads format {FORMAT}. Upgrade tidqn."
    )
