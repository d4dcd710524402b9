"""`tidqn.report`: reports made again from stored games, for one evaluation or for several together."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from tidqn.errors import UserError
from tidqn.evaluation import storage
from tidqn.evaluation.protocol import check_goal
from tidqn.evaluation.results import (
    Control,
    Evaluation,
    Played,
    RunRecord,
    check_baseline,
    find_baseline,
    join_games,
    name_variants,
)
from tidqn.files.claims import claim
from tidqn.runs.progress import Progress


def report(
    folders: str | Path | Iterable[str | Path],
    out: str | Path | None = None,
    *,
    baseline: str | None = None,
    goal: float | None = None,
    progress: bool = True,
) -> Path:
    """Write the reports, and return their folder. With one folder and no `out`, that is the folder itself."""
    sources = [Path(folders)] if isinstance(folders, str | Path) else list(map(Path, folders))
    if not sources:
        raise UserError("Name at least one evaluation to report on.")
    loaded = [(source, storage.load(source)) for source in sources]
    evaluation = loaded[0][1] if len(loaded) == 1 else merge(loaded)
    check_baseline(baseline, [one.run.variant for one in evaluation.played if one.games])
    check_goal(goal, any(one.run.tests for one in evaluation.played))
    goal = evaluation.goal if goal is None else goal
    evaluation = replace(evaluation, baseline=baseline or evaluation.baseline, goal=goal)

    from tidqn.reports.writer import write_report

    if len(sources) == 1 and (out is None or Path(out).resolve() == sources[0].resolve()):
        with claim(folder := sources[0]):
            gist = write_report(evaluation, folder)
    else:
        with storage.claim_folder(out, "report") as folder:
            storage.save(evaluation, folder)
            gist = write_report(evaluation, folder)
    Progress(progress).say(gist)
    return folder


def merge(loaded: Sequence[tuple[Path, Evaluation]]) -> Evaluation:
    """The order of the folders decides nothing, but which variant stands in where none is the baseline."""
    lead = next(one.run for one in loaded[0][1].played if one.games)
    loaded = sorted(loaded, key=lambda pair: pair[0].resolve())
    first, conditions = loaded[0][0], loaded[0][1].conditions
    for source, evaluation in loaded:
        if conditions is None or evaluation.conditions is None:
            raise UserError(
                f"{source} has no summary.json that gives its protocol, so it cannot be pooled. "
                "Report on it alone."
            )
        if not evaluation.conditions.matches(conditions):
            raise UserError(
                f"{first} ({conditions}) and {source} ({evaluation.conditions}) differ in environment or "
                "protocol, so they cannot be compared. Report on them apart, or evaluate the runs together."
            )
    notes = [*dict.fromkeys(note for _, evaluation in loaded for note in evaluation.notes)]
    by_run: dict[tuple[str, str, int], list[Played]] = {}
    for one in (one for _, evaluation in loaded for one in evaluation.played if one.games):
        by_run.setdefault(_key(one.run), []).append(one)
    runs = name_variants([_one_record([part.run for part in parts]) for parts in by_run.values()])
    played = [
        Played(run, join_games([part.games for part in parts]))
        for run, parts in zip(runs, by_run.values(), strict=True)
    ]
    given = sum(len(part.games["episode"]) for parts in by_run.values() for part in parts)
    if twice := given - sum(len(one.games["episode"]) for one in played):
        notes.append(f"{twice:,} episodes are in more than one of the folders, and count once.")
    if any(map(_disagree, by_run.values())):
        notes.append("Some episodes have other scores in another folder. The first folder by name counts.")
    missing = [*dict.fromkeys(line for _, evaluation in loaded for line in evaluation.missing)]
    left_out = sorted({name for _, evaluation in loaded for name in evaluation.left_out})
    baseline = next((one.baseline for _, one in loaded if one.baseline), None)
    goal = next((one.goal for _, one in loaded if one.goal is not None), None)
    if find_baseline(baseline, [run.variant for run in runs]) is None:
        played.insert(0, played.pop(list(by_run).index(_key(lead))))
    return Evaluation(conditions, played, missing, notes, baseline, left_out, goal)


def _key(run: RunRecord) -> tuple[str, str, int]:
    return run.digest or run.source, run.label or run.variant, run.train_seed


def _disagree(parts: Sequence[Played]) -> bool:
    forward, backward = (join_games([part.games for part in parts[::step]]) for step in (1, -1))
    return bool((forward["score"] != backward["score"]).any())


def _one_record(records: Sequence[RunRecord]) -> RunRecord:
    """The fullest of one run's records, with each episode of all their controls once."""
    controls = {}
    for name in dict.fromkeys(name for run in records for name in run.controls):
        parts = [run.controls[name] for run in records if name in run.controls]
        rows = [row for part in reversed(parts) for row in part.games]
        games = {(row.get("test_seed", 0), row.get("episode", 0)): row for row in rows}
        fault = max(part.fault for part in parts)
        controls[name] = Control(games=[games[key] for key in sorted(games)], fault=fault)
    fullest = max(records, key=lambda run: (len(run.tests), run.masked is not None))
    return fullest.model_copy(update={"controls": controls})
