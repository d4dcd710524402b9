"""Learning curves: live for TensorBoard, and as a picture at the end."""

import os
import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from tidqn.files import atomic_write


class TensorBoardLog:
    """Writes in the caller's thread, so that a full disk is an error there and not a stuck queue."""

    def __init__(self, folder: Path, start: int) -> None:
        from tensorboardX.proto import event_pb2, summary_pb2
        from tensorboardX.record_writer import RecordWriter

        self._event, self._summary = event_pb2.Event, summary_pb2.Summary
        folder.mkdir(exist_ok=True)
        self._writer = RecordWriter(
            str(folder.absolute() / f"events.out.tfevents.{time.time():.0f}.{os.getpid()}")
        )
        self._write(file_version="brain.Event:2")
        # TensorBoard forgets the points past this step, which a crash left without a checkpoint.
        self._write(step=start + 1, session_log=event_pb2.SessionLog(status=event_pb2.SessionLog.START))

    def add(self, step: int, scalars: Mapping[str, float]) -> None:
        values = [self._summary.Value(tag=tag, simple_value=value) for tag, value in scalars.items()]
        self._write(step=step, summary=self._summary(value=values))

    def _write(self, **fields: object) -> None:
        self._writer.write(self._event(wall_time=time.time(), **fields).SerializeToString())
        self._writer.flush()

    def close(self) -> None:
        self._writer.close()


def draw_learning_curve(path: Path, episodes: Mapping[str, np.ndarray], title: str) -> None:
    """A panel for each measure: every episode as a dot, and a running mean."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter

    names = [name for name in episodes if name not in ("episode", "total_steps", "clipped_reward")]
    names = sorted(
        (n for n in names if n != "shaping" or episodes[n].any()), key=lambda name: name != "score"
    )
    steps = episodes["total_steps"]
    window = max(1, len(steps) // 20)
    columns = 2 if len(names) <= 4 else 3
    rows = -(-len(names) // columns)
    figure = Figure(figsize=(4.2 * columns, 2.9 * rows + 0.4), layout="constrained")
    figure.suptitle(f"{title} (training episodes)", parse_math=False)
    for number, name in enumerate(names, start=1):
        axes = figure.add_subplot(rows, columns, number)
        axes.plot(steps, episodes[name], ".", markersize=2, alpha=0.3, color="grey")
        if len(steps):
            axes.plot(steps[window - 1 :], np.convolve(episodes[name], np.ones(window) / window, "valid"))
        axes.set_title("episode length" if name == "steps" else name.replace("_", " "), parse_math=False)
        axes.set_xlabel("steps")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    with atomic_write(path) as file:
        figure.savefig(file, format="png", dpi=100)
