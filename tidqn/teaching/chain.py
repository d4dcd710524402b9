"""The plugins of one run, as live objects whose hooks are called in order."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from tidqn.envs.interface import Step
from tidqn.errors import UserError
from tidqn.teaching import registry
from tidqn.teaching.config import Config
from tidqn.teaching.hooks import Context


class PluginChain:
    def __init__(
        self, config: Config, size: int, *, restored: bool = False, only: Collection[str] | None = None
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
        self._hooks = {name: getattr(hooks.hook, name).get_hookimpls() for name in registry.HOOK_NAMES}
        context = Context(config.env, size, config.settings, config.graph, tuple(self.plugins), restored)
        self.call("setup", context=context)

    def results(self, hook: str, **arguments: Any) -> Iterator[tuple[str, Any]]:
        """Call each plugin in turn, and yield its name and answer unless that is None."""
        for implementation in self._hooks[hook]:
            result = implementation.function(*[arguments[name] for name in implementation.argnames])
            if result is not None:
                yield implementation.plugin_name, result

    def answers(self, hook: str) -> bool:
        return bool(self._hooks[hook])

    def call(self, hook: str, **arguments: Any) -> dict[str, Any]:
        return dict(self.results(hook, **arguments))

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
            declared = self.plugins[name].supplies
            if found.keys() != set(declared):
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
