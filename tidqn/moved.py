"""Keeps the module paths of earlier releases importing. Nothing in tidqn uses them."""

import functools
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

MOVED = {
    "agent": "agents.agent",
    "archive": "files.archive",
    "chain": "teaching.chain",
    "checkpoints": "runs.checkpoints",
    "config": "teaching.config",
    "curves": "runs.curves",
    "design": "teaching.design",
    "documents": "settings.documents",
    "envs.practice": "runs.practice",
    "episodes": "runs.episodes",
    "evaluation.evaluator": "reports.evaluating",
    "exploration": "dqn.exploration",
    "graph.checking": "explain.checking",
    "hooks": "teaching.hooks",
    "keras_rl": "agents.keras_rl",
    "learner": "dqn.learner",
    "local_code": "settings.local_code",
    "models.difference_kernels": "models.differences.kernels",
    "models.difference_learner": "models.differences.learner",
    "models.difference_torso": "models.differences.torso",
    "network": "dqn.network",
    "observations": "teaching.observations",
    "outcomes": "agents.memory",
    "pipeline": "teaching.pipeline",
    "player": "runs.player",
    "preflight": "runs.preflight",
    "processor": "agents.processor",
    "progress": "runs.progress",
    "registry": "teaching.registry",
    "replay": "dqn.replay",
    "reports.parts": "teaching.report_parts",
    "rollout": "agents.loop",
    "runs": "runs.folder",
    "settings": "settings.schema",
    "simd": "models.differences.simd",
    "stopping": "runs.stopping",
    "supervisor": "dqn.supervisor",
    "trainer": "runs.callbacks",
    "training": "runs.launch",
    "transfer": "runs.transfer",
    "variants": "settings.variants",
    "exploration:choose_replay": "dqn.replay:head_to_update",
    "keras_rl:ClassicEnv": "envs.classic:ClassicEnv",
    "outcomes:Outcome": "agents.memory:TaggedReward",
    "outcomes:Situation": "agents.memory:PickledState",
    "pipeline:View": "teaching.pipeline:Percept",
    "rollout:learns_beside": "agents.configured:learns_beside",
    "rollout:shares_network": "agents.configured:shares_network",
}
"""Below `tidqn`: an old module with the one that does its job now, or `module:name` where a name went its own
way. An old path that is a package now takes its `__getattr__` from `forwarder`."""


def forwarder(old: str) -> Callable[[str], Any]:
    """A module's `__getattr__`, which finds the names that the module `old` had."""
    key = old.removeprefix("tidqn.")

    def find(name: str) -> Any:
        home, _, new_name = MOVED.get(f"{key}:{name}", f"{MOVED[key]}:{name}").partition(":")
        if name.startswith("__"):
            raise AttributeError(f"module {old!r} has no attribute {name!r}")
        return getattr(import_module(f"tidqn.{home}"), new_name)

    return find


class _OldPaths(MetaPathFinder, Loader):
    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        known = name.startswith("tidqn.") and name.removeprefix("tidqn.") in MOVED
        return ModuleSpec(name, self) if known else None

    def exec_module(self, module: ModuleType) -> None:
        key = module.__name__.removeprefix("tidqn.")
        home = import_module(f"tidqn.{MOVED[key]}")
        strays = [entry.partition(":")[2] for entry in MOVED if entry.startswith(f"{key}:")]
        if strays:
            names = [name for name in (*vars(home), *strays) if not name.startswith("_")]
            vars(module).update(__getattr__=forwarder(module.__name__), __all__=names)
        else:
            sys.modules[module.__name__] = home


@functools.cache
def install() -> None:
    sys.meta_path.append(_OldPaths())
