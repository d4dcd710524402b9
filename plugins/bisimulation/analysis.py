"""One measure of one MDP, as `tidqn bisim metric` prints and saves it."""

from pathlib import Path
from typing import Any

import numpy as np
from tabulate import tabulate

from tidqn import UserError, atomic_write, suggest
from tidqn.plugins.bisimulation.correlation import state_distances
from tidqn.plugins.bisimulation.mdp import MDP
from tidqn.plugins.bisimulation.measures import check_tolerance, optimal_actions, optimal_q
from tidqn.plugins.bisimulation.partition import bisimulation_partition
from tidqn.plugins.bisimulation.records import write_rows

MEASURES = ("d_fix", "on-policy", "d_tv", "t_tv", "t_k", "reward", "q", "neural")
DEFAULT_GAMMA = 0.9
_WEIGHTED = MEASURES[:3]
_PRINTED_STATES = 12
_PIXELS = 1000


def output_paths(out: Path, force: bool) -> list[Path]:
    """The files of the matrix, the classes and the heat map, checked before any work is done."""
    if out.suffix.lower() != ".npy":
        raise UserError(f"--out names the matrix, so it must end in .npy, unlike {out}.")
    paths = [out, out.with_suffix(".classes.csv"), out.with_suffix(".png")]
    for path in paths:
        if path.is_dir() or (path.exists() and not force):
            remedy = "" if path.is_dir() else ", or add --force"
            raise UserError(f"{path} exists. Choose another name{remedy}.")
    return paths


class Analysis:
    """Under `on-policy`, the classes are those of the policy's chain."""

    def __init__(
        self, mdp: MDP, measure: str, gamma: float | None, tolerance: float, policy: str, **weights: Any
    ) -> None:
        measure = measure.lower()
        if measure not in MEASURES:
            raise UserError(f"There is no measure '{measure}'. {suggest(measure, MEASURES)}")
        if measure not in _WEIGHTED and any(weight is not None for weight in weights.values()):
            raise UserError(f"The measure {measure} has no weights. They belong to {', '.join(_WEIGHTED)}.")
        if policy and measure != "on-policy":
            raise UserError("--policy needs --measure on-policy.")
        check_tolerance(tolerance)
        gamma = mdp.discount(DEFAULT_GAMMA if gamma is None and mdp.gamma is None else gamma)
        model = mdp.under_policy(_policy(mdp, policy or "optimal", gamma)) if measure == "on-policy" else mdp
        self.mdp, self.measure, self.gamma, self.classes = mdp, measure, gamma, bisimulation_partition(model)
        kind = measure.replace("on-policy", "d_fix")
        self.distances = state_distances(kind, model, None, gamma, tolerance, **weights)

    def describe(self) -> str:
        names = self.mdp.state_names
        first, second = divmod(int(self.distances.argmax()), self.mdp.states)
        lines = [
            f"{self.mdp.states} states, {self.mdp.actions} actions, gamma {self.gamma:g}",
            f"{self.classes.max() + 1} classes of bisimilar states",
            f"Largest {self.measure}: {self.distances[first, second]:.6g}, "
            f"between {names[first]} and {names[second]}",
        ]
        if self.mdp.states <= _PRINTED_STATES:
            rows = zip(names, self.classes, *self.distances.T, strict=True)
            header = ["state", "class", *names]
            lines.append(tabulate(rows, header, "plain", floatfmt=".5f", disable_numparse=[0]))
        return "\n".join(lines)

    def save(self, matrix: Path, classes: Path, heat_map: Path) -> None:
        matrix.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(matrix) as file:
            np.save(file, self.distances)
        # A spreadsheet would run a name that opens like a formula.
        names = ["'" + name if name.startswith(tuple("=+-@\t\r")) else name for name in self.mdp.state_names]
        rows = zip(range(self.mdp.states), names, self.classes, strict=True)
        write_rows(classes, [("state", "name", "class"), *rows])
        self._draw(heat_map)

    def _draw(self, path: Path) -> None:
        from matplotlib.figure import Figure

        size, stride = self.mdp.states, -(-self.mdp.states // _PIXELS)
        figure = Figure(figsize=(7.5, 6.5), layout="constrained")
        axes = figure.add_subplot(xlabel="state", ylabel="state")
        axes.set_title(f"{self.measure}, gamma {self.gamma:g}")
        shown, edges = self.distances[::stride, ::stride], (-0.5, size - 0.5, size - 0.5, -0.5)
        figure.colorbar(axes.imshow(shown, extent=edges, vmin=0, interpolation="nearest"))
        if size <= 40:
            labels = [name[:24] for name in self.mdp.state_names]
            axes.set_xticks(range(size), labels, rotation=90, fontsize=8, parse_math=False)
            axes.set_yticks(range(size), labels, fontsize=8, parse_math=False)
        with atomic_write(path) as file:
            figure.savefig(file, format="png", dpi=110)


def _policy(mdp: MDP, policy: str, gamma: float) -> np.ndarray:
    if policy.lower() == "optimal":
        return optimal_actions(optimal_q(mdp, gamma)).argmax(axis=1)
    if policy.lower() == "uniform":
        return np.full(mdp.rewards.shape, 1 / mdp.actions)
    try:
        with Path(policy).open("rb") as file:
            return np.lib.format.read_array(file, allow_pickle=False)
    except (OSError, ValueError, EOFError):
        raise UserError(f"--policy takes optimal, uniform or a readable .npy file, not '{policy}'.") from None
