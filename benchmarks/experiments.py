"""The Atari experiments of the docs, on the seeds of the thesis's table B.1.

A run's games go under results/EXPERIMENT/runs as it finishes, and a run whose games are there is skipped. So
the work can be spread over days and machines, and processes with other `--seeds` can run side by side.
"""

import argparse
import itertools
import json
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from objects_table import GAMES, write_table
from record import hardware

import tidqn
from tidqn.evaluation.protocol import THESIS_TRAIN_SEEDS, parse_seeds

RESULTS = Path(__file__).resolve().parent.parent / "results"
NINE = (
    "baseline",
    "no-augmentation",
    "augmentation",
    "no-env-reward",
    "locator-reward",
    "action-shaping",
    "heads",
    "heads-augmentation",
    "heads-action-shaping",
)
MASKED = ("action-shaping", "heads-action-shaping")
CONTROLS: dict[str, dict[str, Any]] = {"random": {"epsilon": 1.0}, "unmasked": {"without": "masking"}}
"""Changes to the default protocol."""


@dataclass(frozen=True)
class Agent:
    settings: Mapping[str, Any]
    """The arguments of `tidqn.configure`, or with `run` those of `tidqn.distil`."""
    games: Mapping[str, int]
    """For each test seed, by protocol or by a name in `CONTROLS`."""
    seeds: int = 3
    """How many of the table's training seeds it takes."""
    max_steps: int | None = None
    """Of a test episode."""
    once: Mapping[str, int] = field(default_factory=dict)
    """As `games`, for the first training seed alone."""

    def games_of(self, seed: int) -> Mapping[str, int]:
        return {**self.games, **self.once} if seed == THESIS_TRAIN_SEEDS[0] else self.games


@dataclass(frozen=True)
class Report:
    agents: Sequence[str]
    """The others are compared with the first."""
    protocol: str = "default"


@dataclass(frozen=True)
class Experiment:
    name: str
    steps: int
    agents: Mapping[str, Agent]
    reports: Mapping[str, Report]

    def kept(self, agent: str, seed: int) -> Path:
        return RESULTS / self.name / "runs" / f"{agent}-{seed}"


HEADLINE = Experiment(
    "headline",
    500_000,
    {
        **{
            name: Agent({"variant": name}, {"default": 10, "thesis": 2}, 10)
            for name in ("baseline", "taught")
        },
        "locator+shaping": Agent({"plugins": "shaping,locator"}, {"default": 2}),
    },
    {
        "default": Report(("baseline", "taught")),
        "thesis": Report(("baseline", "taught"), "thesis"),
        "shaping": Report(("baseline", "locator+shaping")),
    },
)
RECHECK = Experiment(
    "recheck",
    HEADLINE.steps,
    {
        "taught": Agent({"variant": "taught"}, {"default": 1}),
        "locator+shaping": HEADLINE.agents["locator+shaping"],
    },
    {"report": Report(("locator+shaping", "taught"))},
)
"""The headline's taught agents again, with the graph as it is shipped."""
TEN_SEEDS = Experiment(
    "nine",
    300_000,
    {
        name: Agent({"variant": name}, {"default": 2}, 10, once={"random": 2} if name in MASKED else {})
        for name in NINE
    },
    {"report": Report(NINE), "against-shaping": Report(NINE[1:])},
)
FAULTS = Experiment(
    "faults",
    TEN_SEEDS.steps,
    {"action-shaping": Agent({"variant": "action-shaping"}, {"default": 2})}
    | {
        path.stem: Agent({"variant": path}, {"default": 2})
        for path in sorted(RESULTS.glob("faults/variants/*.yaml"))
    },
    {
        "count": Report(("steady-count", "blinking-count")),
        "mask-and-locator": Report(("action-shaping", "product-mask", "poor-locator")),
    },
)
LIMITS = {"montezuma": 4500}
"""Five minutes. The game has no clock, and an agent could stand in the next room for thirty."""
OBJECTS = [
    Experiment(
        f"objects/{graph}",
        500_000,
        {
            name: Agent(
                {"env": f"ALE/{game}-v5", "graph": graph, "variant": name}, games, max_steps=LIMITS.get(graph)
            )
            for name, games in {"taught": {"default": 1, "random": 1}, "baseline": {"default": 1}}.items()
        },
        {},
    )
    for graph, (game, _) in GAMES.items()
]
STUDENTS = Experiment(
    "students",
    1_000_000,
    {
        "margin": Agent(
            {"variant": "taught", "masking": {"margin": 0.5}, "steps": 500_000},
            {"unmasked": 10, "default": 2},
            1,
        ),
        "objects": Agent({"run": "seaquest-taught"}, {"default": 10}, 1),
        "pixels": Agent(
            {"run": "seaquest-taught", "observe": "pixels", "steps": 500_000},
            {"default": 10, "thesis": 10},
            1,
        ),
        "untaught-pixels": Agent(
            {"variant": "baseline", "observe": "pixels", "network": "fovea", "hidden": (256, 256)},
            {"default": 10, "thesis": 10},
            1,
        ),
    },
    {
        "margin": Report(("margin",)),
        "margin-unmasked": Report(("margin",), "unmasked"),
        "objects": Report(("objects",)),
        "pixels": Report(("untaught-pixels", "pixels")),
        "pixels-thesis": Report(("untaught-pixels", "pixels"), "thesis"),
    },
)
EXPERIMENTS = {one.name: [one] for one in (HEADLINE, RECHECK, TEN_SEEDS, FAULTS, STUDENTS, *OBJECTS)}
EXPERIMENTS["objects"] = OBJECTS


