"""What `explain` costs, its page's size and speed, and how good its estimate of the bisimulation distance is.

    python benchmarks/explain.py cost
    tidqn explain RUN --episodes 100 --steps 10000
    python benchmarks/explain.py page RUN/explain/explain.html
    python benchmarks/explain.py estimate

They write `results/benchmarks/explain-cost.json`, `explain-page.json` and `explain-estimate.json`.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from record import record

import tidqn

INVENTORY = Path(__file__).parents[1] / "examples/inventory"

# Each move is timed from the slider's event until the new frame is on the canvas and the page is laid out.
TIME_MOVES = """async (moves) => {
  const [game, slider, frame] = ["game", "scrubber", "frame"].map((id) => document.getElementById(id));
  const times = [];
  for (const [index, step, moment] of moves) {
    if (game.selectedIndex !== index) {
      game.selectedIndex = index;
      game.dispatchEvent(new Event("change"));
    }
    const start = performance.now();
    const painted = new Promise((resolve) => new MutationObserver((_, watcher) => {
      if (Number(frame.dataset.moment) === moment) { watcher.disconnect(); resolve(); }
    }).observe(frame, { attributes: true }));
    slider.value = step;
    slider.dispatchEvent(new Event("input"));
    await painted;
    document.body.getBoundingClientRect();
    times.push(performance.now() - start);
    await new Promise(requestAnimationFrame);
  }
  return times;
}"""


def measure_cost() -> dict[str, Any]:
    """CPU seconds of both whole commands on the inventory: after a new installation, and from then on."""
    figures: dict[str, Any] = {"env": "inventory:Inventory-v0", "seed": 1, "train_steps": 30_000}
    figures["explain_steps"] = 200
    with tempfile.TemporaryDirectory() as scratch:
        # An empty cache makes numba compile, as it does on the first use of an installation.
        variables = os.environ | {"NUMBA_CACHE_DIR": f"{scratch}/numba", "XDG_STATE_HOME": f"{scratch}/state"}

        def seconds(*arguments: Any) -> float:
            before = os.times()
            command = [Path(sys.executable).with_name("tidqn"), *map(str, arguments)]
            subprocess.run(command, cwd=INVENTORY, env=variables, check=True, stdout=sys.stderr)
            after = os.times()
            return sum(after[2:4]) - sum(before[2:4])

        for use in ("first_use", "later_use"):
            run, case = Path(scratch, use), ("--env", figures["env"], "--seed", figures["seed"])
            train = seconds("train", *case, "--steps", figures["train_steps"], "--out", run)
            explain = seconds("explain", run, "--steps", figures["explain_steps"])
            figures[use] = {"train_cpu_seconds": round(train, 1), "explain_cpu_seconds": round(explain, 1)}
            figures[use]["explain_over_train"] = round(explain / train, 2)
    return figures


def measure_page(path: Path) -> dict[str, Any]:
    from playwright.sync_api import sync_playwright

    lengths = json.loads(path.with_name("audit.json").read_text(encoding="utf-8"))["steps"]
    game = int(np.argmax(lengths))
    opening = sum(lengths[:game]) + game
    moves = {
        "next_step": range(1, min(201, lengths[game])),
        "random_jump": np.random.default_rng(0).permutation(lengths[game])[:200].tolist(),
    }
    figures: dict[str, Any] = {"steps": sum(lengths), "games": len(lengths), "longest_game": lengths[game]}
    figures["megabytes"] = round(path.stat().st_size / 1e6, 1)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), chromium_sandbox=os.geteuid() != 0
        )
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        started = time.perf_counter()
        page.goto(path.resolve().as_uri())
        page.wait_for_selector("body[data-ready]")
        figures["seconds_to_open"] = round(time.perf_counter() - started, 1)
        figures["run"] = page.inner_text("h1")
        figures["lossless"] = not page.get_by_text("The frames were compressed").count()
        for name, steps in moves.items():
            times = page.evaluate(TIME_MOVES, [(game, step, opening + step) for step in steps])
            figures |= {f"{name}_ms_p{p}": round(float(np.percentile(times, p)), 1) for p in (50, 95)}
        browser.close()
    return figures


def measure_estimate() -> list[dict[str, Any]]:
    """A trained agent on the 5x5 gridworld, through the same recording as the page's."""
    from tidqn.backend import to_numpy
    from tidqn.explain import recording as recorder
    from tidqn.explain.representation import as_play
    from tidqn.plugins.bisimulation import on_policy_metric, sampled_on_policy_metric
    from tidqn.plugins.bisimulation.domains import make_domain
    from tidqn.runs.folder import Run
    from tidqn.runs.player import TEST_EPSILON, Actor

    options = {"env": "tidqn/Gridworld5x5-v0", "env_options": {"superfluous": 1}, "gamma": 0.85}
    config = tidqn.configure(**options, steps=20_000, epsilon_steps=10_000, seed=1, threads=1)
    with tempfile.TemporaryDirectory() as scratch:
        actor = Actor(Run.open(tidqn.train(config, Path(scratch, "run"), progress=False)), 1)
    domain = make_domain("gridworld-5x5", superfluous=1)
    greedy = to_numpy(actor.network(actor.pipeline.encode_openings(domain.features)))[:, 0].argmax(axis=1)
    policy = np.eye(2)[greedy] * (1 - TEST_EPSILON) + TEST_EPSILON / 2
    metric = on_policy_metric(domain.mdp, policy, 0.85)
    rows = []
    for episodes in (5, 50, 500):
        recording = recorder.record(actor, recorder.Witness(config, []), episodes, 10_000, seed=0)
        play, moments = as_play(recording, actor)
        # With every step taken for a new state, the estimate works as it does on Atari.
        for method, states in (("states recur", play.states), ("no state recurs", np.arange(len(moments)))):
            steps, estimate = sampled_on_policy_metric(
                states, play.rewards, play.terminal, play.gamma, truncated=play.cut, samples=300
            )
            seen = [recording.inputs[moment]["observation"].argmax() for moment in moments[steps]]
            pairs = np.triu_indices(len(seen), 1)
            estimated, exact = estimate[pairs], metric[np.ix_(seen, seen)][pairs]
            rows.append(
                {
                    "games": episodes,
                    "method": method,
                    "sampled": len(seen),
                    "correlation": round(float(np.corrcoef(estimated, exact)[0, 1]), 4),
                    "mean_error": round(float(np.abs(estimated - exact).mean()), 4),
                    "mean_distance": round(float(exact.mean()), 4),
                }
            )
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("page").add_argument("path", type=Path)
    commands.add_parser("estimate")
    commands.add_parser("cost")
    arguments = parser.parse_args()
    if arguments.command == "page":
        command, result = "page RUN/explain/explain.html", measure_page(arguments.path)
    elif arguments.command == "cost":
        command, result = "cost", measure_cost()
    else:
        command, result = "estimate", {"rows": measure_estimate()}
    record(f"explain-{arguments.command}", {"command": f"python benchmarks/explain.py {command}", **result})


if __name__ == "__main__":
    main()
