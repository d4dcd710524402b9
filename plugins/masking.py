"""Action masks from the task graph."""

import operator
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from tidqn import AgentDesign, Context, Moment, Plugin, PluginSettings, UserError, hookimpl


class MaskingSettings(PluginSettings):
    forbid: bool = True
    """Take away the actions that an eligible task forbids."""
    prefer: bool = False
    """While any prefer rule applies, allow only the preferred actions."""
    own_head: bool = False
    """Apply a task's rules only while its own option head acts."""
    form: Literal["exclude", "product"] = "exclude"
    """product is the thesis's equation 4.1: Q times the mask, in the greedy choice alone."""
    # Left out where it is off, so that runs from before it existed have the settings of today's.
    margin: Annotated[float, Field(ge=0)] = Field(default=0.0, exclude_if=operator.not_)
    """Train each masked action's value to lie this far below the best allowed one, in typical rewards."""

    @model_validator(mode="after")
    def _masks_something(self) -> Self:
        if not (self.forbid or self.prefer):
            raise ValueError("with forbid and prefer both off, nothing is masked.")
        if self.margin and self.form == "product":
            raise ValueError(
                "margin needs form=exclude, since a product keeps the mask out of training. Set "
                "masking.margin=0."
            )
        return self


class Masking(Plugin):
    """Limits the agent to the actions that the graph allows: when greedy, when exploring, and in targets."""

    Settings = MaskingSettings
    needs = ("graph",)

    @hookimpl
    def setup(self, context: Context) -> None:
        graph, settings = context.graph, self.settings
        if not context.env.action_names:
            raise UserError(
                f"masking needs discrete actions, and {context.env.id} has {context.env.action_space}."
            )
        if settings.own_head and "options" not in context.plugins:
            raise UserError("masking.own_head needs option heads. Add 'options' to --plugins.")
        if settings.prefer and not settings.forbid and not graph.prefer_rules:
            raise UserError(
                "masking has nothing to mask: the graph has no prefer rule, or the plugin whose facts they "
                "read is not in --plugins."
            )
        self._forbids, self._prefers = graph.forbids, graph.prefers
        self._heads = [
            np.array([graph.heads.index(task.head) for task, _ in rules], int)
            for rules in (graph.forbid_rules, graph.prefer_rules)
        ]

    @hookimpl
    def design_agent(self, design: AgentDesign) -> None:
        design.mask_by_product |= self.settings.form == "product"
        design.mask_margin = max(design.mask_margin, self.settings.margin)

    @hookimpl
    def mask_actions(self, moment: Moment) -> np.ndarray:
        state = moment.graph
        forbidding, preferring = state.forbidding & self.settings.forbid, state.preferring
        if self.settings.own_head:
            forbidding = forbidding & (moment.head[:, None] == self._heads[0])
            preferring = preferring & (moment.head[:, None] == self._heads[1])
        allowed = ~self._forbids.actions(forbidding, state.computed)
        if not self.settings.prefer:
            return allowed
        # Forbidding outranks preferring.
        preferred = allowed & self._prefers.actions(preferring, state.computed)
        return np.where(preferred.any(axis=1, keepdims=True), preferred, allowed)
