"""The three supervisors of option heads on the office: how often each picks the graph's head, and the score.

Each run trains under the graph's choice. In the test episodes its own supervisor chooses.
"""

import argparse
import contextlib
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from record import record

import tidqn
from tidqn.envs.catalogue import make_batch
from tidqn.runs.folder import Run
from tidqn.runs.player import TEST_EPSILON, Actor
from tidqn.runs.rollout import rollout
from tidqn.teaching.pipeline import Pipeline

OFFICE = Path(__file__).resolve().parent.parent / "examples" / "office"
EPISODES, TEST_SEED = 30, 1_000_000


def configured(supervisor: str, seed: int, steps: int) -> Any:
    task = {"env": "office:Office-v0", "graph": OFFICE / "office.yaml", "variant": "guided"}
    task["plugins"] = "options"
    return tidqn.configure(**task, options={"supervisor": supervisor}, seed=seed, steps=steps, threads=1)


def trial(supervisor: str, seed: int, steps: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        run = tidqn.train(configured(supervisor, seed, steps), Path(scratch, "run"), progress=False)
        actor = Actor(Run.open(run), EPISODES)
    rule, agreed = Pipeline(configured("graph", seed, steps), EPISODES, training=False), []
    (scores, lengths), playing = np.zeros((2, EPISODES)), np.ones(EPISODES, bool)
    config, random = actor.pipeline.config, np.random.default_rng(TEST_SEED)
    decisions = rollout(
        actor.pipeline,
        make_batch(config.env, config.settings, EPISODES),
        range(TEST_SEED, TEST_SEED + EPISODES),
        lambda percept: actor.choose(percept, TEST_EPSILON, random.random((EPISODES, 2))),
    )
    with contextlib.closing(decisions):
        while playing.any():
            moment = next(decisions).percept.moment
            step = moment.step
            agreed.append(np.mean(moment.head == rule.process(step, moment.action).moment.head))
            scores += step.reward * playing
            lengths += playing & ~step.first
            playing &= ~(step.terminated | step.truncated)
    means = {"score": scores.mean(), "length": lengths.mean(), "agreement": np.mean(agreed)}
    return {name: round(float(mean), 4) for name, mean in means.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--steps", type=int, default=30_000)
    arguments = parser.parse_args()
    sys.path.append(str(OFFICE))
    warnings.filterwarnings("ignore", "Plugin .* is left out")
    runs = {
        supervisor: [trial(supervisor, seed, arguments.steps) for seed in range(arguments.seeds)]
        for supervisor in ("graph", "learned", "bayesian")
    }
    record("supervisors", {"steps": arguments.steps, "test_episodes": EPISODES, "by_seed": runs})


if __name__ == "__main__":
    main()
