"""Does teaching help on Seaquest? `shaping,locator` beside the same agent with no plugins.

Three training seeds of 500,000 steps each, then 20 unseen games for each agent. Run again, it goes on
where it stopped. The preset's settings were chosen on seed 100.
"""

import argparse
from pathlib import Path

import tidqn

TRAIN_SEEDS = (94202, 30978, 34731)
MIXES = {"baseline": "", "shaping+locator": "shaping,locator"}
RESULTS = Path(__file__).resolve().parent.parent / "results" / "learning"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=Path("runs/learning"))
    parser.add_argument("--threads", type=int, default=0, help="Results do not depend on it.")
    arguments = parser.parse_args()
    runs = []
    for name, plugins in MIXES.items():
        for seed in TRAIN_SEEDS:
            runs.append(arguments.runs / f"{name}-{seed}")
            if runs[-1].exists():
                tidqn.resume(runs[-1])
            else:
                tidqn.train(tidqn.configure(plugins=plugins, seed=seed, threads=arguments.threads), runs[-1])
    tidqn.evaluate(runs, RESULTS, test_seeds="thesis", episodes=2, workers=arguments.threads or None)


if __name__ == "__main__":
    main()
