"""The picture of a run's learning curves."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from tidqn.files import atomic_write
from tidqn.runs.episodes import REWARD, whole_episodes

_TITLES = {
    "steps": "episode length",
    "task": "share of episodes that complete a task",
    "reward": "shaping by source",
}


def draw_learning_curve(
    path: Path, episodes: Mapping[str, np.ndarray], tests: Sequence[Sequence[float]], title: str
) -> None:
    """A panel for each measure, with every whole episode as a dot and a running mean. Tasks share one, as do
    the sources of shaping. `tests` has rows that begin with a step and a mean score."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter

    episodes = whole_episodes(episodes)
    panels: dict[str, list[str]] = {"score": []}
    for name, values in episodes.items():
        unpaid = name.startswith((REWARD, "shaping")) and not np.nan_to_num(values).any()
        if name not in ("episode", "total_steps", "clipped_reward") and not unpaid:
            panels.setdefault(_TITLES.get(name.partition(".")[0], name.replace("_", " ")), []).append(name)
    steps = episodes["total_steps"]
    window = max(1, len(steps) // 20)
    columns = 2 if len(panels) <= 4 else 3
    rows = -(-len(panels) // columns)
    figure = Figure(figsize=(4.2 * columns, 2.9 * rows + 0.4), layout="constrained")
    figure.suptitle(f"{title} (training episodes)", parse_math=False)
    for number, (heading, names) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(rows, columns, number)
        for name in names if len(steps) else ():
            if not (label := name.partition(".")[2]):
                axes.plot(steps, episodes[name], ".", markersize=2, alpha=0.3, color="grey")
            mean = np.convolve(episodes[name], np.ones(window) / window, "valid")
            axes.plot(steps[window - 1 :], mean, label=label.replace("$", r"\$"))
        if heading == "score" and len(tests):
            axes.plot(*np.array(tests)[:, :2].T, "o-", markersize=3, label="tests")
        if axes.get_legend_handles_labels()[0]:
            axes.legend(fontsize="x-small")
        axes.set_title(heading, parse_math=False)
        axes.set_xlabel("steps")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    with atomic_write(path) as file:
        figure.savefig(file, format="png", dpi=100)
