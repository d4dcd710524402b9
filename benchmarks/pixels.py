"""The thesis's experiment on pixels, scaled down to one seed: a base run, and its transfer to nine variants.

Run again with the same `--runs`, it goes on from its checkpoints. The results go under results/pixels.
"""

import argparse
import shutil
import tempfile
from pathlib import Path
from typing import Any

from record import hardware

import tidqn

ROOT = Path(__file__).resolve().parent.parent
KEPT = ROOT / "results" / "pixels"
SWEEP: dict[str, Any] = {
    "config": ROOT / "examples" / "sweeps" / "thesis.yaml",
    "settings": {"steps": 100_000},
    "base_steps": 1_000_000,
    "seeds": 94202,
    "episodes": 2,
    # Five minutes of play. A greedy agent can otherwise wait at the surface for all of 27,000 steps.
    "max_steps": 4500,
}
REFERENCES: dict[str, dict[str, Any]] = {
    "base-sticky": {"episodes": 5},
    "random": {"episodes": 5, "epsilon": 1},
}
"""The base run under the default protocol, which is close to that of Dopamine's training games."""


def keep_sweep(sweep: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(tidqn.report(sweep, scratch), KEPT / "nine", dirs_exist_ok=True)
    for run in sweep.glob("runs/*/seed-*"):
        kept = KEPT / run.relative_to(sweep)
        kept.mkdir(parents=True, exist_ok=True)
        config = (run / "config.yaml").read_text(encoding="utf-8")
        (kept / "config.yaml").write_text(config.replace(f"{sweep}/runs/", "../../"), encoding="utf-8")
        for file in ("episodes.csv", "summary.json"):
            shutil.copy(run / file, kept)
    (KEPT / "hardware.txt").write_text(hardware() + "\n")


def keep_references(base: Path) -> None:
    for name, rules in REFERENCES.items():
        with tempfile.TemporaryDirectory() as scratch:
            games = tidqn.evaluate(base, scratch, **rules)
            (KEPT / name).mkdir(parents=True, exist_ok=True)
            for file in ("episodes.csv", "summary.json"):
                shutil.copy(games / file, KEPT / name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path, default=Path("runs"))
    parser.add_argument("--workers", type=int, help="Jobs at a time. By default one for each core.")
    arguments = parser.parse_args()
    sweep = tidqn.sweep(arguments.runs.resolve() / "pixels", workers=arguments.workers, **SWEEP)
    keep_sweep(sweep)
    keep_references(sweep / "runs" / "base" / "seed-0")


if __name__ == "__main__":
    main()
