"""Taught against untaught, on the worked examples and on the classic control tasks.

    python benchmarks/examples.py mountain-car taxi freeway
    python benchmarks/examples.py cartpole acrobot

Each writes `results/benchmarks/example-NAME.json`, with a row for each run. Finished runs stay in `--runs`
and are used again, so delete them after a change to the code.
"""

import argparse
import csv
import shutil
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from record import record

import tidqn
from tidqn.settings.schema import FAST_SMALL_INPUTS, Settings, preset_values

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
FREEWAY = EXAMPLES / "freeway"
VARIANTS = ("taught", "untaught")
UNSET = FAST_SMALL_INPUTS.keys() - preset_values("fast", "vector", atari=False).keys()
SMALL = {
    **preset_values("fast", "vector", atari=False),
    **{key: Settings.model_fields[key].default for key in ("network", *UNSET)},
    "env_mask": False,
}
"""The learner for all but Freeway."""


@dataclass(frozen=True)
class Case:
    settings: dict[str, Any]
    teaching: list[str]
    goal: float
    window: int
    """The goal is reached when this many training episodes in a row average it."""
    test_games: int = 16
    extractors: list[str] = field(default_factory=list)


def case(name: str, env: str, *rest: Any) -> dict[str, Case]:
    return {name: Case({"env": env, "graph": EXAMPLES / name / "graph.yaml", **SMALL}, *rest)}


CASES = {
    **case("cartpole", "CartPole-v1", ["shaping", "masking"], 400, 20),
    **case("acrobot", "Acrobot-v1", ["shaping", "masking"], -150, 20),
    **case("mountain-car", "MountainCar-v0", ["shaping"], -150, 20),
    **case("taxi", "Taxi-v4", ["shaping", "masking"], 0, 100),
    "freeway": Case(
        {"config": FREEWAY / "settings.yaml"},
        ["shaping"],
        goal=20,
        window=2,
        test_games=2,
        extractors=[str(FREEWAY / "tidqn_freeway/freeway.py")],
    ),
}


def read_column(path: Path, name: str) -> np.ndarray:
    with path.open(encoding="utf-8", newline="") as file:
        return np.array([float(row[name]) for row in csv.DictReader(file)])


def steps_to_goal(run: Path, goal: float, window: int) -> int | None:
    scores, steps = (read_column(run / "episodes.csv", name) for name in ("score", "total_steps"))
    totals = np.cumsum([0, *scores])
    reached = np.flatnonzero(totals[window:] - totals[:-window] >= goal * window)
    return int(steps[reached[0] + window - 1]) if len(reached) else None


def train(one: Case, variant: str, seed: int, folder: Path, stop: int | None) -> tuple[Path, int]:
    settings = {**one.settings, "plugins": one.extractors + one.teaching * (variant == "taught")}
    if variant == "untaught":
        settings.pop("graph", None)
    config = tidqn.configure(**settings, seed=seed, threads=1)
    # The schedules are pinned by now, so a run that stops early is the first part of a whole one.
    changes = {"variant": variant, "steps": stop or config.settings.steps}
    config = replace(config, settings=config.settings.model_copy(update=changes))
    if not (folder / "learning_curve.png").exists():
        # Begun again, since a resumed run differs from an unbroken one.
        shutil.rmtree(folder, ignore_errors=True)
        tidqn.train(config, folder, progress=False)
    return folder, config.settings.steps


def measure(name: str, seeds: list[int], runs: Path, stop: int | None) -> None:
    one = CASES[name]
    plan = [(variant, seed) for seed in seeds for variant in VARIANTS]
    runs = runs / f"to-{stop}" if stop else runs
    trained = [train(one, variant, seed, runs / f"{name}-{variant}-{seed}", stop) for variant, seed in plan]
    with tempfile.TemporaryDirectory() as scratch:
        test = {"test_seeds": 1000, "episodes": one.test_games, "workers": 1, "progress": False}
        games = tidqn.evaluate([run for run, _ in trained], Path(scratch, "test"), **test) / "episodes.csv"
        with games.open(encoding="utf-8", newline="") as file:
            played = list(csv.DictReader(file))
    rows = []
    for (variant, seed), (run, steps) in zip(plan, trained, strict=True):
        scores = [
            float(game["score"])
            for game in played
            if int(game["train_seed"]) == seed and game["variant"] == variant
        ]
        rows.append(
            {
                "variant": variant,
                "seed": seed,
                "steps": steps,
                "steps_to_goal": steps_to_goal(run, one.goal, one.window),
                "test_games": len(scores),
                "test_score": round(float(np.mean(scores)), 2),
            }
        )
    taught, untaught = (summarise([row for row in rows if row["variant"] == kind]) for kind in VARIANTS)
    result = {
        "command": f"python benchmarks/examples.py {name} --seeds {len(seeds)}"
        + f" --stop {stop}" * bool(stop),
        "teaching": one.teaching,
        "goal": f"{one.window} training episodes in a row average at least {one.goal:g}",
        "taught": taught,
        "untaught": untaught,
        "steps_ratio": round(taught["median_steps_to_goal"] / untaught["median_steps_to_goal"], 3),
        "runs": rows,
    }
    record(f"example-{name}", result)


def summarise(rows: list[dict[str, Any]]) -> dict[str, float]:
    """A run that never reached the goal counts as its whole budget, so it makes the median a lower bound."""
    return {
        "reached_goal": sum(row["steps_to_goal"] is not None for row in rows),
        "median_steps_to_goal": float(np.median([row["steps_to_goal"] or row["steps"] for row in rows])),
        "mean_test_score": round(float(np.mean([row["test_score"] for row in rows])), 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="+", choices=list(CASES))
    parser.add_argument("--seeds", type=int, default=5, help="Train from the seeds 1 to this.")
    parser.add_argument("--stop", type=int, help="End each run at this step, with its schedules unchanged.")
    parser.add_argument("--runs", type=Path, default=ROOT / "runs/examples")
    arguments = parser.parse_args()
    for name in arguments.names:
        measure(name, list(range(1, arguments.seeds + 1)), arguments.runs, arguments.stop)


if __name__ == "__main__":
    main()
