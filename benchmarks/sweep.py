"""One Seaquest sweep with one worker on one core, and with two workers on two.

The whole command is timed, with its start-up, its evaluation and its report. Linux only: it pins cores.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml
from record import record

from tidqn.sweeps.costs import costs_of
from tidqn.sweeps.options import read_request
from tidqn.sweeps.plan import plan

CONFIG = {
    "steps": 40_000,
    "sweep": {"variants": ["taught"], "seeds": "1,2", "test_seeds": "1,2", "episodes": 2},
}


def timed(config: Path, workers: int) -> dict:
    out = config.with_name(f"sweep-{workers}")
    cores = sorted(os.sched_getaffinity(0))[:workers]
    command = [sys.executable, "-m", "tidqn.cli", "sweep", "--config", config, "--out", out]
    start = time.perf_counter()
    subprocess.run(
        command, check=True, stdout=subprocess.DEVNULL, preexec_fn=lambda: os.sched_setaffinity(0, cores)
    )
    seconds = time.perf_counter() - start
    rates = [json.loads(path.read_text())["steps_per_second"] for path in out.glob("runs/*/*/summary.json")]
    return {"seconds": round(seconds, 1), "training_steps_per_second": sorted(rates)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=CONFIG["steps"], help="For each job.")
    asked = CONFIG | {"steps": parser.parse_args().steps}
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch, "sweep.yaml")
        config.write_text(yaml.dump(asked))
        costs = costs_of(plan(*read_request(config, {}, {}), Path(scratch, "planned")))
        one, two = timed(config, 1), timed(config, 2)
        first, second = (Path(scratch, f"sweep-{n}", "episodes.csv").read_bytes() for n in (1, 2))
    record(
        "sweep",
        {
            "config": asked,
            "one_worker_on_one_core": one,
            "two_workers": two,
            "speed_up": round(one["seconds"] / two["seconds"], 2),
            "same_games": first == second,
            "dry_run_seconds_on_one_core": round(sum(cost.seconds for cost in costs.values())),
        },
    )


if __name__ == "__main__":
    main()
