"""The three supervisors of option heads on the office: how often each picks the graph's head, and the score.

Each run trains under the graph's choice. In the test episodes its own supervisor chooses.
"""

import argparse
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from record import record
from suite_runs import play
from suite_tasks import EXAMPLES, TASKS

import tidqn
from tidqn.runs.folder import Run
from tidqn.runs.player import TEST_EPSILON, Actor
from tidqn.teaching.pipeline import Pipeline

TASK = TASKS["Office"]
EPISODES = 30


def configured(supervisor: str, seed: int, steps: int) -> Any:
    task = {"env": TASK.env, "graph": EXAMPLES / TASK.graph, "variant": "guided", "plugins": "options"}
    return tidqn.configure(**task, options={"supervisor": supervisor}, seed=seed, steps=steps, threads=1)


def trial(supervisor: str, seed: int, steps: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        run = tidqn.train(configured(supervisor, seed, steps), Path(scratch, "run"), progress=False)
        actor = Actor(Run.open(run), EPISODES)
    rule, agreed = Pipeline(configured("graph", seed, steps), EPISODES, training=False), []

    def act(step: Any, last: np.ndarray, draws: np.ndarray) -> np.ndarray:
        decision = actor.decide(step, last, TEST_EPSILON, draws)
        agreed.append(np.mean(decision.percept.moment.head == rule.process(step, last).moment.head))
        return decision.action

    return play(actor.pipeline.config, EPISODES, act) | {"agreement": round(float(np.mean(agreed)), 4)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--steps", type=int, default=30_000)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "Plugin .* is left out")
    runs = {
        supervisor: [trial(supervisor, seed, arguments.steps) for seed in range(arguments.seeds)]
        for supervisor in ("graph", "learned", "bayesian")
    }
    record("supervisors", {"steps": arguments.steps, "test_episodes": EPISODES, "by_seed": runs})


if __name__ == "__main__":
    main()
