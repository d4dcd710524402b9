"""The process that does a sweep's jobs, one after another, so that TensorFlow starts once.

It reads an order from each line of its input, and answers each with a line: null, or what went wrong.
When its input ends, as it does if the sweep is killed, it saves the run in progress and exits.
"""

import contextlib
import gc
import json
import os
import queue
import shutil
import signal
import sys
import threading
import time
import traceback
from dataclasses import replace

from tidqn.errors import UserError
from tidqn.evaluation import storage
from tidqn.evaluation.entrants import enter
from tidqn.evaluation.playing import play_and_record
from tidqn.evaluation.results import Evaluation
from tidqn.runs import launch, preflight
from tidqn.runs.folder import Run
from tidqn.runs.progress import Progress
from tidqn.settings import local_code
from tidqn.sweeps.jobs import LOG, SECONDS_TO_SAVE, Order


def carry_out(order: Order) -> None:
    local_code.trust(order.trusted)
    run, test = Run(order.folder), order.test
    if not run.finished or not run.summary_file.exists():
        here = {"threads": order.threads, "init_from": order.init_from}
        with run.locked():
            run.write_config(replace(run.config, settings=run.config.settings.model_copy(update=here)))
        preflight.check(run.config)
        launch.resume(run.folder)
        gc.collect()  # The agent's cycles hold its replay, and the next job needs that memory.
    with run.locked():
        run.checkpoints.drop_replay()
        folder = run.folder / test.folder_name
        entrant = enter(run.folder, folder / storage.UNFINISHED / "snapshot")
        games = test.conditions, test.seeds, test.episodes, folder, folder / storage.UNFINISHED
        played = play_and_record([entrant], [entrant.record], *games, 1, Progress(True), test.controls)
        storage.save(Evaluation(test.conditions, played), folder)
        storage.clear_unfinished(folder)


def _attempt(order: Order) -> str | None:
    try:
        with (order.folder / LOG).open("ab") as log:
            for stream in (sys.stdout, sys.stderr):
                stream.flush()
                os.dup2(log.fileno(), stream.fileno())
        carry_out(order)
    except Exception as error:
        with contextlib.suppress(OSError):
            traceback.print_exc()
        return str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
    return None


def _serve() -> None:
    orders: queue.SimpleQueue[str] = queue.SimpleQueue()
    # Copies, so that nothing that a plugin reads or prints can cross these.
    heard, answers = (os.fdopen(os.dup(fd), mode) for fd, mode in ((0, "r"), (1, "w")))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def listen() -> None:
        for line in heard:
            orders.put(line)
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        time.sleep(SECONDS_TO_SAVE)
        os._exit(1)  # A job that is stuck never comes to the point where it would save.

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    threading.Thread(target=listen, daemon=True).start()
    while True:
        print(json.dumps(_attempt(Order.model_validate(json.loads(orders.get())))), file=answers, flush=True)


if __name__ == "__main__":
    try:
        with contextlib.suppress(KeyboardInterrupt, BrokenPipeError):
            _serve()
    finally:
        for scratch_folder in sys.argv[1:]:
            shutil.rmtree(scratch_folder, ignore_errors=True)
