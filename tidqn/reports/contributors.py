"""The plugins that have a say in a report: the game's own, and those that any of its runs used."""

from pathlib import Path

from pydantic import ValidationError

from tidqn.errors import UserError
from tidqn.evaluation.results import Evaluation, RunRecord
from tidqn.reports.results import Results
from tidqn.settings import local_code
from tidqn.settings.variants import split_names
from tidqn.teaching import registry
from tidqn.teaching.hooks import Plugin
from tidqn.teaching.report_parts import Section


class Contributors:
    def __init__(self, evaluation: Evaluation, folder: Path) -> None:
        self.plugins: dict[str, Plugin] = {}
        self.notes: list[str] = []
        users: dict[str, dict] = {}
        for one in evaluation.played:
            for name in split_names(one.run.settings.get("plugins")):
                users.setdefault(name, one.run.settings)
        if evaluation.conditions is not None:
            users = {name: {} for name in registry.for_environment(evaluation.conditions.env)} | users
        for given, settings in users.items():
            name = registry.plugin_name(given)
            prefix = f"{name}."
            own = {key.removeprefix(prefix): v for key, v in settings.items() if key.startswith(prefix)}
            try:
                # A stranger's summary.json must not choose the code that runs.
                local_code.require_trust(local_code.code_named("", [given]), folder)
                plugin = registry.find(given)
                self.plugins[name] = plugin(plugin.Settings.model_validate(own))
            except (UserError, ValidationError):
                self.notes.append(
                    f"The plugin '{given}' is not installed or trusted here, so its sections are left out."
                )
        self.metrics = {name: one for plugin in self.plugins.values() for name, one in plugin.metrics.items()}

    def masked(self, run: RunRecord) -> bool:
        """Where its record does not say, by whether it played with a plugin whose job is to mask."""
        if run.masked is not None:
            return run.masked
        names = set(map(registry.plugin_name, split_names(run.settings.get("plugins"))))
        kept = [self.plugins.get(name) for name in names - set(run.settings.get("without", ()))]
        return any(hasattr(one, "mask_actions") and not hasattr(one, "extract_objects") for one in kept)

    def sections(self, results: Results) -> list[Section]:
        hooks = registry.new_hook_registry()
        for name, plugin in reversed(self.plugins.items()):  # pluggy calls the last one first.
            hooks.register(plugin, name)
        return [section for given in hooks.hook.report_sections(results=results) for section in given]
