"""What a reader must know before trusting a report's figures."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from tidqn.evaluation.results import SOURCE_RUNS, Conditions, Evaluation, Played, differences
from tidqn.reports.formats import listed
from tidqn.reports.results import Results, Variant

_UNEQUAL_FOOTING = ("preset", "observe", "network", "sticky_actions")
_OBSERVATION, _RAM = "obs_type", "ram"

Finding = tuple[str, str]
"""The words before and after the names of the variants that it is true of."""


def cautions(evaluation: Evaluation, results: Results, pairs: Sequence[tuple[Variant, Variant]]) -> list[str]:
    """The gravest first, and each once for all of its variants."""
    variants, conditions, baselines = results.variants, evaluation.conditions, dict(pairs)
    found = [
        *_gathered(variants, lambda one: _about_options(one, conditions)),
        *_gathered(list(baselines), lambda one: _about_pair(one, baselines[one])),
        *_about_limit(variants, conditions),
        *_about_repeats(variants, conditions),
        *_gathered(variants, _about_runs),
        *_about_table(evaluation, variants),
        *evaluation.notes,
    ]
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


def _gathered(variants: Sequence[Variant], find: Callable[[Variant], Iterable[Finding]]) -> list[str]:
    names = defaultdict(list)
    for variant in variants:
        for finding in dict.fromkeys(find(variant)):
            names[finding].append(variant.name)
    return [f"{before}{listed(found)}{after}" for (before, after), found in names.items()]


def _about_options(variant: Variant, conditions: Conditions | None) -> Iterator[Finding]:
    for run in variant.runs:
        if not isinstance(trained := run.settings.get("env_options"), dict):
            continue
        if trained.get(_OBSERVATION) == _RAM:
            yield "The agent of ", " saw the emulator's RAM, not the screen."
        if conditions is not None:
            # An agent keeps its own kind of observation, unless the test names one.
            tested = {key: value for key, value in trained.items() if key == _OBSERVATION}
            tested |= conditions.env_options
            if keys := differences([trained, tested]):
                changes = "; ".join(
                    f"{key} was {_option(trained, key)} in training and {_option(tested, key)} in the test"
                    for key in keys
                )
                yield "The agent of ", f" was tested on other env_options than it trained on: {changes}."


def _option(options: Mapping[str, Any], key: str) -> str:
    return json.dumps(options[key], ensure_ascii=False) if key in options else "the default"


def _about_pair(variant: Variant, baseline: Variant) -> Iterator[Finding]:
    other = f"'{baseline.name}'"
    if variant.budget != baseline.budget and None not in (variant.runs[0].steps, baseline.runs[0].steps):
        yield "", f" had another budget than {other}: {variant.budget} against {baseline.budget} steps."
    ours, theirs = variant.runs[0].settings, baseline.runs[0].settings
    if ours and theirs and (keys := [key for key in differences([ours, theirs]) if key in _UNEQUAL_FOOTING]):
        yield "", f" differed from {other} in more than teaching: in {', '.join(keys)}."
    if _schedule(variant.played[0]) != _schedule(baseline.played[0]):
        yield "", f" did not play the same test seeds and number of episodes as {other}."


def _about_limit(variants: Sequence[Variant], conditions: Conditions | None) -> Iterator[str]:
    """The task's own horizon is no limit of the test, nor is an episode that the environment cut short."""
    limit = conditions.protocol.max_steps if conditions else None
    counts = {
        one: int(((one.column("truncated") == 1) & ~(one.column("steps") < (limit or 0))).sum())
        for one in variants
        if limit is None or any(run.horizon != limit for run in one.runs)
    }
    fixed = limit is None and all(count == one.games for one, count in counts.items())
    if any(counts.values()) and not fixed:
        cause = f"The limit of {limit:,} steps" if limit else "A time limit"
        shares = [f"{count:,} of {one.games:,} for '{one.name}'" for one, count in counts.items() if count]
        yield f"{cause} truncated some episodes, so their scores depend on it: {', '.join(shares)}."


def _about_repeats(variants: Sequence[Variant], conditions: Conditions | None) -> Iterator[str]:
    """A small task repeats episodes by fair chance. An Atari game does so only where chance is lacking."""
    atari = conditions is not None and conditions.game is not None
    suspects = [one for one in variants if atari or any(map(_mostly_one_game, one.played))]
    if counts := {one: count for one in suspects if (count := repeated_games(one))}:
        whose = "all variants" if len(counts) == len(variants) > 2 else listed([one.name for one in counts])
        yield (
            f"Different test seeds gave the same episode: {sum(counts.values()):,} of the "
            f"{sum(one.games for one in counts):,} episodes of {whose} repeat one from another seed, so the "
            "spread over test seeds is too small. A seed matters only where chance acts: see --epsilon and "
            f"{'--sticky-actions' if atari else '--random-starts'}."
        )


def _mostly_one_game(played: Played) -> bool:
    prints = played.games.get("fingerprint", np.zeros(0))
    _, counts = np.unique(prints, return_counts=True, equal_nan=False)
    return bool(2 * counts.max(initial=0) > len(prints))


def _about_runs(variant: Variant) -> Iterator[Finding]:
    first = variant.runs[0]
    planned = first.settings.get("steps")
    if isinstance(planned, int) and first.steps is not None and first.steps < planned:
        yield "", f" had not finished training, and played at step {first.steps:,} of {planned:,}."
    if keys := differences([run.recipe for run in variant.runs if run.digest]):
        yield "The runs of ", f" differ in more than their seeds: in {', '.join(keys)}."
    if len({_schedule(one) for one in variant.played}) > 1:
        yield "The runs of ", " did not all play the same test seeds and number of episodes."
    sources = {str([run.settings.get(key) for key in SOURCE_RUNS]) for run in variant.runs}
    if len(variant.runs) > 1 and len(sources) == 1 and first.base_steps != 0:
        shared = "teacher" if first.settings.get("teacher") else "base run"
        yield "The runs of ", f" share one {shared}, so the intervals leave out the luck of that run's seed."


def _about_table(evaluation: Evaluation, variants: Sequence[Variant]) -> Iterator[str]:
    if evaluation.conditions is None:
        yield "These episodes came with no summary.json, so nothing shows that they share one protocol."
    elif unknown := [one.name for one in variants if not all(run.digest for run in one.runs)]:
        yield (
            f"summary.json has no record of {listed(unknown)} with some training seeds, so nothing shows "
            "that those episodes had this environment and protocol."
        )
    dropped = defaultdict(list)
    for one in evaluation.played:
        if not one.games:
            dropped[one.run.variant].append(str(one.run.train_seed))
    if dropped:
        runs = [f"'{name}' (seed{'s' * (len(own) > 1)} {', '.join(own)})" for name, own in dropped.items()]
        yield f"episodes.csv has no rows for these runs, so they are left out: {', '.join(runs)}."
    if evaluation.left_out:
        yield f"Columns of episodes.csv that hold text are left out: {listed(evaluation.left_out)}."
    folded = [one.name.casefold() for one in variants]
    if len(set(folded)) < len(folded):
        alike = [one.name for one in variants if folded.count(one.name.casefold()) > 1]
        yield f"{listed(alike)} differ only in letter case, and are taken as separate variants."


def _schedule(played: Played) -> bytes:
    return played.games["test_seed"].tobytes()
