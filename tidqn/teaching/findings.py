"""A finding of the audit, which tidqn's own rules and plugins both give."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """One reason why a run may be doing badly. Code in its texts stands between backquotes."""

    kind: str
    text: str
    """What was seen, with its numbers, and no more than they show."""
    remedy: str
    """An edit or a command to try."""
    task: str | None = None
    where: str = ""
    """The place in the graph's file, in the form "FILE, line N" that its nodes have."""
    moment: int | None = None
    """A row of the recorded play that shows it."""

    @property
    def line(self) -> int | None:
        return int(self.where.rpartition(" ")[2]) if self.where else None

    def __str__(self) -> str:
        return f"{self.where}: {self.text}" if self.where else self.text
