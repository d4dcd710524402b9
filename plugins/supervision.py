"""The Bayesian supervisor of `options` (Rajagopal, 2021, 6.2.5), which learns the graph's choice of head."""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from tidqn import Context, Moment, Table, UserError, suggest

KEPT = 4000
"""The most steps that are kept for each head."""
MOST_VARIABLES = 100
_LARGEST = float(np.finfo(np.float32).max)


class BayesianSupervisor:
    def __init__(self, context: Context, facts: Sequence[str]) -> None:
        graph = context.graph
        self._heads, self._tasks = graph.heads, list(graph.tasks)
        vector = graph.completion or [name for name in graph.tasks if name in graph.completable]
        self._names = list(dict.fromkeys([*vector, *facts]))
        if not 0 < len(self._names) <= MOST_VARIABLES:
            raise UserError(
                f"options.supervisor=bayesian takes 1 to {MOST_VARIABLES} conditions, tasks with a `done` "
                f"and options.facts in all, not {len(self._names)}."
            )
        self._rows = [np.zeros((0, len(self._names)), np.float32) for _ in self._heads]
        self._strides = np.ones(len(self._heads), np.int64)
        """A head keeps one in this many of its steps, so that a rare one keeps them all."""
        self._random = np.random.default_rng(context.settings.seed)

    def _read(self, moment: Moment) -> np.ndarray:
        state = moment.graph
        values = dict(zip(self._tasks, state.stage.T, strict=True)) | dict(state.values)
        for name in self._names:  # Only a step shows which facts the other plugins give.
            if name not in values:
                raise UserError(f"options.facts: there is no fact or task '{name}'. {suggest(name, values)}")
        table = np.array([values[name] for name in self._names], np.float64).T
        return np.clip(np.nan_to_num(table, nan=-_LARGEST), -_LARGEST, _LARGEST).astype(np.float32)

    def watch(self, moment: Moment, heads: np.ndarray) -> None:
        kept = self._random.random(len(heads)) * self._strides[heads] < 1
        values = self._read(moment)
        for head in np.unique(heads[kept]):
            rows = np.concatenate([self._rows[head], values[kept & (heads == head)]])
            if len(rows) > KEPT:
                rows = rows[self._random.random(len(rows)) < 0.5]
                self._strides[head] *= 2
            self._rows[head] = rows

    @functools.cached_property
    def _network(self) -> Any:
        from tidqn.models.bayesian import BayesianNetwork

        labels = np.repeat(np.arange(len(self._heads)), [len(rows) for rows in self._rows])
        values = np.concatenate(self._rows).astype(np.float64)
        return BayesianNetwork(values, labels, self._strides[labels], len(self._heads))

    def choose(self, moment: Moment) -> np.ndarray | None:
        """None if it has watched nothing."""
        has_watched = any(map(len, self._rows))
        return self._network.posterior(self._read(moment)).argmax(axis=1) if has_watched else None

    def get_state(self) -> dict[str, Any]:
        rows = {str(head): own for head, own in enumerate(self._rows)}
        return {"rows": rows, "strides": self._strides.copy(), "random": self._random.bit_generator.state}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self._rows = [state["rows"][str(head)] for head in range(len(self._heads))]
        self._strides, self._random.bit_generator.state = np.array(state["strides"]), state["random"]
        self.__dict__.pop("_network", None)

    def tables(self) -> Iterator[Table]:
        network = self._network
        right = [
            np.mean(network.posterior(rows).argmax(axis=1) == head) if len(rows) else None
            for head, rows in enumerate(self._rows)
        ]
        yield Table(
            "supervisor",
            "The supervisor's prior",
            ["Head", "Probability", "Chosen where the graph chose it"],
            list(zip(self._heads, network.prior, right, strict=True)),
            "The head that acts has the greatest product of this probability and one from each table below. "
            "Both columns are over the training steps that it was fitted to.",
        )
        for variable, name in enumerate(self._names):
            parent = network.parents.get(variable)
            given, above = ([], []) if parent is None else ([self._names[parent]], self._levels(parent))
            chances, seen = network.tables[variable], np.argwhere(network.counts[variable].sum(axis=-1))
            rows = [[self._heads[at[0]], *(above[level] for level in at[1:]), *chances[*at]] for at in seen]
            title = f"P({name} | {', '.join(['head', *given])})"
            yield Table(f"supervisor-{variable}", title, ["Head", *given, *self._levels(variable)], rows)

    def _levels(self, variable: int) -> list[str]:
        cuts = [f"{cut:.4g}" for cut in self._network.cuts[variable]]
        seen = np.unique(np.concatenate([rows[:, variable] for rows in self._rows]))
        if len(seen) == len(cuts) + 1:
            return [f"{value:.4g}" for value in seen]
        middle = [f"{low} to {high}" for low, high in itertools.pairwise(cuts)]
        return [f"up to {cuts[0]}", *middle, f"above {cuts[-1]}"] if cuts else ["any"]
