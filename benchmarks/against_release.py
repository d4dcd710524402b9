"""This checkout beside another installation of tidqn: do they train the same episodes, and how fast?

    python benchmarks/against_release.py OTHER_VENV/bin/tidqn

The two take turns, and swap places each round, so that a machine whose speed drifts slows both alike.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

COMMON = "train --plugins shaping,locator --seed 3 --steps 30000"
COLUMNS = 9
PRESETS = {
    "fast": ("", 3),
    "thesis": ("--preset thesis --set warmup=24000 --set replay_size=50000", 2),
}


def train(program: str, flags: str, graph: Path) -> tuple[float, bytes]:
    """The first run's graph is kept for the others, since a shipped graph may change with a release."""
    with tempfile.TemporaryDirectory() as folder:
        line = [
            program,
            *f"{COMMON} {flags}".split(),
            "--out",
            folder,
            *["--graph", str(graph)] * graph.exists(),
        ]
        subprocess.run(line, check=True, capture_output=True)
        graph.write_text(yaml.safe_load(Path(folder, "config.yaml").read_text())["graph_text"])
        rate = json.loads(Path(folder, "summary.json").read_text())["steps_per_second"]
        rows = Path(folder, "episodes.csv").read_bytes().splitlines()
        # Only the first release's columns. Those of tasks and sources of reward come after them.
        return rate, b"\n".join(b",".join(row.split(b",")[:COLUMNS]) for row in rows)


def compare(programs: dict[str, str], flags: str, rounds: int, graph: Path) -> dict[str, object]:
    rates, logs = [], set()
    for number in range(rounds):
        results = {
            name: train(programs[name], flags, graph) for name in sorted(programs, reverse=number % 2 == 1)
        }
        rates.append({name: rate for name, (rate, _) in results.items()})
        logs |= {log for _, log in results.values()}
    return {
        "command": f"tidqn {COMMON} {flags}".strip(),
        "same_episodes": len(logs) == 1,
        "steps_per_second": rates,
        "ratio": round(statistics.median(one["this"] / one["other"] for one in rates), 3),
    }


if __name__ == "__main__":
    both = {"this": str(Path(sys.executable).with_name("tidqn")), "other": sys.argv[1]}
    with tempfile.TemporaryDirectory() as scratch:
        for name, preset in PRESETS.items():
            print(
                json.dumps({name: compare(both, *preset, Path(scratch, "graph.yaml"))}, indent=2), flush=True
            )
