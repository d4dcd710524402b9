"""What the user sees during training: a bar on a terminal, and plain lines anywhere else."""

import sys
import time
from collections.abc import Mapping
from datetime import timedelta

from rich import progress as bars
from rich.console import Console
from rich.table import Column

LINE_SECONDS = 10.0


def shown_number(value: float) -> str:
    """With enough digits for a score between 0 and 1."""
    return f"{value:,.1f}" if abs(value) >= 1 or not value else f"{value:.2g}"


class Progress:
    def __init__(self, shown: bool) -> None:
        self._shown = shown
        self._bar: bars.Progress | None = None
        self._printed: float | None = None

    def say(self, text: str) -> None:
        if self._shown:
            print(text, flush=True)

    def update(
        self, steps: int, total: int, rate: float, recent: Mapping[str, float], last: bool = False
    ) -> None:
        if not self._shown:
            return
        left = timedelta(seconds=round((total - steps) / rate)) if rate else "?"
        parts = [f"{steps:,}/{total:,} steps", f"{rate:,.0f}/s", f"{left} left"]
        parts += [f"{name.replace('_', ' ')} {shown_number(value)}" for name, value in recent.items()]
        self._printed = self._printed or time.monotonic()
        if sys.stdout.isatty():
            self._draw(steps, total, "  ".join(parts))
        elif last or time.monotonic() - self._printed >= LINE_SECONDS:
            self._printed = time.monotonic()
            self.say("  ".join(parts))

    def _draw(self, steps: int, total: int, text: str) -> None:
        if self._bar is None:
            words = bars.TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=False))
            self._bar = bars.Progress(bars.BarColumn(16), words, console=Console(), auto_refresh=False)
            self._bar.add_task(text, total=total)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=steps, description=text, refresh=True)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None
