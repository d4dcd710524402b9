"""Play that gets nowhere: a long wait in one task, or a `progress` that points away from its goal."""

from collections.abc import Iterator
from itertools import compress, pairwise

import numpy as np

from tidqn.explain.audit import leading_tasks, runs_of
from tidqn.explain.findings.blocked import GUIDED
from tidqn.explain.findings.evidence import Evidence
from tidqn.explain.findings.history import first_undone
from tidqn.explain.recording import Trace
from tidqn.explain.wording import many, number
from tidqn.teaching.findings import Finding

SHORTEST, TIMES_USUAL, OF_TIME_LIMIT = 30, 5, 0.75
"""A stall's least steps; and its least multiple of the usual wait for a gain, or share of a time limit."""
LEAST_SHARE, LEAST_GAMES = 0.25, 0.4


def stalled(trace: Trace) -> np.ndarray:
    """[T, tasks]: the task is eligible, in a long stretch that gains no score, advances no stage and does not
    end in its completion. It is all false for a task that stalls only now and then."""
    state, graph = trace.state, trace.graph
    gained = (trace.reward > 0) | (state.stage > np.roll(state.stage, 1, axis=0)).any(axis=1)
    marks = [[game[0], *(t for t in game[1:] if gained[t] or t == game[-1])] for game in trace.games]
    stretches = [pair for own in marks for pair in pairwise(own)]
    waits = [stop - start for start, stop in stretches if gained[stop]]
    limit = min((len(game) for game in trace.games if trace.truncated[game[-1]]), default=np.inf)
    least = max(SHORTEST, min(TIMES_USUAL * float(np.median(waits or [0])), OF_TIME_LIMIT * limit))
    # Where all is well and only costs are paid, a task with no end stays eligible and gains nothing.
    can_stall = [
        name in graph.completable or bool(waits and task.needs) for name, task in graph.tasks.items()
    ]
    found = np.zeros_like(state.eligible)
    for start, stop in stretches:
        # The first wait of a recording that was cut short may be an ordinary one.
        if stop - start >= least and (waits or trace.terminated[stop] or trace.truncated[stop]):
            is_open = ~state.completed[start + 1 : stop + 1].any(axis=0) & np.array(can_stall, bool)
            left = graph.completable - set(compress(graph.tasks, state.achieved[start]))
            spent = graph.completable - {task.name for task in first_undone(graph, left)}
            fresh = (
                state.eligible[start:stop] & is_open & np.array([n not in spent for n in graph.tasks], bool)
            )
            waiting = np.where(fresh.any(axis=1, keepdims=True), fresh, state.eligible[start:stop] & is_open)
            waiting &= trace.reward[stop] <= 0 or not trace.terminated[stop]
            found[start:stop] = leading_tasks(graph, waiting)[:, None] == np.arange(len(graph.tasks))
            found[stop - 1] &= not gained[stop]
    games = np.array([found[game].any(axis=0) for game in trace.games])
    return found & (found.mean(axis=0) >= LEAST_SHARE) & (games.mean(axis=0) >= LEAST_GAMES)


def stalls(evidence: Evidence, flags: np.ndarray) -> Iterator[Finding]:
    trace, graph = evidence.trace, evidence.graph
    for column in np.argsort(-flags.sum(axis=0))[: flags.any(axis=0).sum()]:
        task, own = list(graph.tasks.values())[column], flags[:, column]
        start, stop = max(runs_of(own, trace.first), key=np.ptp)
        actions = np.bincount(trace.action[own])
        text = (
            f"The agent stalled in task '{task.name}' for {own.sum():,} of "
            f"{many(int((~trace.last).sum()), 'step')}, with no gain in score and no new task done. The "
            f"longest stall took {stop - start + 1:,} steps. It chose action "
            f"`{graph.action_names[actions.argmax()]}` on {actions.max() / own.sum():.0%} of the stalled "
            "steps."
        )
        remedy = evidence.history.train_longer()
        if task.name not in graph.completable:
            remedy = f"Give '{task.name}' a `done` and a `reward`, so that finishing it pays."
        elif "novelty" not in evidence.history.run.config.plugins:
            remedy = GUIDED
        elif task.progress is None:
            remedy = (
                f"Give '{task.name}' a `progress` that rises towards its `done`, or put a task half way "
                "there."
            )
        if (evidence.recording.mask != evidence.recording.legal)[own].any():
            remedy = f"See at the linked step whether a mask is in the way. If none is: {remedy}"
        yield Finding("stall", text, remedy, task.name, task.where, (start + stop) // 2)


def backwards(evidence: Evidence) -> Iterator[Finding]:
    trace, state = evidence.trace, evidence.trace.state
    for column, task in enumerate(evidence.graph.tasks.values()):
        ways = []
        for start, stop in runs_of(state.eligible[:, column] & ~trace.last, trace.first):
            done = start + np.flatnonzero(state.completed[start + 1 : stop + 2, column])
            ways += [(start, int(done[0]))] if len(done) and done[0] > start else []
        before, after = trace.progress[np.array(ways, int).reshape(-1, 2).T, column]
        if task.progress is not None and len(ways) >= 3 and (after < before).mean() >= 0.8:
            text = (
                f"The `progress` of task '{task.name}' fell on the way to {(after < before).sum()} of "
                f"{len(ways)} completions, on average from {number(before.mean())} to "
                f"{number(after.mean())}. It should rise."
            )
            remedy = f"Change `{task.progress.text}` to `-({task.progress.text})`."
            moment = ways[int((after - before).argmin())][0]
            yield Finding("backwards", text, remedy, task.name, task.progress.where, moment)
