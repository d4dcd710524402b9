"""Situations that differ, but give the network the same input (perceptual aliasing)."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from tidqn.explain.findings.blocked import undone_in_play
from tidqn.explain.findings.controls import ROWS
from tidqn.explain.findings.evidence import Evidence
from tidqn.explain.findings.history import first_undone
from tidqn.teaching.findings import Finding

FEWEST_INPUTS, LEAST_SHARE = 8, 0.5
CHANCE = 0.01
"""How often luck alone may explain the best of all the clues that are tried."""
INPUT = ""
"""In a clue, it stands for the network's whole input, where a fact would have its name."""


def alike(evidence: Evidence) -> Iterator[Finding]:
    # An option head knows its task, whatever its input is.
    if evidence.controls and evidence.played and not evidence.controls.actor.pipeline.design.heads:
        yield from _hidden_stage(evidence)
        yield from _hidden_past(evidence)


def _hidden_stage(evidence: Evidence) -> Iterator[Finding]:
    """The agent fails at a task, and cannot see which others it has done."""
    stages: dict[int, set[bytes]] = defaultdict(set)
    later = set[int]()
    for control in evidence.played:
        for seen, stage in zip(
            control.seen[~control.ended].tolist(), control.stage[~control.ended], strict=True
        ):
            stages[seen].add(stage.tobytes())
            later |= {seen} if stage.any() else set()
    shared = [seen for seen in later if len(stages[seen]) > 1]
    task = next(first_undone(evidence.graph, undone_in_play(evidence)), None)
    if task and len(shared) >= max(FEWEST_INPUTS, LEAST_SHARE * len(later)):
        text = (
            f"The agent never did task '{task.name}' in play, and its input often hides which tasks are "
            f"done. Of the {len(later):,} inputs that came after a first task, {len(shared):,} also came at "
            "another stage."
        )
        remedy = "Train with `--variant guided`, which gives the network the stage."
        shown = np.isin(evidence.recording.seen, shared) & evidence.trace.state.stage.any(axis=1)
        yield Finding("alike", text, remedy, task.name, task.where, int(shown.argmax()) or None)


def _hidden_past(evidence: Evidence) -> Iterator[Finding]:
    """One action on one input ends some episodes well and others badly, and a clue tells which. Where no clue
    does, the difference may be chance, which no memory mends."""
    from scipy.stats import hypergeom

    trials = []
    for (seen, action), endings in _endings(evidence).items():
        paid = Counter(clue for clues, good in endings if good for clue in clues)
        wins = sum(good for _, good in endings)
        for clue, count in Counter(clue for clues, _ in endings for clue in clues).items():
            if 0 < wins < len(endings) and count < len(endings):
                trials.append((paid[clue], len(endings), wins, count, clue, seen, action))
    if not trials:
        return
    hits, *sizes = np.array([trial[:4] for trial in trials]).T
    luck = 2 * np.minimum(hypergeom.cdf(hits, *sizes), hypergeom.sf(hits - 1, *sizes)) * len(trials)
    telling = [trials[index] for index in np.argsort(luck) if luck[index] < CHANCE]
    if not telling:
        return
    # A fact can be named in an edit, and an input cannot.
    hit, total, wins, count, (name, value), seen, action = min(
        telling, key=lambda trial: trial[4][0] == INPUT
    )
    graph, clue = evidence.graph, f"`{name} == {value:.10g}` had held"
    remedy = f"Add the condition `remembered: count({name} == {value:.10g}) > 0`"
    if name == INPUT:
        clue = "a certain earlier input had been seen"
        remedy = "Add a condition that remembers what the agent saw, as in `saw_cue: count(CUE) > 0`"
    if "completion" not in evidence.history.run.config.plugins:
        remedy += ", and train with `--plugins completion`"
    text = (
        f"The action `{graph.action_names[action]}` ended {total:,} episodes from one and the same input. It "
        f"paid in {hit:,} of the {count:,} in which {clue}, and in {wins - hit:,} of the other "
        f"{total - count:,}."
    )
    shown = np.flatnonzero(evidence.recording.seen == seen)
    rows = [one.completed[1:][one.seen[:-1] == seen] for one in evidence.played]
    ended = np.concatenate(rows).sum(axis=0)
    task = list(graph.tasks.values())[ended.argmax()] if ended.any() else None
    remedy += ". The network gets conditions, but not facts."
    owner, where = (task.name, task.where) if task else (None, "")
    yield Finding("alike", text, remedy, owner, where, int(shown[0]) if len(shown) else None)


def _endings(evidence: Evidence) -> dict[tuple[int, int], list[tuple[set[Any], bool]]]:
    """By the last input and action of an episode, its clues and whether it ended with a reward."""
    found, names = defaultdict(list), list(evidence.graph.definitions)
    for control in evidence.played:
        for row in range(ROWS):
            starts = np.flatnonzero(control.first[:, row])
            for end in np.flatnonzero(control.terminated[:, row]):
                past = slice(starts[starts < end][-1], end)
                clues = {(INPUT, seen) for seen in control.seen[past, row].tolist()}
                for name, values in zip(names, control.values[past, row].T, strict=True):
                    clues |= {(name, value) for value in values[values % 1 == 0].tolist()}
                key = int(control.seen[end - 1, row]), int(control.action[end - 1, row])
                found[key].append((clues, bool(control.reward[end, row] > 0)))
    return found