def carry_out(experiment: Experiment, name: str, seed: int, runs: Path, threads: int) -> None:
    agent, kept = experiment.agents[name], experiment.kept(name, seed)
    run = runs / experiment.name / kept.name
    episodes = agent.games_of(seed)
    protocols = [protocol for protocol in episodes if not (kept / protocol / "summary.json").exists()]
    if not protocols:
        return
    if (run / "config.yaml").exists():
        tidqn.resume(run)
    elif kept.exists():
        raise SystemExit(f"{kept} is unfinished, and its agent is not in {run}. Delete it to start again.")
    else:
        settings = {"steps": experiment.steps, **agent.settings, "seed": seed, "threads": threads}
        if "run" in settings:
            tidqn.distil(out=run, **settings)
        else:
            tidqn.train(tidqn.configure(**settings), run)
    for protocol in protocols:
        with tempfile.TemporaryDirectory() as scratch:
            games = tidqn.evaluate(
                run,
                scratch,
                episodes=episodes[protocol],
                max_steps=agent.max_steps,
                controls=False,
                workers=threads or None,
                **CONTROLS.get(protocol, {"protocol": protocol}),
            )
            (kept / protocol).mkdir(parents=True, exist_ok=True)
            config = (run / "config.yaml").read_text(encoding="utf-8")
            (kept / "config.yaml").write_text(config.replace(f"{RESULTS}/", "../../../"), encoding="utf-8")
            (kept / "hardware.txt").write_text(hardware() + "\n")
            shutil.copy(run / "summary.json", kept / "training.json")
            for file in ("episodes.csv", "summary.json"):
                shutil.copy(games / file, kept / protocol)


def write_reports(experiment: Experiment) -> None:
    """Each covers the training seeds that all of its agents have finished."""
    if experiment in OBJECTS:
        write_table(RESULTS / "objects")
    for name, report in experiment.reports.items():
        rows = [
            [experiment.kept(agent, seed) / report.protocol for agent in report.agents]
            for seed in THESIS_TRAIN_SEEDS
        ]
        finished = [games for row in rows if all((g / "summary.json").exists() for g in row) for games in row]
        if finished:
            with tempfile.TemporaryDirectory() as scratch:
                [first] = json.loads((finished[0] / "summary.json").read_text())["variants"]
                folder = tidqn.report(finished, scratch, baseline=first)
                shutil.copytree(folder, RESULTS / experiment.name / name, dirs_exist_ok=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", choices=EXPERIMENTS)
    parser.add_argument("--agents", nargs="*", help="By default all. With no name, only report.")
    parser.add_argument("--seeds", default="thesis")
    parser.add_argument("--runs", type=Path, default=Path("runs"))
    parser.add_argument("--threads", type=int, default=0, help="Results do not depend on it.")
    parser.add_argument("--no-report", action="store_true")
    arguments = parser.parse_args()
    experiments = EXPERIMENTS[arguments.experiment]
    agents = experiments[0].agents
    names = agents if arguments.agents is None else arguments.agents
    if unknown := set(names) - set(agents):
        parser.error(f"no agent is called {min(unknown)}. There are {', '.join(agents)}.")
    for seed in parse_seeds(arguments.seeds, THESIS_TRAIN_SEEDS, "--seeds"):
        for experiment, name in itertools.product(experiments, names):
            if seed in THESIS_TRAIN_SEEDS[: experiment.agents[name].seeds]:
                carry_out(experiment, name, seed, arguments.runs, arguments.threads)
    if not arguments.no_report:
        write_reports(experiments[0])


if __name__ == "__main__":
    main()
