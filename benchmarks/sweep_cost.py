"""What the thesis's whole grid would cost, from rates measured on one core. Linux only: it pins a core.

Three of the nine variants are timed. Each of the others counts as the slowest of those.
"""

import json
import os
import tempfile
import time
from pathlib import Path

from record import record

import tidqn
from tidqn.evaluation.games import BATCH, play
from tidqn.runs.folder import Run
from tidqn.runs.player import Actor
from tidqn.sweeps.costs import costs_of
from tidqn.sweeps.options import read_request
from tidqn.sweeps.plan import plan

GRID = Path(__file__).resolve().parent.parent / "examples" / "sweeps" / "thesis.yaml"
TIMED = ("baseline", "locator-reward", "heads-action-shaping")
WARMUP, STEPS = 400, 1600
GAME_STEPS = 3000
"""Assumed: the thesis does not say how long its games were."""


def rates(variant: str, protocol) -> dict[str, float]:
    sizes = {"steps": WARMUP + STEPS, "warmup": WARMUP, "replay_size": 20_000}
    config = tidqn.configure(variant=variant, preset="thesis", graph="seaquest-thesis", threads=1, **sizes)
    with tempfile.TemporaryDirectory() as folder:
        run = Run(tidqn.train(config, folder, progress=False))
        training = json.loads(run.summary_file.read_text())["steps_per_second"]
        actor = Actor(run, BATCH)
    list(play(actor, protocol.model_copy(update={"max_steps": 2}), [(0, 0)]))  # Compiles the network.
    start = time.perf_counter()
    games = play(actor, protocol.model_copy(update={"max_steps": 400}), [(1, n) for n in range(BATCH)])
    playing = sum(game.measures["steps"] for game in games) / (time.perf_counter() - start)
    return {"training": training, "evaluation": round(playing, 1)}


def main() -> None:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    with tempfile.TemporaryDirectory() as folder:
        jobs = plan(*read_request(GRID, {}, {}), Path(folder))
        costs = costs_of(jobs)
    test = jobs[0].test
    measured = {variant: rates(variant, test.conditions.protocol) for variant in TIMED}
    slowest = {key: min(one[key] for one in measured.values()) for key in ("training", "evaluation")}
    hours = []
    for job in jobs:
        rate = measured.get(job.config.label if job.base else "baseline", slowest)
        played = len(test.seeds) * test.episodes * GAME_STEPS
        hours.append((job.config.settings.steps / rate["training"] + played / rate["evaluation"]) / 3600)

    record(
        "sweep-cost",
        {
            "steps_per_second_on_one_core": measured,
            "jobs": len(jobs),
            "training_steps": sum(job.config.settings.steps for job in jobs),
            "assumed_steps_a_game": GAME_STEPS,
            "core_hours": {
                "base": round(hours[0], 1),
                "longest_other": round(max(hours[1:]), 1),
                "all": round(sum(hours)),
            },
            "dry_run_core_hours": round(sum(cost.seconds for cost in costs.values()) / 3600),
        },
    )


if __name__ == "__main__":
    main()
