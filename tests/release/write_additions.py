"""Writes the kinds of file that commit 1cf1de5 added to `v1/`'s, and the values that go with them.

Run it with that commit installed, not a checkout:

    python tests/release/write_additions.py tests/release/1cf1de5
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import readings
import write_fixtures
from write_fixtures import EXAMPLES, SMALL

import tidqn

RUNS = {
    "guided": {
        "variant": "guided",
        "env": "Taxi-v4",
        "graph": "graphs/taxi.yaml",
        "hidden": [4, 8],
        "max_episode_steps": 30,
    },
    "objects": {
        "variant": "taught",
        "env": "ALE/Freeway-v5",
        "graph": "freeway",
        "max_episode_steps": 50,
    },
    "normalised": {
        "env": "CartPole-v1",
        "wrappers": ["gymnasium.wrappers.NormalizeObservation"],
        "eval_every": 40,
        "eval_episodes": 2,
    },
}


def write_all(scratch):
    Path("graphs").mkdir()
    shutil.copy(EXAMPLES / "taxi" / "graph.yaml", "graphs/taxi.yaml")
    for name, settings in RUNS.items():
        tidqn.train(tidqn.configure(**SMALL | settings, steps=160), f"runs/{name}", progress=False)
    tidqn.distil("runs/guided", "runs/student", progress=False, **SMALL, steps=160)

    expected, observations = {"runs": {}, "evaluations": {}}, {}
    for name in (*RUNS, "student"):
        run, evaluation = Path("runs", name), Path("evaluations", name)
        seen = observations[name] = write_fixtures.observations_of(
            tidqn.configure(env=RUNS.get(name, RUNS["guided"])["env"])
        )
        resumed = shutil.copytree(run, scratch / name)
        tidqn.resume(resumed, 176, progress=False)
        summary = readings.document(resumed / "summary.json")
        expected["runs"][name] = {
            "q_values": readings.q_values(run, seen),
            "resumed": {
                "summary": {key: summary[key] for key in ("steps", "episodes", "updates", "replay")},
                "q_values": readings.q_values(resumed, seen),
            },
        }
        tidqn.evaluate(run, evaluation, **readings.GAMES)
        expected["evaluations"][evaluation.as_posix()] = {
            "scores": readings.scores(evaluation),
            "statistics": readings.statistics(evaluation),
        }
    expected["best"] = readings.q_values("runs/normalised", observations["normalised"], checkpoint="best")
    assert expected["best"] != expected["runs"]["normalised"]["q_values"], "The last would pass for the best."
    tidqn.export("runs/normalised", "export/agent.keras")
    write_fixtures.write_memory()
    np.savez_compressed("observations.npz", **observations)
    Path("expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    write_fixtures.main(Path(sys.argv[1]), write_all)
