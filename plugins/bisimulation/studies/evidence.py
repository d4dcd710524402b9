"""What a study hands in: claims with their verdicts, and the data of its figures.

Every sample has one value for each seed. Runs that are compared share their seeds, so differences are paired.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy import stats

Verdict = Literal["holds", "fails", "unclear"]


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


@dataclass(frozen=True)
class Claim:
    """A claim of the thesis, as a range that the mean of `values` should lie in."""

    section: str
    text: str
    quantity: str
    values: np.ndarray
    above: float = -np.inf
    below: float = np.inf
    differs: str = ""
    """How the thesis's set-up or reading differs from ours, to be shown if the claim fails."""

    @property
    def verdict(self) -> Verdict:
        """It holds if the whole 95% interval is inside the range, and fails if none of it is."""
        _, low, high, _ = interval(self.values)
        if self.above < low and high < self.below:
            return "holds"
        return "fails" if high < self.above or low > self.below else "unclear"

    @property
    def expected(self) -> str:
        if np.isinf(self.below):
            return f"above {self.above:g}"
        return f"below {self.below:g}" if np.isinf(self.above) else f"{self.above:g} to {self.below:g}"


Series = tuple[np.ndarray, np.ndarray]
"""Positions [T], and each seed's values there, [seeds, T]."""


@dataclass(frozen=True)
class Curves:
    """A figure of panels, each with named series."""

    name: str
    caption: str
    x: str
    y: str
    panels: Mapping[str, Mapping[str, Series]]
    columns: int = 3
    log_x: bool = True
    log_y: bool = False


@dataclass(frozen=True)
class Maps:
    """A figure of t-SNE panels, each with its points [N, 2] and their groups [N]."""

    name: str
    caption: str
    panels: Mapping[str, tuple[np.ndarray, np.ndarray]]
    columns: int


@dataclass(frozen=True)
class Report:
    title: str
    question: str
    claims: list[Claim]
    figures: list[Curves | Maps]
    departures: list[str] = field(default_factory=list)
    """Where the study is smaller than the thesis's, or had to choose what the thesis leaves open."""

    @property
    def outcomes(self) -> dict[str, list[str]]:
        """The texts of the claims that held in every test, that failed in every one, and the rest."""
        verdicts: dict[str, set[str]] = {}
        for claim in self.claims:
            verdicts.setdefault(claim.text, set()).add(claim.verdict)
        groups: dict[str, list[str]] = {"Held": [], "Failed": [], "Mixed or unclear": []}
        for text, found in verdicts.items():
            groups[
                "Held" if found == {"holds"} else "Failed" if found == {"fails"} else "Mixed or unclear"
            ].append(text)
        return groups

    @property
    def differences(self) -> list[tuple[str, str]]:
        failed = (claim for claim in self.claims if claim.differs and claim.verdict == "fails")
        return list(dict.fromkeys((claim.text, claim.differs) for claim in failed))
