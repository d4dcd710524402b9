"""What a reader must know before trusting a report's figures."""

from collections.abc import Iterator, Sequence

import numpy as np

from tidqn.evaluation.results import Evaluation, Played, differences
from tidqn.reports.results import Results, Variant

_UNEQUAL_FOOTING = ("preset", "observe", "network", "sticky_actions")


def cautions(evaluation: Evaluation, results: Results, pairs: Sequence[tuple[Variant, Variant]]) -> list[str]:
    found = list(evaluation.notes)
    if evaluation.conditions is None:
        found.append("These games came with no summary.json, so nothing shows that they share one protocol.")
    found += [
        f"'{one.run.variant}' with training seed {one.run.train_seed} has no rows in episodes.csv."
        for one in evaluation.played
        if not one.games
    ]
    found += [
        f"summary.json has no record of '{variant.name}' with some of its training seeds, so nothing shows "
        "that those games had this environment and protocol."
        for variant in results.variants
        if evaluation.conditions is not None and not all(run.digest for run in variant.runs)
    ]
    for variant in results.variants:
        found += _about_games(variant)
        found += _about_runs(variant)
    for variant, baseline in pairs:
        found += _about_pair(variant, baseline)
    return list(dict.fromkeys(found))


def repeated_games(variant: Variant) -> int:
    """Games that one run had already played, move for move, under another test seed."""
    repeated = 0
    for one in variant.played:
        prints = one.games.get("fingerprint", np.zeros(0))
        known = np.flatnonzero(~np.isnan(prints))
        _, first, kind = np.unique(prints[known], return_index=True, return_inverse=True)
        seeds = one.games["test_seed"][known]
        repeated += int((seeds != seeds[first][kind]).sum())
    return repeated


def _about_games(variant: Variant) -> Iterator[str]:
    if repeated := repeated_games(variant):
        yield (
            f"Different test seeds played the same game: {repeated:,} of the {variant.games:,} games of "
            f"'{variant.name}' are identical to one from another seed, so its spread over test seeds is too "
            "small. A seed matters only where chance acts: see --epsilon and --sticky-actions."
        )
    if len({_schedule(one) for one in variant.played}) > 1:
        yield f"The runs of '{variant.name}' did not all play the same test seeds and number of games."


def _about_runs(variant: Variant) -> Iterator[str]:
    first = variant.runs[0]
    planned = first.settings.get("steps")
    if isinstance(planned, int) and first.steps is not None and first.steps < planned:
        yield f"'{variant.name}' had not finished training: it played at step {first.steps:,} of {planned:,}."
    sources = {str(run.settings.get("init_from")) for run in variant.runs}
    if len(variant.runs) > 1 and len(sources) == 1 and first.base_steps != 0:
        yield "Transferred runs share one base run, so the intervals leave out the luck of that run's seed."


def _about_pair(variant: Variant, baseline: Variant) -> Iterator[str]:
    names = f"'{variant.name}' and '{baseline.name}'"
    if variant.budget != baseline.budget and None not in (variant.runs[0].steps, baseline.runs[0].steps):
        yield f"{names} had different budgets: {variant.budget} against {baseline.budget} steps."
    ours, theirs = variant.runs[0].settings, baseline.runs[0].settings
    if ours and theirs and (keys := [key for key in differences([ours, theirs]) if key in _UNEQUAL_FOOTING]):
        yield f"{names} differ in more than teaching: they were trained with another {', '.join(keys)}."
    if _schedule(variant.played[0]) != _schedule(baseline.played[0]):
        yield f"{names} did not play the same test seeds and number of games."


def _schedule(played: Played) -> bytes:
    return played.games["test_seed"].tobytes()
