"""The headline 10x10 on Seaquest: `baseline` against `taught`, on the seeds of the thesis's table B.1.

Each run plays 10 games for each test seed with sticky actions, and 2 under the thesis's protocol. Its games
go under results/headline/runs as it finishes, and a run whose games are there is skipped. So the work can be
spread over days and machines, and processes with different `--seeds` can run side by side.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from record import hardware

import tidqn
from tidqn.evaluation.protocol import THESIS_TRAIN_SEEDS, parse_seeds

STEPS = 500_000
GAMES = {"default": 10, "thesis": 2}
RESULTS = Path(__file__).resolve().parent.parent / "results" / "headline"


def carry_out(variant: str, seed: int, runs: Path, threads: int) -> None:
    run, kept = runs / f"{variant}-{seed}", RESULTS / "runs" / f"{variant}-{seed}"
    protocols = [name for name in GAMES if not (kept / name / "summary.json").exists()]
    if not protocols:
        return
    if (run / "config.yaml").exists():
        tidqn.resume(run)
    elif kept.exists():
        raise SystemExit(f"{kept} is unfinished, and its agent is not in {run}. Delete it to start again.")
    else:
        tidqn.train(tidqn.configure(variant=variant, seed=seed, steps=STEPS, threads=threads), run)
    for protocol in protocols:
        with tempfile.TemporaryDirectory() as scratch:
            games = tidqn.evaluate(
                run, scratch, protocol=protocol, episodes=GAMES[protocol], workers=threads or None
            )
            (kept / protocol).mkdir(parents=True, exist_ok=True)
            shutil.copy(run / "config.yaml", kept)
            (kept / "hardware.txt").write_text(hardware() + "\n")
            for name in ("episodes.csv", "summary.json"):
                shutil.copy(games / name, kept / protocol)


def report() -> None:
    for protocol in GAMES:
        finished = sorted(path.parent for path in RESULTS.glob(f"runs/*/{protocol}/summary.json"))
        with tempfile.TemporaryDirectory() as scratch:
            folder = tidqn.report(finished, scratch, baseline="baseline")
            shutil.copytree(folder, RESULTS / protocol, dirs_exist_ok=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--variants", default="baseline,taught")
    parser.add_argument("--seeds", default="thesis")
    parser.add_argument("--runs", type=Path, default=Path("runs/headline"))
    parser.add_argument("--threads", type=int, default=0, help="Results do not depend on it.")
    parser.add_argument("--no-report", action="store_true")
    arguments = parser.parse_args()
    for seed in parse_seeds(arguments.seeds, THESIS_TRAIN_SEEDS, "--seeds"):
        for variant in arguments.variants.split(","):
            carry_out(variant, seed, arguments.runs, arguments.threads)
    if not arguments.no_report:
        report()


if __name__ == "__main__":
    main()
