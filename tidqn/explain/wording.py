"""Numbers and findings, as sentences give them."""

from collections.abc import Sequence

from tidqn.graph.layout import printable
from tidqn.teaching.findings import Finding


def number(value: float, digits: int = 3) -> str:
    return f"{value:z,.0f}" if abs(value) >= 10**digits - 1 else f"{value:z.{digits}g}"


def many(count: int, noun: str, ending: str = "s") -> str:
    return f"{count:,} {noun}{ending * (count != 1)}"


def listed(findings: Sequence[Finding], notes: Sequence[str] = ()) -> list[str]:
    """Lines for a terminal. Each of the `notes` follows its finding's text."""
    lines = []
    for count, (finding, note) in enumerate(zip(findings, notes or [""] * len(findings), strict=True), 1):
        lines += [f"Finding {count}: {finding} {note}".rstrip(), f"  Try: {finding.remedy}"]
    return [printable(line) for line in lines]
