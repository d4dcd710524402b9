"""What a report is made of. All text in these is plain: each format escapes it in its own way."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Cell = str | int | float | None
"""None and NaN are shown as missing."""


@dataclass(frozen=True)
class Metric:
    """How a report shows a column of `measure_game`.

    The two columns `NAME_sum` and `NAME_count` make one metric `NAME`: a mean over events, not over episodes.
    """

    title: str
    better: Literal["higher", "lower"] | None = None
    """With this, each variant gets a verdict on the metric."""
    histogram: bool = False
    """Also count the episodes at each value."""
    group: str | None = None
    """Metrics of one group are the columns of one table, with this as its title."""


@dataclass(frozen=True)
class Table:
    """Shown in the report, and saved as `tables/NAME.csv` and `tables/NAME.tex`."""

    name: str
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    italics: Collection[tuple[int, int]] = ()
    """Cells by row and column."""
    decimals: int | None = None
    """By default, as suits the size of each column's numbers."""


@dataclass(frozen=True)
class Chart:
    """Shown in the report, and saved as `figures/NAME.svg` and `figures/NAME.pdf`."""

    name: str
    title: str
    figure: "Figure"
    note: str = ""


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[str | Table | Chart]
    """A string is a paragraph."""
