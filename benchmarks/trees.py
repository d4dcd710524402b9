"""How much of a network's score its exported rules keep. It writes `results/benchmarks/trees.json`.

    python benchmarks/trees.py FOLDER

It trains each run `FOLDER/<task>-<seed>` that is not there yet, and keeps each export's figures beside it,
so the same command goes on where it stopped. An export that misses a target is made again with `--leaves 16`,
and both are recorded. LunarLander has no target, and gets its best tree of 16 leaves at once.
"""

import argparse
import json
import sys
import time
from pathlib import Path
from typing import Any

from record import record

import tidqn
from tidqn.evaluation.advice_alone import config_of_advice
from tidqn.rules.search import FEW, play, standard_error
from tidqn.runs.folder import Run
from tidqn.runs.rollout import AdvicePolicy
from tidqn.teaching.pipeline import Pipeline

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
STOCK, LANDER = EXAMPLES / "inventory" / "stock.yaml", EXAMPLES / "lunar-lander" / "graph.yaml"
TASKS: dict[str, dict[str, Any]] = {
    "cartpole": {"env": "CartPole-v1", "steps": 40_000},
    "acrobot": {"env": "Acrobot-v1", "steps": 40_000},
    "mountain-car": {"env": "MountainCar-v0", "steps": 40_000},
    "inventory": {"env": "inventory:Inventory-v0", "graph": STOCK, "variant": "taught", "steps": 100_000},
    "lunar-lander": {"env": "LunarLander-v3", "graph": LANDER, "variant": "guided", "steps": 80_000},
}
SEEDS = {"inventory": range(6, 11), "lunar-lander": range(1, 3)}
"""Those that are not 1 to 5."""
DUEL_SEED, DUEL_EPISODES = 3, 500
"""Episodes for the tree against the rule of thumb, which neither chose the tree nor gave its score."""


def measure(task: str, seed: int, folder: Path, leaves: int | None) -> dict[str, Any]:
    run, out = folder / f"{task}-{seed}", folder / f"{task}-{seed}.yaml"
    if not run.exists():
        tidqn.train(tidqn.configure(**TASKS[task], seed=seed, threads=1), run, progress=False)
    elif not Run.open(run).finished:
        tidqn.resume(run, progress=False)
    config = Run.open(run).config
    out.unlink(missing_ok=True)
    started = time.process_time()
    rules = tidqn.export(run, out, leaves=leaves)
    seconds = time.process_time() - started
    means = {name: float(scores.mean()) for name, scores in rules.scores.items()}
    row = {"task": task, **config.settings.model_dump(include={"env", "seed", "steps", "variant"})}
    row |= {name: round(mean, 2) for name, mean in means.items()}
    row |= {
        "episodes": len(rules.scores["rules"]),
        "leaves": rules.leaves,
        "gain_kept": round((means["rules"] - means["chance"]) / (means["network"] - means["chance"]), 4),
        "keeps_score": rules.keeps_score,
        "export_cpu_seconds": round(seconds, 1),
    }
    if task == "inventory":
        pipelines = (Pipeline(config_of_advice(file, config), FEW, training=False) for file in (out, STOCK))
        tree, rule = (play(AdvicePolicy(one), DUEL_SEED, range(DUEL_EPISODES))[0] for one in pipelines)
        row["over_the_rule"] = round(float((tree - rule).mean()), 2)
        row["over_the_rule_error"] = round(standard_error(tree - rule), 2)
    return row | {"file": rules.text}


def remembered(task: str, seed: int, folder: Path, leaves: int | None = None) -> dict[str, Any]:
    kept = folder / f"{task}-{seed}{f'-{leaves}-leaves' if leaves else ''}.json"
    if not kept.exists():
        row = measure(task, seed, folder, leaves)
        with tidqn.atomic_write(kept) as file:
            file.write(json.dumps(row).encode())
    return json.loads(kept.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--seeds", nargs="+", type=int)
    arguments = parser.parse_args()
    sys.path.insert(0, str(STOCK.parent))
    rows = []
    for task in arguments.tasks:
        for seed in arguments.seeds or SEEDS.get(task, range(1, 6)):
            leaves = 16 if task == "lunar-lander" else None
            row = remembered(task, seed, arguments.folder, leaves)
            if not (row["keeps_score"] or leaves):
                row["with_leaves_16"] = remembered(task, seed, arguments.folder, 16)
            rows.append(row)
    record("trees", {"command": "python benchmarks/trees.py FOLDER", "rows": rows})


if __name__ == "__main__":
    main()
