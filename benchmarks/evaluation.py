"""The rate of `tidqn evaluate` on all cores beside the bare vector emulator's.

The whole command is timed, with its start-up and its report. The agent is briefly trained, so its games are
short and loading each game's emulator weighs more than it does for a good agent.
"""

import csv
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from record import record
from speed import STEPS as BARE_STEPS, BareEmulator

import tidqn

VARIANT, TRAINING_STEPS, EPISODES = "taught", 16_000, 20


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        config = tidqn.configure(variant=VARIANT, steps=TRAINING_STEPS)
        run, out = tidqn.train(config, Path(scratch, "run"), progress=False), Path(scratch, "games")
        bare = [BareEmulator().rate(BARE_STEPS)]
        command = [
            sys.executable,
            "-m",
            "tidqn.cli",
            "evaluate",
            run,
            "--no-controls",
            "--episodes",
            str(EPISODES),
            "--out",
            out,
        ]
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        seconds = time.perf_counter() - start
        bare.append(BareEmulator().rate(BARE_STEPS))
        with (out / "episodes.csv").open() as file:
            steps = [int(row["steps"]) for row in csv.DictReader(file)]
    record(
        "evaluation",
        {
            "agent": f"{VARIANT}, seed 0, {TRAINING_STEPS} steps",
            "games": len(steps),
            "steps": sum(steps),
            "seconds": round(seconds, 1),
            "steps_per_second": round(sum(steps) / seconds),
            "bare_steps_per_second_before_and_after": [round(rate) for rate in bare],
            "share_of_bare": round(sum(steps) / seconds / (sum(bare) / 2), 3),
        },
    )


if __name__ == "__main__":
    main()
