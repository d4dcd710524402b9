"""Writes a study's folder: its page, figures and data."""

import csv
import io
import json
import platform
import time
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

import tidqn
from tidqn import atomic_write
from tidqn.plugins.bisimulation.studies.evidence import Claim, Curves, Report, interval
from tidqn.plugins.bisimulation.studies.figures import draw, table
from tidqn.plugins.bisimulation.studies.lab import Lab

FORMAT = 1


def write_report(name: str, report: Report, lab: Lab, out: Path) -> dict[str, Any]:
    samples: dict[str, np.ndarray] = {}
    for figure in report.figures:
        with atomic_write(out / f"{figure.name}.png") as file:
            draw(figure).savefig(file, format="png", dpi=80)
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(table(figure))
        _write(out / f"{figure.name}.csv", text.getvalue())
        if isinstance(figure, Curves):
            for title, panel in figure.panels.items():
                samples |= {
                    f"{figure.name} | {title} | {label}": values for label, (_, values) in panel.items()
                }
    with atomic_write(out / "seeds.npz") as file:
        compact: dict[str, Any] = {key: values.astype(np.float16) for key, values in samples.items()}
        np.savez_compressed(file, **compact)
    options = [f"--seeds {len(lab.seeds)}", f"--widths {','.join(map(str, lab.widths))}"]
    options += [f"--set {key}={value}" for key, value in lab.overrides.items()]
    summary = {
        "format": FORMAT,
        "version": tidqn.__version__,
        "study": name,
        "command": " ".join(["tidqn bisim study", name, *options]),
        "seeds": len(lab.seeds),
        "overrides": lab.overrides,
        "cpu_seconds": round(time.process_time() - lab.started),
        "machine": platform.machine(),
        "claims": [_describe(claim) for claim in report.claims],
        "runs": lab.log,
    }
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    for page, template in [("report.html", "report.html"), ("report.md", "report.md.j2")]:
        _write(out / page, pages.get_template(template).render(report=report, **summary))
    _write(out / "summary.json", json.dumps(summary, indent=1, allow_nan=False) + "\n")
    return summary


def _describe(claim: Claim) -> dict[str, Any]:
    mean, low, high, count = interval(claim.values)
    measured = f"{_short(mean)} [{_short(low)}, {_short(high)}]" if count > 1 else _short(mean)
    return {
        "section": claim.section,
        "claim": claim.text,
        "quantity": claim.quantity,
        "expected": claim.expected,
        "measured": measured + (f", {count} seeds defined" if 0 < count < len(claim.values) else ""),
        "verdict": claim.verdict,
        "values": [float(f"{value:.5g}") if np.isfinite(value) else None for value in claim.values],
    }


def _short(number: Any) -> str:
    return (
        np.format_float_positional(number, 3, fractional=False, trim="-")
        if np.isfinite(number)
        else "undefined"
    )


def _write(path: Path, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode())
