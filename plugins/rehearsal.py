"""Replay that dwells on the steps that led to a completed task."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from tidqn import AgentDesign, Context, Moment, Plugin, PluginSettings, UserError, hookimpl


class RehearsalSettings(PluginSettings):
    share: Annotated[float, Field(gt=0, lt=1)] = 0.25
    """The share of each batch that is drawn from those steps."""
    reach: Annotated[float, Field(ge=1, le=10_000)] = 7.0
    """How many steps before the completion they lie, on average."""


class Rehearsal(Plugin):
    """Draws part of each batch from the steps before a task was done, as much for a rare task as for any."""

    Settings = RehearsalSettings
    needs = ("graph",)

    @classmethod
    def settings_for(cls, graph: Any) -> Mapping[str, Any]:
        return {"fade_hints": 0.5}

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        return None if context.graph.completable else "No task of the graph has a 'done'."

    @hookimpl
    def setup(self, context: Context) -> None:
        if obstacle := self.obstacle(context):
            raise UserError(f"Plugin 'rehearsal' has nothing to rehearse. {obstacle}")

    @hookimpl
    def design_agent(self, design: AgentDesign) -> None:
        design.event_share, design.event_reach = self.settings.share, self.settings.reach

    @hookimpl
    def mark_events(self, moment: Moment) -> np.ndarray:
        advanced = (moment.graph.stage > moment.before.stage) & ~moment.step.first[:, None]
        return np.where(advanced.any(axis=1), advanced.argmax(axis=1) + 1, 0)
