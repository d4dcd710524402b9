"""`tidqn report`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tidqn.cli.flags import Baseline, Goal


def report(
    folders: Annotated[list[Path], Argument(metavar="DIR...", help="Folders of evaluations or sweeps.")],
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="A new folder. By default one DIR's report is made again in place."),
    ] = None,
    baseline: Baseline = None,
    goal: Goal = None,
) -> None:
    """Write a report from stored episodes, for one evaluation or for several together."""
    from tidqn.reports import merging

    merging.report(folders, out, baseline=baseline, goal=goal)
