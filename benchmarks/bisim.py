"""The bisimulation metric beside a plain loop over POT, its memory, and what more seeds cost a study.

    python benchmarks/bisim.py speed|memory|seeds

Each part stores its result in results/bisimulation/benchmarks.json. Compilation is left out of every timing.
"""

import argparse
import itertools
import json
import math
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from record import hardware

from tidqn.plugins.bisimulation import MDP, bisimulation_metric, load_mdp
from tidqn.plugins.bisimulation.studies import run_study

RESULTS = Path(__file__).resolve().parent.parent / "results" / "bisimulation" / "benchmarks.json"
TOLERANCE = 1e-6


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def plain_sweep(
    transitions: np.ndarray, rewards: np.ndarray, gamma: float, distance: np.ndarray
) -> np.ndarray:
    """Algorithm 1's inner loops. Each call gets only the two supports, which is the faster way to use POT."""
    import ot

    supports = [[np.flatnonzero(row) for row in state] for state in transitions]
    updated = np.zeros_like(distance)
    for s, t in itertools.combinations(range(len(distance)), 2):
        for a, (left, right) in enumerate(zip(supports[s], supports[t], strict=True)):
            cost = ot.emd2(transitions[s, a, left], transitions[t, a, right], distance[left[:, None], right])
            value = (1 - gamma) * abs(rewards[s, a] - rewards[t, a]) + gamma * cost
            updated[s, t] = updated[t, s] = max(updated[s, t], value)
    return updated


def against_the_loop(transitions: np.ndarray, rewards: np.ndarray, gamma: float) -> dict[str, Any]:
    def ours() -> np.ndarray:
        return bisimulation_metric(MDP(transitions, rewards), gamma, TOLERANCE)

    distance, swept = ours(), []
    fast = float(np.median([seconds(ours) for _ in range(5)]))
    sweep = seconds(lambda: swept.append(plain_sweep(transitions, rewards, gamma, distance)))
    sweeps = math.ceil(math.log(TOLERANCE) / math.log(gamma))
    return {
        "seconds": fast,
        "loop_seconds_a_sweep": sweep,
        "loop_sweeps": sweeps,
        "speed_up": sweep * sweeps / fast,
        "error_bound_from_the_loop": float(np.abs(swept[0] - distance).max() / (1 - gamma)),
    }


def speed() -> dict[str, Any]:
    import ot  # noqa: F401  (so that its import is not timed)

    grid, rng, transitions = (
        load_mdp("gridworld-5x5", superfluous=5),
        np.random.default_rng(0),
        np.zeros((100, 4, 100)),
    )
    for row in transitions.reshape(-1, 100):
        row[rng.choice(100, 4, replace=False)] = rng.dirichlet(np.ones(4))
    return {
        "gridworld_5x5_500_states": against_the_loop(grid.dense(), grid.rewards, 0.85),
        "random_100_states": against_the_loop(transitions, rng.random((100, 4)), 0.9),
    }


def memory() -> dict[str, Any]:
    """The whole process's peak for a random deterministic MDP, in which no two states are bisimilar."""
    rng = np.random.default_rng(0)
    mdp = MDP.deterministic(rng.integers(5000, size=(5000, 4)), rng.random((5000, 4)))
    bisimulation_metric(load_mdp("gridworld-3x3"))
    taken = seconds(lambda: bisimulation_metric(mdp, 0.9, TOLERANCE))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"states": mdp.states, "seconds": taken, "peak_gigabytes": peak / 1e9}


def seeds() -> dict[str, Any]:
    """A whole study, with its measurements, figures and pages."""

    def study(count: int, episodes: int) -> float:
        with tempfile.TemporaryDirectory() as out:
            return seconds(
                lambda: run_study(
                    "robustness", out, seeds=count, widths=[10], overrides={"episodes": episodes}
                )
            )

    study(1, 1)
    one, ten = study(1, 4000), study(10, 4000)
    return {
        "study": "robustness --widths 10",
        "one_seed_seconds": one,
        "ten_seeds_seconds": ten,
        "ratio": ten / one,
    }


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, memory, seeds)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    name = parser.parse_args().part
    result = {
        "command": f"python benchmarks/bisim.py {name}",
        "hardware": hardware(),
        "versions": {package: version(package) for package in ("tidqn", "numba", "POT")},
        **parts[name](),
    }
    stored = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    RESULTS.write_text(json.dumps(stored | {name: result}, indent=1) + "\n")
    print(json.dumps(result, indent=1))
