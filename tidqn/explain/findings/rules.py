"""Rules that do harm. Each finding is confirmed by playing without the rule, since a sound one also binds."""

from collections.abc import Iterator

import numpy as np

from tidqn.dqn.exploration import greedy
from tidqn.explain.findings.controls import ROWS, Lifted
from tidqn.explain.findings.evidence import Evidence, score_of
from tidqn.explain.wording import many
from tidqn.graph.nodes import Task
from tidqn.teaching.findings import Finding
from tidqn.teaching.pipeline import Percept

MOST_ACTIONS, MOST_RULES = 6, 3
"""That are tried, those that are masked most often first."""
FEWEST_COMPLETIONS = 3
PRESSING = 0.1
"""The share of steps on which a rule must overrule the network."""


def _masking(evidence: Evidence) -> np.ndarray:
    """[T, rules, A]: the actions that each forbid rule took away. It is all false if none can be tested."""
    trace, recording = evidence.trace, evidence.recording
    taken = recording.legal & ~recording.mask & ~trace.last[:, None] & evidence.is_own
    named = [
        evidence.graph.forbids.naming(
            np.full(len(taken), action), trace.state.forbidding, trace.state.computed
        )
        for action in range(taken.shape[1])
    ]
    return np.stack(named, axis=2) & taken[:, None]


def _lifting(evidence: Evidence, rule: int | None = None, action: int | None = None) -> Lifted:
    """What one rule forbids, or one action wherever a rule forbids it."""
    graph = evidence.graph
    rules = rule is None or np.arange(len(graph.forbid_rules)) == rule
    actions = action is None or np.arange(len(graph.action_names)) == action

    def lifted(percept: Percept) -> np.ndarray:
        state = percept.moment.graph
        return graph.forbids.actions(state.forbidding & rules, state.computed) & actions

    return lifted


def _commonest(counts: np.ndarray, most: int) -> list[int]:
    return [index for index in np.argsort(-counts, kind="stable")[:most].tolist() if counts[index]]


def _about(
    evidence: Evidence, place: int, kind: str, text: str, shown: np.ndarray, action: str = ""
) -> Finding:
    task, rule = evidence.graph.forbid_rules[place]
    named = f"the rule of '{task.name}' that forbids `{rule.text}`" + (
        f" when `{rule.when.text}`" if rule.when else ""
    )
    remedy = f"Remove `{action}` from {named}." if action and action != rule.text else f"Remove {named}."
    return Finding(kind, text, remedy, task.name, rule.where, int(shown.argmax()))


def barred(evidence: Evidence, task: Task, lead: str) -> Finding | None:
    """An action without which random play cannot do the task, and with which it can."""
    column, controls = evidence.column(task.name), evidence.controls
    eligible = evidence.trace.state.eligible[:, column] & ~evidence.trace.last
    masked = _masking(evidence) & eligible[:, None, None]
    if controls is None or not masked.any():
        return None
    kept = controls.search(column, lambda percept: percept.mask)
    if kept is None or kept.completed[..., column].any():
        return None
    for action in _commonest(masked.any(axis=1).sum(axis=0), MOST_ACTIONS):
        freed = controls.search(column, _lifting(evidence, action=action))
        if freed and (done := int(freed.completed[..., column].sum())) >= FEWEST_COMPLETIONS:
            place, name = int(masked[..., action].sum(axis=0).argmax()), evidence.graph.action_names[action]
            shown = masked[:, place, action]
            text = (
                f"{lead} This rule masked `{name}` on {shown.sum():,} of the {eligible.sum():,} steps on "
                f"which it was eligible. In {len(freed.first) * ROWS:,} steps of random search, the task was "
                f"done {done:,} times with `{name}` allowed, and never without."
            )
            return _about(evidence, place, "barred", text, shown, name)
    return None


def costly(evidence: Evidence, troubled: bool) -> Iterator[Finding]:
    """Rules without which the same network scores more. One that has learned its rules asks for nothing
    that they forbid, so in a `troubled` run they are tried on random play."""
    controls, agent, masked = evidence.controls, evidence.agent, _masking(evidence)
    if controls is None or agent is None or not masked.any():
        return
    steps, wanted = (
        int((~evidence.trace.last).sum()),
        greedy(evidence.recording.q_values, evidence.recording.legal),
    )
    pressed = masked[np.arange(len(wanted)), :, wanted]
    for place in _commonest(pressed.sum(axis=0) * (pressed.sum(axis=0) >= PRESSING * steps), MOST_RULES):
        freed = score_of(controls.agent_with(_lifting(evidence, place)))
        if freed and freed.beats(agent, 3):
            text = (
                f"This rule masked the network's best action on {pressed[:, place].sum():,} of {steps:,} "
                f"steps. The same network scored {agent} with the rule, and {freed} without it."
            )
            yield _about(evidence, place, "costly_rule", text, pressed[:, place])
            return
    kept, applied = score_of(controls.rules_alone), np.asarray(masked.any(axis=2))
    for place in _commonest(applied.sum(axis=0), MOST_RULES) if troubled else ():
        freed = score_of(controls.at_random(_lifting(evidence, place)))
        if freed and kept and freed.beats(kept, 3):
            text = (
                f"This rule masked actions on {applied[:, place].sum():,} of {steps:,} steps, and the agent "
                f"scored {agent}. Random play scored {kept} with the rule, and {freed} without it."
            )
            yield _about(evidence, place, "costly_rule", text, applied[:, place])


def contradicted(evidence: Evidence) -> Iterator[Finding]:
    """Tasks that cannot be done without breaking a hard constraint."""
    state, graph = evidence.trace.state, evidence.graph
    completed, broken = (
        np.concatenate(
            [getattr(state, name), *(np.concatenate(getattr(one, name)) for one in evidence.played)]
        )
        for name in ("completed", "broken")
    )
    for task, done in zip(graph.tasks.values(), completed.T, strict=True):
        for constraint, breaks in zip(graph.constraints.values(), broken.T, strict=True):
            if constraint.hard and done.sum() >= FEWEST_COMPLETIONS and breaks[done].all():
                text = (
                    f"Task '{task.name}' was done {many(int(done.sum()), 'time')} in play, and each time "
                    f"that broke the hard constraint '{constraint.name}'."
                )
                remedy = f"Narrow `{constraint.never.text}`, so that it is false where '{task.name}' is done."
                own = np.flatnonzero(done[: len(state.completed)])
                moment = int(own[0]) if len(own) else None
                yield Finding("barred", text, remedy, task.name, constraint.never.where, moment)
