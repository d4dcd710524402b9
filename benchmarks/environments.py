"""The default settings on environments that people bring. Needs: pip install '.[examples]'

python benchmarks/environments.py [TASK...]     # each run takes one core, and goes on if it was stopped
"""

import csv
import json
import shutil
import sys
from pathlib import Path

import numpy as np
from record import RESULTS, record

import tidqn

TASKS = {"fetch": ("minigrid:MiniGrid-Fetch-5x5-N2-v0", 100_000)}
SEEDS = (1, 2, 3)
WORK = Path("runs", "environments")


def score(task: str, seed: int) -> float:
    """The last checkpoint's mean over 100 test episodes."""
    (env, steps), run = TASKS[task], WORK / f"{task}-{seed}"
    if run.exists():
        tidqn.resume(run)
    else:
        tidqn.train(tidqn.configure(env=env, steps=steps, seed=seed, threads=1), run)
    shutil.rmtree(run / "evaluation", ignore_errors=True)
    with (tidqn.evaluate(run, run / "evaluation", episodes=10, workers=1) / "episodes.csv").open() as file:
        return round(float(np.mean([float(row["score"]) for row in csv.DictReader(file)])), 3)


for task in sys.argv[1:] or TASKS:
    stored = RESULTS / f"environment-{task}.json"
    scores = json.loads(stored.read_text())["scores"] if stored.exists() else {}
    for seed in SEEDS:
        if str(seed) not in scores:
            scores[str(seed)] = score(task, seed)
            record(f"environment-{task}", {"env": TASKS[task][0], "steps": TASKS[task][1], "scores": scores})
