"""Tasks that are never eligible or never done, and what blocks them."""

from collections.abc import Iterator
from itertools import compress

import networkx as nx
import numpy as np

from tidqn.explain.findings.evidence import Evidence
from tidqn.explain.findings.history import FEWEST_EPISODES, first_undone
from tidqn.explain.findings.rules import barred
from tidqn.explain.wording import many, number
from tidqn.graph.expressions import Expression
from tidqn.graph.layout import label_of
from tidqn.graph.nodes import Need, Task
from tidqn.teaching.findings import Finding

GUIDED = "Train with `--variant guided`, which explores until each task is done."


def undone_in_play(evidence: Evidence) -> set[str]:
    done = evidence.trace.state.completed.sum(axis=0)
    for control in evidence.played[:1]:
        done = done + control.completed.sum(axis=(0, 1))
    return {name for name in evidence.graph.completable if not done[evidence.column(name)]}


def blocked(evidence: Evidence) -> Iterator[Finding]:
    graph, trace, undone = evidence.graph, evidence.trace, undone_in_play(evidence)
    logged = evidence.history.completions if evidence.is_own else {}
    if not (trace.terminated | trace.truncated).any():
        # Part of one game shows too little, unless the logs agree.
        undone &= {name for name, own in logged.items() if len(own) >= FEWEST_EPISODES}
    never = {name for name in undone if not np.any(logged.get(name, 0))}
    unseen = {name for name in graph.completable if not trace.state.completed[:, evidence.column(name)].any()}
    for task in first_undone(graph, unseen):
        if found := _out_of_order(evidence, task):
            yield found
            never -= {task.name, *nx.descendants(graph.dag, task.name)}
    for task in first_undone(graph, never):
        trained = f" and {many(len(logged[task.name]), 'training episode')}" if task.name in logged else ""
        lead = f"Task '{task.name}' was never done in {many(len(trace.games), 'game')}{trained}."
        if evidence.last_eligible(task.name) is not None:
            yield barred(evidence, task, lead) or _never_done(evidence, task, lead)
        elif not _needs_the_work_of(evidence, task, never):
            yield from _never_eligible(evidence, task, f"{lead} In the games it was never eligible")
    for task in graph.tasks.values():
        column = evidence.column(task.name)
        is_idle = evidence.played and not any(one.eligible[..., column].any() for one in evidence.played)
        if task.name not in graph.completable and is_idle and evidence.last_eligible(task.name) is None:
            yield from _never_eligible(evidence, task, f"Task '{task.name}' was never eligible in play")


def _needs_the_work_of(evidence: Evidence, task: Task, others: set[str]) -> bool:
    """Whether it needs a condition that is the `done` of another task, which has a finding of its own."""

    def clauses(test: Expression | None) -> set[str]:
        return {clause.test.text for clause in evidence.recording.clauses.of(test)} if test else set()

    graph = evidence.graph
    needed = [clauses(graph.definitions.get(need.name)) for need in task.needs if not need.negated]
    done = [clauses(graph.tasks[name].done) for name in others if evidence.last_eligible(name) is not None]
    return any(one and one in done for one in needed)


def _written(evidence: Evidence, need: Need) -> str:
    return "not " * need.negated + label_of(evidence.graph, need.name)


def _out_of_order(evidence: Evidence, task: Task) -> Finding | None:
    """The agent wins, and does the task on its way, but before a task that the graph puts first."""
    trace, column = evidence.trace, evidence.column(task.name)
    won = [game for game in trace.games if trace.terminated[game[-1]] and trace.reward[game[-1]] > 0]
    for need in task.needs:
        if won and need.name in evidence.graph.tasks and not need.negated and need.either is None:
            waiting = ~np.roll(trace.state.achieved[:, evidence.column(need.name)], 1)
            early = trace.fired[:, column] & waiting
            if all(early[game].any() for game in won):
                text = (
                    f"Task '{task.name}' was never done in {many(len(trace.games), 'game')}. In each of the "
                    f"{len(won)} that ended with a reward, its `done` turned true while it waited for "
                    f"'{need.name}'."
                )
                remedy = f"Remove `{need.name}` from the needs of '{task.name}'."
                return Finding("wrong_order", text, remedy, task.name, task.where, int(early.argmax()))
    return None


