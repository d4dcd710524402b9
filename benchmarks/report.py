"""How the time and memory of `tidqn report` grow from 10,000 games to 100,000.

The games are made-up numbers in Seaquest's columns, since a report's cost does not depend on their values.
They grow in two ways: more games in each cell of a 10 x 10 grid, and more training seeds.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from record import record

from tidqn.evaluation import storage
from tidqn.evaluation.protocol import THESIS_TEST_SEEDS, Protocol
from tidqn.evaluation.results import Conditions, Evaluation, Played, RunRecord

VARIANTS = ("baseline", "taught", "augmentation", "heads", "action-shaping")
SIZES = {
    "10,000 games": {"train_seeds": 10, "episodes": 20},
    "100,000 games, by episodes": {"train_seeds": 10, "episodes": 200},
    "100,000 games, by training seeds": {"train_seeds": 100, "episodes": 20},
}


def made_up_run(variant: str, seed: int, episodes: int, random: np.random.Generator) -> Played:
    count = len(THESIS_TEST_SEEDS) * episodes
    skill = random.gamma(12, (1 + VARIANTS.index(variant) % 3) / 12)
    score = 20 * random.poisson(random.gamma(4, 20 * skill, count))
    games = {
        "test_seed": np.repeat(sorted(THESIS_TEST_SEEDS), episodes),
        "episode": np.tile(np.arange(episodes), len(THESIS_TEST_SEEDS)),
        "steps": 500 + score // 2,
        "score": score,
        "clipped_reward": score // 25,
        "max_divers": np.minimum(6, random.poisson(2 * skill, count)),
        **{name: random.poisson(skill, count) for name in ("total_divers", "rescues", "deaths")},
        "truncated": np.zeros(count),
        "fingerprint": random.integers(2**48, size=count),
    }
    for k in range(6):
        reached = games[f"steps_{k}_to_{k + 1}_count"] = (games["max_divers"] > k).astype(int)
        games[f"steps_{k}_to_{k + 1}_sum"] = reached * random.poisson(120, count)
    rise = np.linspace(0.1, 1, 50) * skill * random.gamma(80, 1 / 80, 50)
    sizes = {"score": 1500, "max_divers": 2, "total_divers": 4, "rescues": 1}
    curves = {name: (size * rise).tolist() for name, size in sizes.items()}
    digest = random.bytes(8).hex()
    run = RunRecord(variant=variant, train_seed=seed, digest=digest, steps=500_000, curves=curves)
    return Played(run, {name: column.astype(float) for name, column in games.items()})


def write_games(folder: Path, train_seeds: int, episodes: int) -> None:
    random = np.random.default_rng(0)
    played = [made_up_run(name, seed, episodes, random) for name in VARIANTS for seed in range(train_seeds)]
    conditions = Conditions(env="ALE/Seaquest-v5", game="seaquest", protocol=Protocol(max_steps=27_000))
    storage.save(Evaluation(conditions, played), folder)


def measure(train_seeds: int, episodes: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        write_games(Path(folder), train_seeds, episodes)
        start = time.perf_counter()
        command = [sys.executable, "-m", "tidqn.cli", "report", folder]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        assert status == 0
        return {
            "seconds": round(time.perf_counter() - start, 2),
            "peak_megabytes": round(usage.ru_maxrss * 1024 / 1e6),
            "html_kilobytes": round(Path(folder, "report.html").stat().st_size / 1e3),
        }


def main() -> None:
    found = {name: size | measure(**size) for name, size in SIZES.items()}
    small, *large = found.values()
    ratios = {key: max(one[key] for one in large) / small[key] for key in ("seconds", "peak_megabytes")}
    record(
        "report",
        {
            "variants": len(VARIANTS),
            "sizes": found,
            "time_ratio": round(ratios["seconds"], 2),
            "memory_ratio": round(ratios["peak_megabytes"], 2),
        },
    )


if __name__ == "__main__":
    main()
