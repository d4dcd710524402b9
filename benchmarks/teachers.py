"""Does an agent start at its teacher's level, and end above it? Advice, demonstrations and students.

    python benchmarks/teachers.py inventory queue demonstrations
    python benchmarks/teachers.py students --landers SWEEP    # the folder of suite/lunar-lander.yaml's sweep

Runs are kept, so the same command goes on after a stop. Only seeds 6 to 10 are recorded; tune on others.
"""

import argparse
import csv
import importlib
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from record import record

import tidqn
from tidqn.runs.folder import Run
from tidqn.runs.player import Actor
from tidqn.teaching.pipeline import opening

EXAMPLES = Path(__file__).parents[1] / "examples"
sys.path += [str(EXAMPLES / name) for name in ("inventory", "queue", "demonstrations")]
INVENTORY = {"env": "inventory:Inventory-v0", "variant": "taught"}
ORDER_UP_TO_28 = {"graph": EXAMPLES / "inventory/stock.yaml"}
TESTS = {"eval_every": 5000, "eval_episodes": 50}


def kept(name: str, seed: int, make: Callable[[Path], Any]) -> Path:
    if not (folder := asked.keep / f"{name}-{seed}").exists():
        make(folder)
    elif not Run(folder).finished:
        tidqn.resume(folder, progress=False)
    return folder


def trained(name: str, seed: int, **settings: Any) -> Path:
    return kept(
        name,
        seed,
        lambda out: tidqn.train(tidqn.configure(seed=seed, threads=1, **settings), out, progress=False),
    )


def column(table: Path, name: str = "score") -> list[float]:
    with table.open() as file:
        return [float(row[name]) for row in csv.DictReader(file)]


def exact(run: Path | None, task: str) -> float:
    """The score of the run's greedy play as it would be used, or with no run the optimum."""

    def policy(seen: np.ndarray) -> np.ndarray:
        size = len(seen)
        actor = Actor(Run.open(str(run)), size)
        return actor.decide(opening(seen, size), np.zeros(size, int), 0.0, np.ones((size, 2))).action

    return round(importlib.import_module(task).exact_score(run and policy), 1)


def advised(task: str, seed: int, bad: tuple[int, ...] = (), **settings: Any) -> dict[str, Any]:
    """`regret` is a training episode's loss against the optimum. Each `bad` action is always advised."""
    # It is tested before it has learned anything, and so gives the rule's score on the same episodes.
    rule = trained(f"{task}-rule", seed, steps=16, **settings, **TESTS)
    runs = {"advised": trained(task, seed, **settings, **TESTS)}
    runs["untaught"] = trained(f"{task}-untaught", seed, env=settings["env"])
    for action in bad:
        graph = {"advice": [{"action": action}]}
        runs[f"always_{action}"] = trained(f"{task}-always-{action}", seed, **settings | {"graph": graph})
    best = exact(None, task)
    found = {
        name: {"exact": exact(run, task), "regret": round(best - np.mean(column(run / "episodes.csv")), 1)}
        for name, run in runs.items()
    }
    tests = {"rule_test": column(rule / "tests.csv")[0], "tests": column(runs["advised"] / "tests.csv")}
    return {"optimum": best, "rule": exact(rule, task), **found, **tests}


def inventory(seed: int) -> Iterator[dict[str, Any]]:
    yield advised("inventory", seed, bad=(0, 10), **INVENTORY, **ORDER_UP_TO_28)


def queue(seed: int) -> Iterator[dict[str, Any]]:
    graph = EXAMPLES / "queue/fares.yaml"
    yield advised("admission", seed, env="admission:Admission-v0", variant="taught", graph=graph)


def demonstrations(seed: int) -> Iterator[dict[str, Any]]:
    os.environ["MINARI_DATASETS_PATH"] = str(sets := asked.keep.resolve() / "data-sets")
    for name, env, steps, every in (
        ("mountain_car", "MountainCar-v0", 20_000, 1000),
        ("door_key", "minigrid:MiniGrid-DoorKey-8x8-v0", 30_000, 5000),
    ):
        if not (sets / (data_set := f"{name}/scripted-v0")).exists():
            importlib.import_module(name).record(range(5000, 5010), data_set)
        run = trained(name, seed, env=env, demos=data_set, steps=steps, eval_every=every, eval_episodes=30)
        yield {"env": env, "eval_every": every, "tests": column(run / "tests.csv")}


def students(seed: int) -> Iterator[dict[str, Any]]:
    def student(name: str, teacher: Path, **settings: Any) -> Path:
        settings |= {"seed": seed, "threads": 1, "progress": False}
        return kept(name, seed, lambda out: tidqn.distil(teacher, out, **settings))

    rule = trained("inventory-rule", seed, steps=16, **INVENTORY, **ORDER_UP_TO_28, **TESTS)
    run = student("inventory-student", rule, imitation_steps=7500, steps=50_000)
    yield {"env": INVENTORY["env"], "teacher": exact(rule, "inventory"), "student": exact(run, "inventory")}

    [teacher] = [
        path.parent
        for path in asked.landers.rglob("config.yaml")
        if (one := Run(path.parent).config).label == "guided" and one.settings.seed % 5 == seed % 5
    ]
    run = student("lander-student", teacher, imitation_steps=20_000, steps=60_000)
    if not (report := asked.keep / f"lander-games-{seed}").exists():
        tidqn.evaluate([teacher, run], report, episodes=5, controls=False, workers=1, progress=False)
    theirs, ours = (
        np.array(
            [score for score, name in zip(column(table), _variants(table), strict=True) if name == label]
        )
        for table in [report / "episodes.csv"]
        for label in ("guided", "student of guided")
    )
    error = (ours - theirs).std(ddof=1) / np.sqrt(len(ours))
    figures = {"teacher": theirs.mean(), "student": ours.mean(), "standard_error": error}
    won = Run(run).checkpoints.read_newest(["trial"])["trial"]["won"]
    yield {"env": "LunarLander-v3", "took_over": won} | {key: round(one, 1) for key, one in figures.items()}


def _variants(table: Path) -> list[str]:
    with table.open() as file:
        return [row["variant"] for row in csv.DictReader(file)]


if __name__ == "__main__":
    experiments = {one.__name__: one for one in (inventory, queue, demonstrations, students)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiments", nargs="+", choices=experiments)
    parser.add_argument("--seeds", type=int, nargs="+", default=[6, 7, 8, 9, 10])
    parser.add_argument("--keep", type=Path, default=Path("runs/teachers"))
    parser.add_argument("--landers", type=Path, default=Path("runs/lunar-lander"))
    asked = parser.parse_args()
    for experiment in asked.experiments:
        cases = []
        for seed in asked.seeds:
            for case in experiments[experiment](seed):
                cases.append({"seed": seed, **case})
                print(cases[-1], flush=True)
        if asked.seeds == parser.get_default("seeds"):
            record(f"teachers-{experiment}", {"cases": cases})
