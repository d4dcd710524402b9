"""Can `guided` hurt? It and the untaught agent learn random tasks, and are held to the exact optimum.

    python benchmarks/referee.py            # the reported tasks; run it again to go on after a stop
    python benchmarks/referee.py --first 1000 --tasks 20 --hard 10    # others, to tune on

A score is the share of the way from random play to the optimum. Each task has one training seed, its own.
`advised` is `guided` with advice too, which has nothing to do with the task.
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

from random_tasks import ACTIONS, Task, TaskEnv
from record import record

import tidqn

STEPS = 12_000
FIRST = 200
"""The first reported seed. Those below it, and those from 1,000, have had a part in choosing the defaults."""


def outcome(task: Task, variant: str, advised: bool = False) -> tuple[float, float]:
    """Its share of the way to the optimum, and how often an episode breaks the constraint."""

    def make() -> TaskEnv:
        return TaskEnv(task)

    graph = task.graph | ({"advice": [{"action": f"(obs[0] + {task.seed}) % {ACTIONS}"}]} if advised else {})
    config = tidqn.configure(env=make, graph=graph, variant=variant, steps=STEPS, seed=task.seed, threads=1)
    with tempfile.TemporaryDirectory() as folder:
        player = tidqn.load_player(tidqn.train(config, folder, progress=False), env=make, epsilon=0)
    score, broken = task.judge(player)
    return (score - task.chance()) / (task.optimum() - task.chance()), broken


def case(task: Task) -> dict[str, Any]:
    guided, broken = outcome(task, "guided")
    found = {"broken": broken}
    if not task.hard:
        found = {"untaught": outcome(task, "unguided")[0], "advised": outcome(task, "guided", True)[0]}
    return {"seed": task.seed, **task.kind} | {k: round(v, 4) for k, v in {"guided": guided, **found}.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=FIRST, help="The first task's seed.")
    parser.add_argument("--tasks", type=int, default=60)
    parser.add_argument("--hard", type=int, default=20, help="More tasks, which have a hard constraint.")
    parser.add_argument("--keep", type=Path, default=Path("runs/referee"), help="Finished cases go here.")
    asked = parser.parse_args()
    asked.keep.mkdir(parents=True, exist_ok=True)
    cases = []
    for number in range(asked.tasks + asked.hard):
        task = Task(asked.first + number, hard=number >= asked.tasks)
        if not (path := asked.keep / f"{task.seed}{'-hard' * task.hard}.json").exists():
            path.write_text(json.dumps(case(task)))
        cases.append(json.loads(path.read_text()))
        print(cases[-1], flush=True)
    summary: dict[str, Any] = {"steps": STEPS}
    for name in ("guided", "advised"):
        gaps = [one[name] - one["untaught"] for one in cases[: asked.tasks]]
        summary[name] = {
            "within_5_percent": sum(gap >= -0.05 for gap in gaps),
            "over_15_percent_below": sum(gap < -0.15 for gap in gaps),
            "over_5_percent_above": sum(gap > 0.05 for gap in gaps),
        }
    summary["breaking"] = sum(one["broken"] > 0 for one in cases[asked.tasks :])
    if (asked.first, asked.tasks, asked.hard) == (FIRST, 60, 20):
        record("referee", summary | {"cases": cases})
    print(summary)
