"""From a sweep's options to its jobs. Whatever can be refused is refused here, before any job starts."""

import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tidqn.errors import UserError
from tidqn.evaluation import protocol
from tidqn.evaluation.entrants import settings_of, shared_conditions
from tidqn.evaluation.results import check_baseline, differences, qualified
from tidqn.evaluation.sheets import plain_name
from tidqn.runs import preflight
from tidqn.runs.folder import Run
from tidqn.runs.transfer import MUST_MATCH, open_source
from tidqn.settings.schema import Settings
from tidqn.settings.variants import read_variant, section_of, split_names
from tidqn.sweeps.jobs import Job, Test, run_folder
from tidqn.sweeps.options import Options
from tidqn.teaching import registry
from tidqn.teaching.config import Config, resolve, shipped_graphs
from tidqn.teaching.pipeline import Pipeline

BASE, BASE_SEED = "base", 0
MAX_JOBS = 10_000

_FREE_TO_CHANGE = ("threads", "checkpoint_seconds", "graph", "init_from", "teacher", "plugins")
"""Between sittings: they are paths, or do not bear on what is learned."""


def plan(options: Options, shared: Mapping[str, Any], out: Path) -> list[Job]:
    """The base run first, then seed by seed, so that a sweep cut short has as much of each variant."""
    try:
        return _plan(options, shared, out, resolve)
    except _OtherRunError:
        # The runs that are there may be from before their environment's mask, text or options were read.
        with contextlib.suppress(UserError):
            return _plan(options, shared, out, functools.partial(resolve, infer=False))
        raise


class _OtherRunError(UserError):
    pass


def _plan(
    options: Options, shared: Mapping[str, Any], out: Path, resolve: Callable[..., Config]
) -> list[Job]:
    if not options.variants and not options.grid:
        raise UserError("Name what to compare, as in --variants baseline,taught or --grid gamma=0.9,0.99.")
    variants = options.variants or ["baseline"]
    seeds = protocol.parse_seeds(options.seeds, protocol.THESIS_TRAIN_SEEDS, "--seeds")
    test_seeds = protocol.parse_seeds(options.test_seeds, protocol.THESIS_TEST_SEEDS, "--test-seeds")
    count = len(variants) * len(seeds) * math.prod(map(len, options.grid.values()))
    if count > MAX_JOBS:
        raise UserError(f"That is {count:,} jobs, past the limit of {MAX_JOBS:,}. Split the sweep.")
    protocol.check_size(count, len(test_seeds), options.episodes)
    changes = options.model_dump(include={"sticky_actions", "epsilon", "random_starts", "max_steps"})
    rules = protocol.choose_protocol(options.protocol, **changes)

    base = None
    if options.base_steps is not None:
        untaught = _fitting(shared, _sections("baseline", shared))
        base = resolve(
            untaught | {"steps": options.base_steps, "seed": BASE_SEED, "variant": BASE}, "baseline"
        )
        shared = {**shared, "init_from": str(run_folder(out, BASE, BASE_SEED).resolve())}
    configs = [
        _with_stored_graph(one, out) for one in _variant_configs(variants, options.grid, shared, resolve)
    ]
    base = base and _with_stored_graph(base, out)
    every = configs if base is None else [base, *configs]
    labels = [plain_name(config.label) for config in every]
    if len(set(labels)) < len(labels):
        raise UserError(f"Two variants are called '{max(labels, key=labels.count)}'. Drop or rename one.")
    check_baseline(options.baseline, labels)
    conditions = shared_conditions([(f"'{config.label}'", config) for config in every], rules)
    for config in every:
        _check(config, None if config is base else base)

    test = Test(
        conditions=conditions, seeds=list(test_seeds), episodes=options.episodes, controls=options.controls
    )
    first = None if base is None else Job(base, run_folder(out, BASE, BASE_SEED), test)
    jobs = [] if first is None else [first]
    for seed, config in itertools.product(seeds, configs):
        seeded = replace(config, settings=config.settings.model_copy(update={"seed": seed}))
        jobs.append(Job(seeded, run_folder(out, config.label, seed), test, first))
    for job in jobs:
        _check_folder(job)
    return jobs


def _variant_configs(
    variants: Sequence[str],
    grid: Mapping[str, Sequence[Any]],
    shared: Mapping[str, Any],
    resolve: Callable[..., Config],
) -> Iterator[Config]:
    """A plugin's setting is for the variants that use the plugin. One that none uses gets refused."""
    sections = {variant: _sections(variant, shared) for variant in variants}
    unused = {key.partition(".")[0] for key in (*shared, *grid)} - set().union(*sections.values())
    for variant in variants:
        own = sections[variant] | unused
        axes = _fitting(grid, own)
        for values in itertools.product(*axes.values()):
            point = dict(zip(axes, values, strict=True))
            # A file goes by its name, so that the sweep can go on from another working folder.
            named = {key: Path(str(point[key])).name for key in point.keys() & {"graph"}}
            label = qualified(str(read_variant(variant)["variant"]), point | named)
            plugins = [*shared["plugins"], *split_names(point.get("plugins"))]
            yield resolve(_fitting(shared, own) | point | {"variant": label, "plugins": plugins}, variant)


def _with_stored_graph(config: Config, out: Path) -> Config:
    """A shipped graph may change with a release. A variant goes on with the text that its first runs had."""
    stored = next(run_folder(out, config.label, 0).parent.glob("seed-*/config.yaml"), None)
    if stored is None or config.settings.graph not in shipped_graphs():
        return config
    earlier = Run(stored.parent).config
    return (
        replace(config, graph_text=earlier.graph_text)
        if earlier.settings.graph == config.settings.graph
        else config
    )


def _sections(variant: str, shared: Mapping[str, Any]) -> set[str]:
    values = read_variant(variant)
    names = registry.for_environment(str(shared.get("env") or values.get("env") or Settings().env))
    for source in (values, shared):
        names += split_names(source.get("plugins")) + split_names(source.get("optional_plugins"))
    return {"env_options", *(section_of(registry.plugin_name(name)) for name in names)}


def _fitting(values: Mapping[str, Any], sections: set[str]) -> dict[str, Any]:
    return {
        key: value for key, value in values.items() if "." not in key or key.partition(".")[0] in sections
    }


def _check(config: Config, base: Config | None) -> None:
    if config.is_from_python:
        raise UserError(
            "A sweep's jobs run in other processes, which have no factory or class of this one. Give the "
            "environment as module:Env-v0, and each plugin as its file."
        )
    pipeline = Pipeline(config, config.settings.envs, training=True)
    preflight.check_expressions(config, list(preflight.first_steps(config)))
    if base is None and config.settings.init_from is not None:
        open_source(config, pipeline.design.heads)
    for key in MUST_MATCH:
        if base is not None and getattr(config.settings, key) != getattr(base.settings, key):
            raise UserError(
                f"'{config.label}' has another {key} than the base run, so it cannot start from its weights. "
                f"Give all runs one {key}, or drop --base-steps."
            )


def _check_folder(job: Job) -> None:
    """A run that is already there must be the one that is asked for now."""
    run = Run(job.folder)
    if not run.config_file.exists():
        return
    stored, asked = (
        {key: value for key, value in settings_of(config).items() if key not in _FREE_TO_CHANGE}
        | {"plugins": list(config.plugins), "transfer": config.settings.init_from is not None}
        for config in (run.config, job.config)
    )
    for key in differences([stored, asked]):
        raise _OtherRunError(
            f"{job.folder} was trained with {key}={stored.get(key)}, and this sweep asks for "
            f"{asked.get(key)}. Runs are never overwritten or mixed: choose another --out."
        )
