"""A trained run's config with fewer plugins or no advice, for tests of what its network does alone."""

from collections.abc import Collection
from dataclasses import replace

from tidqn.errors import UserError
from tidqn.teaching import registry
from tidqn.teaching.config import Config
from tidqn.teaching.hooks import Plugin


def _feeds_the_network(plugin: type[Plugin], config: Config) -> bool:
    hooks = ["side_inputs", "choose_head", *["extract_objects"] * (config.settings.observe == "objects")]
    return any(hasattr(plugin, hook) for hook in hooks)


def parts_to_leave_out(config: Config) -> list[str]:
    return [*config.plugins, *["advice"] * bool(config.settings.advice)]


def without(config: Config, names: Collection[str]) -> Config:
    config = config.advised(None) if "advice" in names else config
    for name in filter(config.plugins.__contains__, names):
        if _feeds_the_network(config.plugins[name], config):
            raise UserError(
                f"The network of '{config.label}' reads what the plugin '{name}' gives, so it cannot play "
                "without it. `tidqn distil` makes one that can."
            )
    kept = tuple(given for given in config.settings.plugins if registry.plugin_name(given) not in names)
    fewer = replace(
        config,
        settings=config.settings.model_copy(update={"plugins": kept}),
        plugin_settings={name: own for name, own in config.plugin_settings.items() if name not in names},
    )
    try:
        fewer.graph  # noqa: B018
    except UserError as error:
        raise UserError(f"'{config.label}' cannot play without {', '.join(names)}. {error}") from None
    return fewer


def graph_maskers(config: Config) -> list[str]:
    """The plugins that do no more in play than to mask by the graph's rules. None, if it has no rules."""
    graph = config.graph
    if not (graph.forbid_rules or graph.prefer_rules or any(task.entries for task in graph.tasks.values())):
        return []
    return [
        name
        for name, plugin in config.plugins.items()
        if "graph" in plugin.needs
        and hasattr(plugin, "mask_actions")
        and not hasattr(plugin, "extract_facts")
        and not _feeds_the_network(plugin, config)
    ]


def is_masked(config: Config) -> bool:
    """Whether a plugin can take actions away. tidqn's own do so only by the graph's rules."""
    foreign = (one for one in config.plugins.values() if not one.__module__.startswith("tidqn."))
    return bool(graph_maskers(config)) or any(hasattr(one, "mask_actions") for one in foreign)
