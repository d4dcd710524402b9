"""The completion vector: the graph's state as an input of the network."""

import operator
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import networkx as nx
import numpy as np
from pydantic import Field

from tidqn import AgentDesign, Context, Moment, Plugin, PluginSettings, SideInput, UserError, hookimpl

NAME = "completion"
_PLACES: Mapping[str, Any] = {"concatenate": "output", "layers": "layers", "direct": "values"}


class CompletionSettings(PluginSettings):
    join: Literal["concatenate", "hidden", "subnetwork", "direct", "adjacency", "layers"] = "concatenate"
    """concatenate: to the last hidden layer's units, as in the thesis. hidden: to that layer's input.
    subnetwork: there too, after layers of its own. direct: linearly onto the Q-values.
    adjacency: as subnetwork, with the live edges of the graph's adjacency matrix added.
    layers: to the input of every hidden layer."""
    layers: tuple[Annotated[int, Field(ge=1, le=4096)], ...] = (32,)
    """Widths of the sub-network."""
    # Left out where it is off, so that runs from before it existed have the settings of today's.
    stage: bool = Field(default=False, exclude_if=operator.not_)
    """Add the stage: how much of each task with a `done` is done."""


class Completion(Plugin):
    """Joins the completion vector, one bit for each condition of the graph, to the network."""

    Settings = CompletionSettings
    needs = ("graph",)

    @hookimpl
    def setup(self, context: Context) -> None:
        graph = context.graph
        column = {name: index for index, name in enumerate([*graph.conditions, *graph.tasks])}
        staged = graph.completable if self.settings.stage else ()
        self._shares = [index for index, name in enumerate(graph.tasks) if name in staged]
        # A graph with no condition still has tasks to complete, unless the stage shows them.
        self._bits = [column[name] for name in graph.completion or (() if self._shares else graph.tasks)]
        links: nx.DiGraph = graph.dag.subgraph(column)
        edges = sorted(
            (column[a], column[b], data["negated"], data["kind"]) for a, b, data in links.edges(data=True)
        )
        if self.settings.join == "adjacency" and not edges:
            raise UserError("completion.join=adjacency needs a graph in which some task has needs.")
        # A task leads to its sub-tasks while it is eligible, and to later tasks once it is achieved.
        self._sources = [source + len(graph.tasks) * (kind == "holds") for source, _, _, kind in edges]
        self._negated = np.array([negated for _, _, negated, _ in edges], bool)

    @hookimpl
    def design_agent(self, design: AgentDesign) -> None:
        join = self.settings.join
        layers = self.settings.layers if join in ("subnetwork", "adjacency") else ()
        if self._bits or self._shares:  # A graph of advice alone has nothing to complete.
            design.side_inputs.append(SideInput(NAME, _PLACES.get(join, "hidden"), layers))

    @hookimpl
    def side_inputs(self, moment: Moment) -> Mapping[str, np.ndarray]:
        if not (self._bits or self._shares):
            return {}
        state = moment.graph
        nodes = np.concatenate([state.conditions, state.achieved, state.eligible], axis=1)
        bits = nodes[:, self._bits]
        if self.settings.join == "adjacency":
            # The matrix's other cells are always zero, so only its edges are given.
            bits = np.concatenate([bits, nodes[:, self._sources] != self._negated, state.eligible], axis=1)
        return {NAME: np.concatenate([bits, state.stage[:, self._shares]], axis=1) if self._shares else bits}
