"""Does teaching help on Seaquest? `shaping,locator` beside the same agent with no plugins.

Three training seeds of 500,000 steps each, then 20 unseen games for each agent. Run again, it goes on
where it stopped. Both have a plain double DQN as their learner, whose settings were chosen on seed 100.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import tidqn

TRAIN_SEEDS = (94202, 30978, 34731)
MIXES = {"baseline": [], "shaping+locator": ["--plugins", "shaping,locator"]}
PLAIN = ("mirror=false", "munchausen=0", "batch_size=128", "target_every=4000", "epsilon_steps=150000")
RESULTS = Path(__file__).resolve().parent.parent / "results" / "learning"


def train(run: Path, flags: list[str]) -> None:
    summary = run / "summary.json"
    if not (summary.exists() and json.loads(summary.read_text())["finished"]):
        flags = ["--resume", str(run)] if run.exists() else [*flags, "--out", str(run)]
        subprocess.run([sys.executable, "-m", "tidqn.cli", "train", *flags], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=Path("runs/learning"))
    parser.add_argument("--threads", type=int, default=0, help="Results do not depend on it.")
    arguments = parser.parse_args()
    runs = []
    for name, plugins in MIXES.items():
        for seed in TRAIN_SEEDS:
            runs.append(arguments.runs / f"{name}-{seed}")
            settings = [f"--set={setting}" for setting in (*PLAIN, f"threads={arguments.threads}")]
            train(runs[-1], [*plugins, "--seed", str(seed), *settings])
    tidqn.evaluate(runs, RESULTS, test_seeds="thesis", episodes=2, workers=arguments.threads or None)


if __name__ == "__main__":
    main()
