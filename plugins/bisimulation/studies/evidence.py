"""What a study hands in: claims with their tests, and the data of its figures.

Every sample has one value for each seed. Runs that are compared share their seeds, so differences are paired.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pydantic import BaseModel, Field
from scipy import stats

Series = tuple[np.ndarray, np.ndarray]
"""Positions [T], and each seed's values there, [seeds, T]."""


def interval(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Mean, bounds of its 95% t interval, and count, over the first axis. Undefined values are left out."""
    known = np.isfinite(samples)
    count = known.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.where(known, samples, 0).sum(axis=0) / count
        variance = np.square(np.where(known, samples - mean, 0)).sum(axis=0) / (count - 1)
        half = stats.t.ppf(0.975, count - 1) * np.sqrt(variance / count)
    return mean, mean - half, mean + half, count


def peak(curves: np.ndarray) -> np.ndarray:
    """Each seed's largest defined value."""
    return np.fmax.reduce(curves, axis=-1)


@dataclass
class Claim:
    """A claim of the thesis, as a range that the mean over seeds should lie in."""

    section: str
    text: str
    above: float
    below: float
    differs: str = ""
    """How the thesis's set-up or reading differs from ours, to be shown if the claim fails."""
    tests: list[tuple[str, np.ndarray, str]] = field(default_factory=list)

    def test(self, quantity: str, values: np.ndarray, lacks: str = "") -> None:
        """`lacks` says why the runs cannot speak to the claim, as when they ended too soon."""
        self.tests.append((quantity, values, lacks))

    def verdict(self, values: np.ndarray) -> str:
        """It holds if the whole 95% interval is inside the range, and fails if none of it is."""
        _, low, high, _ = interval(values)
        if self.above < low and high < self.below:
            return "holds"
        return "fails" if high < self.above or low > self.below else "unclear"

    def describe(self, quantity: str, values: np.ndarray, lacks: str, shortened: bool) -> dict[str, Any]:
        """One test, as `summary.json` holds it."""
        # A claim with an upper bound says that something does not happen, which is true of any short run.
        if lacks := lacks or "training was shortened" * (shortened and self.below < np.inf):
            values = np.full(len(values), np.nan)
        mean, low, high, count = interval(values)
        measured = f"{_short(mean)} [{_short(low)}, {_short(high)}]" if count > 1 else _short(mean)
        expected = f"below {self.below:g}" if np.isinf(self.above) else f"{self.above:g} to {self.below:g}"
        return {
            "section": self.section,
            "claim": self.text,
            "quantity": quantity,
            "expected": f"above {self.above:g}" if np.isinf(self.below) else expected,
            "measured": lacks or measured + f", {count} seeds defined" * (0 < int(count) < len(values)),
            "verdict": "untested" if lacks else self.verdict(values),
            "differs": self.differs,
            "values": [float(f"{value:.5g}") if np.isfinite(value) else None for value in values],
        }


class Layout(BaseModel):
    """How to draw the table `NAME.csv`: as curves over its column `x`, or as t-SNE maps."""

    name: str = Field(pattern="^[a-z-]+$")
    caption: str
    maps: bool = False
    x: str = "episode"
    y: str = ""
    columns: int = Field(default=3, ge=1)
    log_x: bool = True
    log_y: bool = False


@dataclass
class Report:
    title: str
    question: str
    claims: list[Claim] = field(default_factory=list)
    figures: list[tuple[Layout, list[list[Any]]]] = field(default_factory=list)
    samples: dict[str, Any] = field(default_factory=dict)
    """Each seed's values in the figures."""
    choices: list[str] = field(default_factory=list)
    """Where the study is smaller than the thesis's, or had to choose what the thesis leaves open."""

    def claim(
        self, section: str, text: str, above: float = -np.inf, below: float = np.inf, differs: str = ""
    ) -> Claim:
        self.claims.append(Claim(section, text, above, below, differs))
        return self.claims[-1]

    def curves(self, name: str, caption: str, panels: Mapping[str, Mapping[str, Series]], **how: Any) -> None:
        layout = Layout(name=name, caption=caption, **how)
        rows = [["panel", "series", layout.x, "mean", "low", "high", "seeds"]]
        for title, panel in panels.items():
            for label, (positions, samples) in panel.items():
                self.samples[f"{name} | {title} | {label}"] = samples.astype(np.float16)
                for x, *numbers, count in zip(positions, *interval(samples), strict=True):
                    cells = (f"{n:.4g}" if np.isfinite(n) else "undefined" for n in numbers)
                    rows.append([title, label, x, *cells, count])
        self.figures.append((layout, rows))

    def maps(self, caption: str, panels: Mapping[str, tuple[np.ndarray, np.ndarray]], columns: int) -> None:
        """Each panel has its points [N, 2] and their groups [N]."""
        rows = [["panel", "x", "y", "group"]]
        for title, panel in panels.items():
            rows += [[title, f"{x:.3g}", f"{y:.3g}", group] for (x, y), group in zip(*panel, strict=True)]
        self.figures.append((Layout(name="tsne", caption=caption, maps=True, columns=columns), rows))


def needs_both(first: int, second: int) -> str:
    """What a comparison of two widths lacks."""
    return f"both sides have width {first}" * (first == second)


def ends_before(episodes: np.ndarray, needed: int) -> str:
    """What a test lacks that needs an episode past the last snapshot."""
    return f"training ended before episode {needed:,}" if episodes[-1] < needed else ""


def _short(number: Any) -> str:
    text = np.format_float_positional(number, 3, fractional=False, trim="-")
    return text if np.isfinite(number) else "undefined"
