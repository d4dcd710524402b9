"""The plugins of one run, as live objects whose hooks are called in order."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np

from tidqn.envs.interface import Step
from tidqn.errors import UserError
from tidqn.teaching import registry
from tidqn.teaching.config import Config


class PluginChain:
    def __init__(
        self,
        config: Config,
        size: int,
        *,
        restored: bool = False,
        only: Collection[str] | None = None,
        training: bool = False,
    ) -> None:
        """With `restored`, the caller goes on to `set_state`. `only` leaves the other plugins out."""
        self.size = size
        self.plugins = {
            name: plugin(config.plugin_settings[name])
            for name, plugin in config.plugins.items()
            if only is None or name in only
        }
        hooks = registry.new_hook_registry()
        for name, plugin in self.plugins.items():
            hooks.register(plugin, name)
        needs = registry.needs_of(config.plugins)
        self._hooks = {
            name: _in_calling_order(getattr(hooks.hook, name).get_hookimpls(), needs)
            for name in registry.HOOK_NAMES
        }
        self._supplies = {name: set(plugin.facts_for(config.graph)) for name, plugin in self.plugins.items()}
        context = replace(
            config.context, size=size, plugins=tuple(self.plugins), restored=restored, training=training
        )
        self.call("setup", context=context)

    def results(self, hook: str, **arguments: Any) -> Iterator[tuple[str, Any]]:
        """Call each plugin in turn, and yield its name and answer unless that is None."""
        for implementation in self._hooks[hook]:
            result = implementation.function(*[arguments[name] for name in implementation.argnames])
            if result is not None:
                yield implementation.plugin_name, result

    def implementing(self, *hooks: str) -> list[str]:
        """The plugins that have any of these hooks."""
        return [*dict.fromkeys(one.plugin_name for hook in hooks for one in self._hooks[hook])]

    def call(self, hook: str, **arguments: Any) -> dict[str, Any]:
        return dict(self.results(hook, **arguments)) if self._hooks[hook] else {}

    def rows(self, plugin: str, what: str, value: Any, *tail: int | None) -> np.ndarray:
        """`value`, once it is known to have one row for each environment. None in `tail` is any length."""
        array = np.asarray(value)
        wanted = (self.size, *tail)
        if array.ndim != len(wanted) or any(
            w not in (None, n) for w, n in zip(wanted, array.shape, strict=True)
        ):
            shown = ", ".join("any" if length is None else str(length) for length in wanted)
            raise UserError(f"Plugin '{plugin}' gave {what} with shape {list(array.shape)}, not [{shown}].")
        return array

    def extract_facts(self, step: Step) -> dict[str, np.ndarray]:
        facts: dict[str, np.ndarray] = {}
        for name, found in self.results("extract_facts", step=step, facts=facts):
            declared = self._supplies[name]
            if found.keys() != declared:
                raise UserError(f"Plugin '{name}' supplies {sorted(declared)}, but gave {sorted(found)}.")
            for fact, value in found.items():
                fits = getattr(value, "shape", None) == (self.size,)
                facts[fact] = value if fits else self.rows(name, f"the fact '{fact}'", value)
        return facts

    def get_state(self) -> dict[str, Any]:
        return self.call("get_state")

    def set_state(self, states: Mapping[str, Any]) -> None:
        for implementation in self._hooks["set_state"]:
            if implementation.plugin_name in states:
                implementation.function(states[implementation.plugin_name])


def _in_calling_order(implementations: list[Any], needs: nx.DiGraph) -> list[Any]:
    """In the order of the plugins, but as early or as late as `tryfirst` or `trylast` and the needs allow."""
    own = {one.plugin_name: one for one in implementations}
    rank = dict.fromkeys(needs, 0) | {name: one.trylast - one.tryfirst for name, one in own.items()}
    hurried = {before for name in needs if rank[name] < 0 for before in nx.ancestors(needs, name)}
    rank |= dict.fromkeys(hurried, -1)
    order = nx.lexicographical_topological_sort(needs, lambda name: (rank[name], name))
    return [own[name] for name in order if name in own]