def _never_eligible(evidence: Evidence, task: Task, lead: str) -> Iterator[Finding]:
    graph, trace = evidence.graph, evidence.trace
    if task.parent is not None and evidence.last_eligible(task.parent) is None:
        if task.parent in graph.completable and graph.tasks[task.parent].done is None:
            yield from _never_eligible(evidence, graph.tasks[task.parent], f"{lead}, nor was '{task.parent}'")
        return

    def holds(need: Need) -> np.ndarray:
        if need.name in graph.tasks:
            return trace.state.achieved[:, evidence.column(need.name)] != need.negated
        return (trace.state.values[need.name] != 0) != need.negated

    groups = [(np.any([*map(holds, group)], axis=0), group) for group in task.requirements]
    failing = next((group for held, group in groups if not held.any()), None)
    where, moment = task.where, evidence.worst_ending
    if failing is None:
        needs = ", ".join(f"`{_written(evidence, need)}`" for need in task.needs)
        within = f" while '{task.parent}' was eligible" if task.parent else ""
        text, remedy = (
            f"{lead}: its needs ({needs}) never held at once{within}.",
            "Remove one of those needs.",
        )
    else:
        need, written = failing[0], " or ".join(_written(evidence, need) for need in failing)
        text = f"{lead}: its need `{written}` held on none of {many(len(trace.first), 'step')}."
        remedy = f"Remove `{written}` from the needs of '{task.name}', or correct it."
        if need.name in graph.tasks and need.name in graph.completable:
            remedy = f"Task '{need.name}' has to be done first. {evidence.history.train_longer()}"
        elif need.name in graph.conditions and not need.negated:
            when = graph.conditions[need.name].when
            story, where, moment, clause = _failing_clause(evidence, when, np.ones(len(trace.first), bool))
            text += story
            if evidence.beats_chance is False:
                remedy = f"Check `{clause}`. If it is right, add a task whose `progress` leads there."
    yield Finding("never_eligible", text, remedy, task.name, where, moment)


def _never_done(evidence: Evidence, task: Task, lead: str) -> Finding:
    trace, column = evidence.trace, evidence.column(task.name)
    # An action is judged by the moment that it leads to.
    judged = np.roll(trace.state.eligible[:, column], 1) & ~trace.first
    text, where, moment = f"{lead} It was eligible for {many(int(judged.sum()), 'step')}.", task.where, None
    remedy = (
        f"Put an easier task before '{task.name}'{', or give it a `progress`' * (task.progress is None)}."
    )
    if "novelty" not in evidence.history.run.config.plugins:
        remedy = GUIDED
    if (fired := trace.fired[:, column]).any():
        counted = int((fired & judged).sum())
        text += f" Its `done` turned true {many(int(fired.sum()), 'time')}, {counted:,} of them in its turn."
        moment = int(fired.argmax())
        remedy = (
            "Lower `times`."
            if counted
            else f"Loosen the needs of '{task.name}', so that they hold until then."
        )
    elif task.done is not None and judged.any():
        story, where, moment, clause = _failing_clause(evidence, task.done, judged)
        text += story
        if evidence.beats_chance:
            remedy = f"The agent scores without it, so check `{clause}`, and correct it or remove it."
        else:
            remedy = f"Check `{clause}`. If it is right, {remedy[0].lower()}{remedy[1:]}"
            acted = np.roll(judged, -1)
            taken = ~evidence.recording.mask[acted].any(axis=0) & evidence.recording.legal[acted].any(axis=0)
            if names := ", ".join(compress(evidence.graph.action_names, taken)):
                text += f" Masks took away `{names}` on all of those steps."
                remedy = f"Allow `{names}` if the task needs that. {remedy}"
    return Finding("never_done", text, remedy, task.name, where, moment)


def _failing_clause(evidence: Evidence, test: Expression, when: np.ndarray) -> tuple[str, str, int, str]:
    """Of the clause that held least: its story, its place, the moment when it came nearest, and its text."""
    clauses, moments = evidence.recording.clauses, np.flatnonzero(when)
    counts = {one: int((np.abs(clauses.values(one.test)[when]) > 0).sum()) for one in clauses.of(test)}
    clause = min(counts, key=counts.__getitem__)
    story, moment = f" `{clause.test.text}` held on {counts[clause]:,} of them.", int(moments[-1])
    amounts = clauses.values(clause.amount)[when] if clause.amount else np.zeros(0)
    if clause.amount and not counts[clause] and (values := np.unique(amounts[~np.isnan(amounts)])).size:
        seen = f"from {number(values[0], 6)} to {number(values[-1], 6)}"
        seen = f"only ever {' or '.join(number(value, 6) for value in values)}" if len(values) <= 3 else seen
        story = f" `{clause.test.text}` never held, as `{clause.amount.text}` was {seen}."
        moment = int(moments[np.nanargmin(np.abs(amounts - clause.limit))])
    return story, clause.test.where, moment, clause.test.text
