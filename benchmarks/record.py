"""Stores a benchmark's result with the machine and the versions that gave it."""

import json
import os
import platform
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

RESULTS = Path(__file__).resolve().parent.parent / "results" / "benchmarks"


def hardware() -> str:
    """With the family and model, since a virtual machine gives processors that round differently one name."""
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.exists() else []
    fields = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
    kind = [f"{key} {fields[key]}" for key in ("cpu family", "model") if key in fields]
    return ", ".join([f"{os.cpu_count()} cores", fields.get("model name", platform.machine()), *kind])


def record(name: str, result: dict[str, Any]) -> None:
    document = {
        "command": " ".join(["python", f"benchmarks/{Path(sys.argv[0]).name}", *sys.argv[1:]]),
        "hardware": hardware(),
        "versions": {package: version(package) for package in ("tidqn", "tensorflow", "keras", "ale-py")},
        **result,
    }
    RESULTS.mkdir(parents=True, exist_ok=True)
    (RESULTS / f"{name}.json").write_text(json.dumps(document, indent=2) + "\n")
    print(json.dumps(document, indent=2))
