"""Claiming an output, so that two commands never share one and a failed command never blocks its retry."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

import filelock

from tidqn.errors import UserError
from tidqn.files import PARTIAL_SUFFIX

LOCK = ".lock"


@contextlib.contextmanager
def claim(folder: Path, shown: Path | None = None) -> Iterator[Path]:
    """Keep other commands out of a folder. If it had to be made and stays empty, it is removed again.

    The system ends the claim with its process, however that ends. `shown` names the output in errors.
    """
    if folder.is_file():
        raise UserError(f"{folder} already exists and is a file, not a folder. Choose another --out.")
    made = [one for one in (folder, *folder.parents) if not one.exists() or one.suffix == PARTIAL_SUFFIX]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / LOCK, blocking=False).acquire()
    except filelock.Timeout:
        raise UserError(
            f"{shown or folder} is in use by another command. Wait for that one, or stop it first."
        ) from None
    with lock:
        try:
            yield folder
        finally:
            with contextlib.suppress(OSError):
                (folder / LOCK).unlink()
                for one in made:
                    one.rmdir()


@contextlib.contextmanager
def new_output(path: Path, *beside: str) -> Iterator[Path]:
    """Where to write a file or a folder, which becomes `path` only if the block ends well.

    `beside` names more files to write next to it, which appear with it. Nothing but an empty folder is ever
    replaced. What a killed command left is cleared by the next one that has the same `path`.
    """
    target = path.resolve()
    drafts = target.with_name(f".{target.name}{PARTIAL_SUFFIX}")
    with claim(drafts, path):
        try:
            shutil.rmtree(drafts / "new", ignore_errors=True)
            for taken in filter(Path.exists, (path, *map(target.with_name, beside))):
                if not taken.is_dir() or any(taken.iterdir()):
                    raise UserError(
                        f"{taken} already exists, and is never overwritten. Choose another --out."
                    )
            (drafts / "new").mkdir()
            yield drafts / "new" / target.name
            with contextlib.ExitStack() as undo:
                for name in (*beside, target.name):
                    undo.callback((drafts / "new" / name).replace(target.with_name(name)).unlink)
                undo.pop_all()
        finally:
            shutil.rmtree(drafts / "new", ignore_errors=True)
