"""`guided` against an untaught agent, random play and Stable-Baselines3's PPO, on ten tasks.

    pip install '.[examples]' stable-baselines3
    python benchmarks/suite.py [--tasks Office,Taxi] [--agents guided,unguided] [--workers 2]

It goes on from the runs in results/suite/runs, and then writes the tables and the figure beside them.
"""

import argparse
import json
import os
import time
from importlib.metadata import version
from pathlib import Path

import joblib
import suite_runs
from record import RESULTS, hardware
from suite_report import write_report
from suite_tasks import ABLATED, MEANS, TASKS

SEEDS = {"guided": 5, "unguided": 5, "random": 5, "ppo": 3} | {f"no-{means}": 3 for means in MEANS}
"""Counted from 1."""


def run_and_store(path: Path, task: str, agent: str, seed: int) -> None:
    if path.exists():
        return
    start = time.process_time()
    result = {"format": 1, "task": task, "agent": agent, "seed": seed}
    result |= suite_runs.run(TASKS[task], agent, seed)
    result |= {"hardware": hardware(), "tidqn": version("tidqn")}
    path.with_suffix(".partial").write_text(json.dumps(result) + "\n")
    path.with_suffix(".partial").rename(path)
    print(f"{path.stem}: {result.get('score', '')} in {time.process_time() - start:.0f} s", flush=True)


def names_among(known: dict) -> dict:
    def names(text: str) -> list[str]:
        if unknown := set(text.split(",")) - known.keys():
            raise argparse.ArgumentTypeError(f"no '{min(unknown)}'. Choose from: {', '.join(known)}")
        return text.split(",")

    return {"type": names, "default": list(known)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tasks", **names_among(TASKS))
    parser.add_argument("--agents", **names_among(SEEDS))
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--out", type=Path, default=RESULTS.parent / "suite")
    asked = parser.parse_args()
    (asked.out / "runs").mkdir(parents=True, exist_ok=True)
    joblib.Parallel(asked.workers, batch_size=1)(
        joblib.delayed(run_and_store)(asked.out / "runs" / f"{task}.{agent}.{seed}.json", task, agent, seed)
        for seed in range(1, max(SEEDS.values()) + 1)
        for task in asked.tasks
        for agent in asked.agents
        if seed <= SEEDS[agent] and (task in ABLATED or not agent.startswith("no-"))
    )
    write_report(asked.out)


if __name__ == "__main__":
    main()
