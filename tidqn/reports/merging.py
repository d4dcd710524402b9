"""`tidqn.report`: reports made again from stored games, for one evaluation or for several together."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from tidqn.errors import UserError
from tidqn.evaluation import storage
from tidqn.evaluation.protocol import check_goal
from tidqn.evaluation.results import Evaluation, Played, check_baseline, join_games, name_variants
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
    if len(sources) == 1 and (out is None or Path(out).resolve() == sources[0].resolve()):
        folder = sources[0]
    else:
        folder = storage.new_folder(out, "report")
        storage.save(evaluation, folder)

    from tidqn.reports.writer import write_report

    Progress(progress).say(write_report(evaluation, folder))
    return folder


def merge(loaded: Sequence[tuple[Path, Evaluation]]) -> Evaluation:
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
        key = (one.run.digest or one.run.source, one.run.label or one.run.variant, one.run.train_seed)
        by_run.setdefault(key, []).append(one)
    records = ([part.run for part in parts] for parts in by_run.values())
    runs = name_variants([max(own, key=lambda run: (len(run.controls), len(run.tests))) for own in records])
    played = [
        Played(run, join_games([part.games for part in parts]))
        for run, parts in zip(runs, by_run.values(), strict=True)
    ]
    given = sum(len(part.games["episode"]) for parts in by_run.values() for part in parts)
    if twice := given - sum(len(one.games["episode"]) for one in played):
        notes.append(f"{twice:,} episodes are in more than one of the folders, and count once.")
    missing = [*dict.fromkeys(line for _, evaluation in loaded for line in evaluation.missing)]
    left_out = sorted({name for _, evaluation in loaded for name in evaluation.left_out})
    return replace(loaded[0][1], played=played, missing=missing, notes=notes, left_out=left_out)
