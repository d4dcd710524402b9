"""Teach a DQN with a small task graph, and measure whether the teaching helped.

The names in `__all__` and the module `tidqn.backend` are the public API. They load on first use, so
`import tidqn` does not wait for TensorFlow.
"""

import pkgutil
from importlib import import_module
from typing import TYPE_CHECKING, Any

from tidqn import moved
from tidqn.version import __version__ as __version__

__path__ = pkgutil.extend_path(__path__, __name__)
moved.install()

if TYPE_CHECKING:
    from tidqn.agents.agent import DQNAgent, OptionHeadsAgent
    from tidqn.agents.processor import PluginProcessor
    from tidqn.envs.interface import Step
    from tidqn.errors import UserError, suggest
    from tidqn.explain.explaining import explain_run
    from tidqn.files import atomic_write
    from tidqn.reports.evaluating import evaluate
    from tidqn.reports.merging import report
    from tidqn.reports.results import Results, Variant
    from tidqn.runs.launch import resume, train
    from tidqn.runs.player import load_player
    from tidqn.sweeps.sweeper import sweep
    from tidqn.teaching.config import configure
    from tidqn.teaching.design import AgentDesign, AuxiliaryLoss, Mirror, SideInput
    from tidqn.teaching.hooks import (
        Context,
        GameTrace,
        Moment,
        Play,
        Plugin,
        PluginSettings,
        StateMaps,
        Training,
        hookimpl,
    )
    from tidqn.teaching.report_parts import Chart, Metric, Section, Table

_HOMES = {
    "agents.agent": ["DQNAgent", "OptionHeadsAgent"],
    "teaching.config": ["configure"],
    "teaching.design": ["AgentDesign", "AuxiliaryLoss", "Mirror", "SideInput"],
    "envs.interface": ["Step"],
    "errors": ["UserError", "suggest"],
    "reports.evaluating": ["evaluate"],
    "explain.explaining": ["explain_run"],
    "files": ["atomic_write"],
    "teaching.hooks": [
        "Context",
        "GameTrace",
        "Moment",
        "Play",
        "Plugin",
        "PluginSettings",
        "StateMaps",
        "Training",
        "hookimpl",
    ],
    "runs.player": ["load_player"],
    "agents.processor": ["PluginProcessor"],
    "reports.merging": ["report"],
    "teaching.report_parts": ["Chart", "Metric", "Section", "Table"],
    "reports.results": ["Results", "Variant"],
    "sweeps.sweeper": ["sweep"],
    "runs.launch": ["resume", "train"],
}

__all__ = [
    "AgentDesign",
    "AuxiliaryLoss",
    "Chart",
    "Context",
    "DQNAgent",
    "GameTrace",
    "Metric",
    "Mirror",
    "Moment",
    "OptionHeadsAgent",
    "Play",
    "Plugin",
    "PluginProcessor",
    "PluginSettings",
    "Results",
    "Section",
    "SideInput",
    "StateMaps",
    "Step",
    "Table",
    "Training",
    "UserError",
    "Variant",
    "atomic_write",
    "configure",
    "evaluate",
    "explain_run",
    "hookimpl",
    "load_player",
    "report",
    "resume",
    "suggest",
    "sweep",
    "train",
]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"tidqn.{module}"), name)
    if name in moved.MOVED:
        return import_module(f"tidqn.{name}")
    raise AttributeError(f"module 'tidqn' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
