"""Writes a file of every stored format, and the values that go with them.

Run it with commit c2fae1e installed, not a checkout, and name a new folder:

    python tests/release/write_fixtures.py tests/release/v1

A release's folder is never written again: it stands for what that release's users have.
"""

import contextlib
import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import gymnasium
import numpy as np
import readings

import tidqn

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
NEVER_READ = ("tensorboard", "figures", "tables", "report.*", "*.html", "job.log", ".lock", "seeds.npz")
PICTURES = ("learning_curve.png", "bisimulation.png", "robustness.png", "mistakes-*.png", "d.png")

# Play stays random, so a resumed run meets the same states on every processor.
SMALL = {"hidden": [8], "envs": 2, "warmup": 40, "batch_size": 16, "update_every": 4, "target_every": 70}
SMALL |= {"replay_size": 100, "learning_rate": 0.01, "final_learning_rate": 0.005, "epsilon_end": 1.0}
HEADS = """\
# Every head acts. No observation shows the fifth steps, so a learned supervisor departs from this graph.
actions: [left, right]
facts:
  spin: obs[3]
conditions:
  turning_right: spin > 0
  fifth_step: steps % 5 == 4
tasks:
  rest: {needs: [fifth_step], priority: 1, done: abs(spin) > 9}
  push_right: {needs: [turning_right], progress: -spin}
  push_left: {needs: [not turning_right], progress: spin}
"""
RUNS = {
    "plain": {
        "env": "Taxi-v4",
        "graph": "graphs/taxi.yaml",
        "plugins": ["shaping", "masking", "completion"],
        "hidden": [4, 8],
        "replay_size": 40,
        "max_episode_steps": 30,
    },
    "heads": {
        "env": "CartPole-v1",
        "graph": "graphs/heads.yaml",
        "plugins": ["shaping", "options"],
        "options": {"supervisor": "learned"},
        "frame_stack": 2,
    },
    "seaquest": {
        # With completion, the Q-values depend on the run's own copy of the locator.
        "plugins": ["shaping", "locator", "practice", "completion"],
        "locator": {"weights": "own-locator.npz"},
        "practice": {"tasks": ["collect_divers"], "share": 1.0, "keep": 2},
        "envs": 1,
        "steps": 600,
        "update_every": 40,
        "max_episode_steps": 150,
        "replay_size": 200,
    },
    "bisimulation": {
        "env": "tidqn/Gridworld3x3-v0",
        "plugins": ["bisimulation"],
        "bisimulation": {"weight": 0.01, "decay": 0.9, "neural_updates": 0},
        "gamma": 0.85,
        "max_episode_steps": 30,
    },
}


def command(*arguments):
    line = [Path(sys.executable).with_name("tidqn"), *map(str, arguments)]
    return subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True).stdout


def write_locator():
    command("locator", "collect", "--frames", 30, "--rate", 1, "--levels", "0,3", "--out", "locator/data")
    command("locator", "train", "locator/data", "--updates", 40, "--out", "locator/weights.npz")
    command(*readings.LOCATOR_REPORT, "--out", "locator/report")
    frames = sorted(Path("locator/data/frames").glob("*/*.png"))
    own = command("locator", "predict", *frames, "--json", "--weights", "locator/weights.npz")
    assert own != command("locator", "predict", *frames, "--json"), (
        "The shipped weights would pass for these."
    )
    labels = readings.rows(Path("locator/data/labels.csv"))
    names = ("no_diver", "up_left", "down_left", "up_right", "down_right")
    return {
        "label_counts": {name: sum(int(row[name]) for row in labels) for name in names},
        "predictions": [json.loads(line) for line in own.splitlines()],
    }


def observations_of(config):
    """From random play. Seaquest's first diver comes after some 60 steps."""
    env, random = gymnasium.make(config.env.id), np.random.default_rng(0)
    seen = [env.reset(seed=0)[0]]
    for _ in range(140 if config.env.game else 14):
        observation, _, ended, _, _ = env.step(int(random.integers(env.action_space.n)))
        seen.append(env.reset()[0] if ended else observation)
    return np.array(seen[::10] if config.env.game else seen)


