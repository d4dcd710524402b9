"""Stores a study's data, and makes its page from what is stored."""

import json
import platform
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import tidqn
from tidqn import Section, Table, UserError, atomic_write, unknown_format, write_page
from tidqn.plugins.bisimulation.records import write_rows
from tidqn.plugins.bisimulation.studies.evidence import Layout, Report
from tidqn.plugins.bisimulation.studies.figures import draw
from tidqn.plugins.bisimulation.studies.lab import Lab

FORMAT = 2
_COLUMNS = ("verdict", "claim", "quantity", "expected", "measured", "section")
_RULE = (
    "A test holds when the 95% interval of the mean over seeds lies wholly in the expected range, and fails "
    "when it lies wholly outside. Where the runs lack what it needs, the claim is untested. Differences are "
    "paired by seed, with no correction for the number of tests. Sections are those of Albers (2020)."
)
_TERMS = {
    "c_K(d_fix)": "The bisimulation metric d_fix, in which K stands for the Kantorovich distance.",
    "c_d'fix": "d'_fix, a neural network's approximation of d_fix.",
    "c_Rew": "The largest difference, over actions, between the states' immediate rewards.",
    "c_TV": "T_TV, the largest total variation distance, over actions, between where the states lead.",
    "c_Q*": "The largest difference, over actions, between the states' optimal Q-values Q*.",
    "c_E": "The Euclidean distance between the states' encodings, which are the network's inputs.",
}
_READING = (
    "Each coefficient is a Pearson correlation, over all pairs of states, between the Euclidean distance of "
    "their activations in a layer and the distance in this table. The L1 error is the mean of |Q - Q*|. "
    "States are encoded as one-hot (OH) or as coordinates (F), beside a superfluous feature. -N normalises "
    "the encoding, and -FOH makes that feature one-hot too."
)


def store(name: str, report: Report, lab: Lab, out: Path) -> dict[str, Any]:
    for layout, rows in report.figures:
        write_rows(out / f"{layout.name}.csv", rows)
    with atomic_write(out / "seeds.npz") as file:
        np.savez_compressed(file, **report.samples)
    options = [f"--seeds {len(lab.seeds)}", f"--widths {','.join(map(str, lab.widths))}"]
    options += [f"--set {key}={value}" for key, value in lab.overrides.items()]
    claims = sorted(report.claims, key=lambda claim: claim.section)
    summary = {
        "format": FORMAT,
        "version": tidqn.__version__,
        "study": name,
        "command": " ".join(["tidqn bisim study", name, *options]),
        "seeds": len(lab.seeds),
        "overrides": lab.overrides,
        "cpu_seconds": round(time.process_time() - lab.started),
        "machine": platform.machine(),
        "claims": [claim.describe(*test, lab.shortened) for claim in claims for test in claim.tests],
        "runs": lab.log,
        "title": report.title,
        "question": report.question,
        "choices": report.choices,
        "figures": [layout.model_dump() for layout, _ in report.figures],
    }
    with atomic_write(out / "summary.json") as file:
        file.write(json.dumps(summary, indent=1, allow_nan=False).encode() + b"\n")
    return summary


def write_report(folder: Path) -> None:
    """Needs only `summary.json` and the figures' tables."""
    try:
        summary = json.loads((folder / "summary.json").read_bytes())
        if summary["study"] and summary["format"] == 1:
            raise UserError(f"{folder} was stored without its captions. Its own report.html is its page.")
        if summary["format"] != FORMAT:
            raise unknown_format(folder / "summary.json", summary["format"], FORMAT)
        counts = Counter(test["verdict"] for test in summary["claims"])
        found = ", ".join(f"{verdict} ({count})" for verdict, count in counts.most_common())
        answer = f"Verdicts of the {counts.total()} tests of the thesis's claims: {found}."
        sections = _sections(summary, folder)
        write_page(folder, summary["title"], sections, answer=answer, scope=summary["question"])
    except UserError:
        raise
    except (FileNotFoundError, NotADirectoryError, LookupError, TypeError, ValueError) as error:
        raise UserError(f"{folder} does not hold a whole study: {type(error).__name__}: {error}") from None


def _sections(summary: dict[str, Any], folder: Path) -> Iterator[Section]:
    figures = [Layout(**figure) for figure in summary["figures"]]
    charts = [draw(layout, folder / f"{layout.name}.csv") for layout in figures]
    tests, changes = summary["claims"], ", ".join(f"{k} = {v}" for k, v in summary["overrides"].items())
    rows = [[test[column] for column in _COLUMNS] for test in tests]
    table = Table("claims", "The tests", [column.capitalize() for column in _COLUMNS], rows, _RULE)
    changed = [f"The verdicts are for these changes to the thesis's settings: {changes}."] * bool(changes)
    yield Section("Claims", [*changed, *outcomes(tests), table])
    failed = {test["claim"]: test["differs"] for test in tests if test["verdict"] == "fails"}
    if differences := [f'The claim: "{claim}" {differs}' for claim, differs in failed.items() if differs]:
        yield Section("Where a claim fails", differences)
    header = ["Name", "Distance between two states"]
    yield Section("Terms", [Table("terms", "Coefficients", header, [*_TERMS.items()], _READING)])
    bands = "Lines are means over seeds, and bands are 95% intervals. Each seed's curves are in seeds.npz."
    yield Section("Figures", [bands, *charts])
    scale = f"Settings trained: {len(summary['runs'])}. Seeds for each: {summary['seeds']}."
    command = f"{scale} They took {summary['cpu_seconds']:,} CPU seconds, from: {summary['command']}"
    yield Section("Scale and choices", [command, *summary["choices"]])


def outcomes(tests: list[dict[str, Any]]) -> list[str]:
    """A paragraph for the claims that failed, one for those that held, and one for the rest."""
    groups: dict[str, list[str]] = {"Failed in a test": [], "Held in every test": [], "Left open": []}
    failed, held, rest = groups.values()
    for claim in dict.fromkeys(test["claim"] for test in tests):
        found = {test["verdict"] for test in tests if test["claim"] == claim}
        (failed if "fails" in found else held if found == {"holds"} else rest).append(claim)
    return [f"{outcome}: {' '.join(claims)}" for outcome, claims in groups.items() if claims]
