"""The suite's tables and its figure, from the stored runs."""

import json
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from suite_tasks import ABLATED, ABLATION_STEPS, MEANS, TASKS, Task

from tidqn.reports import comparisons, statistics

Runs = list[dict[str, Any]]
CURVES = {"guided": ("guided", "#0072b2"), "unguided": ("untaught", "#d55e00")}
LEVELS = {"random": ("random under guided's masks", "#777777", "x"), "ppo": ("PPO", "#009e73", "D")}


def steps_to_goal(task: Task, runs: Runs) -> np.ndarray:
    """Infinite for a run that did not get there."""
    every = task.test_every
    passed = (
        [test[0] // every * every for test in run["tests"] if task.is_passed(test, task.goal)] for run in runs
    )
    return np.array([min(steps, default=math.inf) for steps in passed])


def curves(task: Task, runs: Runs) -> np.ndarray:
    """[runs, tests]. A run that ended early keeps its last score."""
    scores = ([test[1] for test in run["tests"]] for run in runs)
    return np.array([np.pad(own, (0, task.steps // task.test_every - len(own)), "edge") for own in scores])


def speed(task: Task, runs: Runs) -> str:
    if not runs:
        return "not run"
    steps = steps_to_goal(task, runs)
    median = f"{np.median(steps):,.0f}" if np.median(steps) < math.inf else "not reached"
    return f"{median} ({np.isfinite(steps).sum()}/{len(steps)})"


def score(task: Task, runs: Runs) -> str:
    return (
        f"{np.mean([run['score'] for run in runs]):.{2 if abs(task.goal) < 1 else 1}f}" if runs else "not run"
    )


def verdict(task: Task, guided: Runs, untaught: Runs) -> str:
    """On the area under the curve of tests."""
    if (
        not (guided and untaught)
        or statistics.smallest_p_value(len(guided), len(untaught)) >= statistics.ALPHA
    ):
        return comparisons.UNDECIDED
    first, second = (statistics.without_noise(curves(task, runs).mean(axis=1)) for runs in (guided, untaught))
    p = float(statistics.permutation_p_value(first, second))
    ahead = statistics.interquartile_mean(first) > statistics.interquartile_mean(second)
    word = (
        comparisons.NO_DIFFERENCE
        if p >= statistics.ALPHA
        else comparisons.HELPED
        if ahead
        else comparisons.HURT
    )
    return f"{word} (p = {p:.2g})"


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def draw(found: dict[Any, Runs], path: Path) -> None:
    figure = Figure(figsize=(14, 5.6), layout="constrained")
    for axes, (name, task) in zip(figure.subplots(2, 5).flat, TASKS.items(), strict=True):
        for agent, (label, colour) in CURVES.items():
            if runs := found[name, agent]:
                scores = curves(task, runs)
                steps = task.test_every * np.arange(1, scores.shape[1] + 1)
                axes.plot(steps, np.median(scores, axis=0), color=colour, label=label)
                axes.fill_between(
                    steps, scores.min(axis=0), scores.max(axis=0), color=colour, alpha=0.15, lw=0
                )
        for agent, (label, colour, marker) in LEVELS.items():
            if runs := found[name, agent]:
                mean = np.mean([run["score"] for run in runs])
                axes.plot(task.steps, mean, marker, color=colour, label=label, clip_on=False)
        axes.axhline(task.goal, color="black", lw=0.8, ls=":", label="goal")
        axes.set(title=name, xlim=(0, task.steps))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False
    )
    figure.supxlabel("Training steps", size="medium")
    figure.supylabel("Test score: median and range of seeds", size="medium")
    figure.savefig(path, dpi=100)


def write_report(folder: Path) -> None:
    found: dict[Any, Runs] = defaultdict(list)
    for run in (json.loads(path.read_text()) for path in sorted((folder / "runs").glob("*.json"))):
        found[run["task"], run["agent"]].append(run)
    main = [
        [
            name,
            task.gives,
            f"{task.goal:g}" + f" in {task.longest:g} steps" * (task.longest < math.inf),
            f"{task.steps:,}",
            *(speed(task, found[name, agent]) for agent in CURVES),
            *(score(task, found[name, agent]) for agent in (*CURVES, *LEVELS)),
            verdict(task, *(found[name, agent] for agent in CURVES)),
        ]
        for name, task in TASKS.items()
    ]
    header = ["Task", "The graph gives", "Goal", "Budget", "Steps to goal: guided", "untaught"]
    header += ["Final score: guided", "untaught", "random", "PPO", "Verdict"]
    left_out = [
        [means, *(speed(TASKS[name], found[name, agent]) for name in ABLATED)]
        for means, agent in [("nothing", "guided"), *((means, f"no-{means}") for means in MEANS)]
    ]
    machines = sorted({run["hardware"] for runs in found.values() for run in runs})
    parts = [
        "# The suite",
        f"From `python benchmarks/suite.py`, one core a run, on: {'; '.join(machines)}.\n"
        "[The method](../../docs/suite.md) says how to read it.",
        table(header, main),
        "![Test scores during training on each task](curves.png)",
        "## What each means adds",
        f"Steps to the goal. A run that leaves something out has {ABLATION_STEPS:,} at most.",
        table(["Left out of `guided`", *ABLATED], left_out),
    ]
    (folder / "report.md").write_text("\n\n".join(parts) + "\n")
    draw(found, folder / "curves.png")
    print(f"Wrote {folder / 'report.md'}")