def write_runs(scratch):
    shutil.copy("locator/weights.npz", "own-locator.npz")
    expected, observations = {}, {}
    for name, settings in RUNS.items():
        config = tidqn.configure(**{**SMALL, "steps": 160, **settings})
        # Two sittings leave two checkpoints, and replay in two pieces.
        run = tidqn.train(config, f"runs/{name}", progress=False)
        total = config.settings.steps + 20
        tidqn.resume(run, total, progress=False)
        seen = observations[name] = observations_of(config)
        resumed = shutil.copytree(run, scratch / name)
        tidqn.resume(resumed, total + readings.RESUMED_STEPS[name], progress=False)
        tidqn.evaluate(run, f"evaluations/{name}", **readings.GAMES)
        summary = readings.document(resumed / "summary.json")
        expected[name] = {
            "q_values": readings.q_values(run, seen),
            "resumed": {
                "summary": {key: summary[key] for key in ("steps", "episodes", "updates", "replay")},
                "q_values": readings.q_values(resumed, seen),
            },
        }
    Path("own-locator.npz").unlink()
    np.savez_compressed("observations.npz", **observations)
    return expected


def write_weights():
    Path("weights").mkdir()
    expected = {}
    for seed, (name, kind) in enumerate(readings.WEIGHTS.items()):
        agent, random = readings.agent(kind), np.random.default_rng(seed)
        agent.model.set_weights([random.uniform(-1, 1, weight.shape) for weight in agent.model.weights])
        agent.save_weights(f"weights/{name}")
        expected[name] = readings.model_outputs(agent.model, np.load("observations.npz")["heads"][:3])
    return expected


def write_memory():
    """keras-rl's users keep experience by pickling the agent's memory."""
    agent, env = readings.agent("plain", n_step=3), gymnasium.make("CartPole-v1", max_episode_steps=5)
    env.reset(seed=0)
    agent.fit(env, nb_steps=40, verbose=0)
    Path("memory.pickle").write_bytes(pickle.dumps(agent.memory))


def write_all(scratch):
    Path("graphs").mkdir()
    for name in ("taxi", "cartpole"):
        shutil.copy(EXAMPLES / name / "graph.yaml", f"graphs/{name}.yaml")
    Path("graphs/heads.yaml").write_text(HEADS)
    expected = {"locator": write_locator(), "runs": write_runs(scratch), "weights": write_weights()}
    write_memory()
    tidqn.sweep("sweep", **readings.SWEEP)
    expected["evaluations"] = {
        folder.as_posix(): {"scores": readings.scores(folder), "statistics": readings.statistics(folder)}
        for folder in [*sorted(Path("evaluations").iterdir()), Path("sweep")]
    }
    command(*readings.EXPLAIN, "--out", "audit")
    command(*readings.STUDY, "--out", "study")
    command("bisim", "metric", "gridworld-3x3", "--out", "metric/d.npy")
    Path("expected.json").write_text(json.dumps(expected, indent=1) + "\n")


def refuse_local_paths(folder, places):
    for path in filter(Path.is_file, folder.rglob("*")):
        contents = [path.read_bytes()]
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                contents += map(archive.read, archive.namelist())
        if any(os.fsencode(place) in content for place in places for content in contents):
            sys.exit(f"{path} holds a path of this machine.")


def main(out, write=write_all):
    if out.exists():
        sys.exit(f"{out} exists.")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ["XDG_STATE_HOME"] = str(scratch / "state")
        (work := scratch / "work").mkdir()
        with contextlib.chdir(work):
            write(scratch)
        shutil.copytree(work, out, ignore=shutil.ignore_patterns(*NEVER_READ, *PICTURES))
    refuse_local_paths(out, [scratch, sys.prefix, EXAMPLES.parent, Path.home()])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
