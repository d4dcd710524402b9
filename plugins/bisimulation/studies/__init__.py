"""The gridworld studies of Albers (2020), each with its claims put to a test."""

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from tidqn import UserError, suggest

__all__ = ["STUDIES", "run_study"]

STUDIES = (
    "phases",
    "capacity",
    "auxiliary-loss",
    "transfer",
    "robustness",
    "hallway",
    "auxiliary-sweep",
    "sensitivity",
)


def run_study(
    name: str,
    out: Path | str,
    *,
    seeds: int = 16,
    widths: Sequence[int] | None = None,
    overrides: Mapping[str, Any] | None = None,
    force: bool = False,
    progress: Callable[[str], None] = lambda message: None,
) -> dict[str, Any]:
    """Run a study on the seeds 0 to `seeds` - 1, write it to the folder `out`, and return its summary.

    `widths` replaces the study's hidden-layer sizes, and `overrides` changes the thesis's training settings.
    """
    if name not in STUDIES:
        raise UserError(f"There is no study '{name}'. {suggest(name, STUDIES)}")
    out = Path(out)
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file. Give a folder for the study.")
    if out.exists() and any(out.iterdir()) and not force:
        raise UserError(f"{out} is not empty. Choose another folder, or add --force to write into it.")

    from tidqn.plugins.bisimulation.studies.lab import Lab
    from tidqn.plugins.bisimulation.studies.pages import store, write_report

    module = import_module(f"{__name__}.{name.replace('-', '_')}")
    lab = Lab(module.SETTINGS, seeds, widths or module.WIDTHS, overrides or {}, progress)
    out.mkdir(parents=True, exist_ok=True)
    with threadpool_limits(1, "blas"):  # The matrices are small, so more threads would only wait.
        summary = store(name, module.study(lab), lab, out)
    progress("Drawing the figures")
    write_report(out)
    return summary
