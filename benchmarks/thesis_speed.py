"""The `thesis` preset's rate beside Stable-Baselines3's DQN and keras-rl2 as published.

All three train the Nature CNN on Seaquest with batches of 32, one update every 4 steps and all cores. Only
steps after the warm-up are timed. All compute in float32.

`peers/install` makes the peers' virtual environments.
"""

import argparse
import json
import statistics
import subprocess
from pathlib import Path

from record import record
from speed import training_rate

WARMUP = 400
PEERS = {
    "stable-baselines3": ("sb3", "sb3_dqn.py", 1000),
    "keras-rl2": ("keras-rl2", "keras_rl2_dqn.py", 400),
}


def ours() -> float:
    return training_rate(preset="thesis", steps=WARMUP + 1600, warmup=WARMUP, replay_size=20_000)


def peer(python: Path, script: str, steps: int) -> dict:
    command = [python, Path(__file__).parent / "peers" / script, str(WARMUP), str(steps)]
    return json.loads(
        subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()[-1]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, default=Path("build/peers"))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    rounds, versions = [], {}
    for _ in range(arguments.rounds):
        rates = {"tidqn": ours()}
        for name, (folder, script, steps) in PEERS.items():
            answer = peer(arguments.peers / folder / "bin" / "python", script, steps)
            rates[name], versions[name] = round(answer["steps_per_second"], 1), answer["version"]
        rounds.append(rates)
    ratios = {name: round(statistics.median(r["tidqn"] / r[name] for r in rounds), 2) for name in PEERS}
    record("thesis-speed", {"peers": versions, "steps_per_second": rounds, "times_faster": ratios})


if __name__ == "__main__":
    main()
