"""The end of a worker process, which must come with that of its command, and be named if it comes sooner."""

import contextlib
import os
import threading
import time

import psutil

_SECONDS_BETWEEN_LOOKS = 0.5


def end_with(command: int, grace: float = 0.0) -> None:
    """End this process `grace` seconds after the one with that id, even if its main thread is stuck."""

    def watch() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(command)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_SECONDS_BETWEEN_LOOKS)
        time.sleep(grace)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def cause_of_death(status: int) -> str:
    """`signal 11` or `exit status 1`, from a process's exit code."""
    cause = f"signal {-status}" if status < 0 else f"exit status {status}"
    return cause + ", as when memory runs out" * (status == -9)
