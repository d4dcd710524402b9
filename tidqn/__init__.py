"""Teach a DQN with a small task graph, and measure whether the teaching helped.

The names in `__all__` and the module `tidqn.backend` are the public API. They load on first use, so
`import tidqn` does not wait for TensorFlow.
"""

import pkgutil
from importlib import import_module
from typing import TYPE_CHECKING, Any

__path__ = pkgutil.extend_path(__path__, __name__)
__version__ = "0.1.0"

if TYPE_CHECKING:
    from tidqn.agent import DQNAgent, OptionHeadsAgent
    from tidqn.config import configure
    from tidqn.design import AgentDesign, AuxiliaryLoss, Mirror, SideInput
    from tidqn.envs.interface import Step
    from tidqn.errors import UserError, suggest
    from tidqn.evaluation.evaluator import evaluate
    from tidqn.explain.explaining import explain_run
    from tidqn.files import atomic_write
    from tidqn.hooks import (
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
    from tidqn.player import load_player
    from tidqn.processor import PluginProcessor
    from tidqn.reports.merging import report
    from tidqn.reports.parts import Chart, Metric, Section, Table
    from tidqn.reports.results import Results, Variant
    from tidqn.sweeps.sweeper import sweep
    from tidqn.training import resume, train

_HOMES = {
    "agent": ["DQNAgent", "OptionHeadsAgent"],
    "config": ["configure"],
    "design": ["AgentDesign", "AuxiliaryLoss", "Mirror", "SideInput"],
    "envs.interface": ["Step"],
    "errors": ["UserError", "suggest"],
    "evaluation.evaluator": ["evaluate"],
    "explain.explaining": ["explain_run"],
    "files": ["atomic_write"],
    "hooks": [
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
    "player": ["load_player"],
    "processor": ["PluginProcessor"],
    "reports.merging": ["report"],
    "reports.parts": ["Chart", "Metric", "Section", "Table"],
    "reports.results": ["Results", "Variant"],
    "sweeps.sweeper": ["sweep"],
    "training": ["resume", "train"],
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
    raise AttributeError(f"module 'tidqn' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
