"""Jobs in processes on this machine. A job that crashes takes down only its own process."""

import contextlib
import json
import os
import select
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path

from tidqn.envs.lifetime import cause_of_death
from tidqn.runs import preflight
from tidqn.settings.schema import all_cores
from tidqn.sweeps.jobs import SECONDS_TO_SAVE, Ending, Job, Order


class Worker:
    """A handle on one process of `tidqn.sweeps.worker`."""

    def __init__(self, threads: int, scratch: Path | None = None) -> None:
        """With `scratch`, it works in that folder, keeps its list of trusted code there, and deletes it."""
        # TensorFlow would otherwise take all of a GPU's memory, and leave none for the job beside it.
        variables = {"TF_FORCE_GPU_ALLOW_GROWTH": "true", **os.environ}
        variables |= {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "OPENBLAS", "MKL")}
        if scratch is None:
            variables["PYTHONPATH"] = os.pathsep.join(sys.path)  # It can import whatever its caller can.
        else:
            variables["XDG_STATE_HOME"] = str(scratch)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "tidqn.sweeps.worker", *([] if scratch is None else [str(scratch)])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=scratch,
            env=variables,
        )
        assert self._process.stdin is not None and self._process.stdout is not None
        self._orders, self._answers = self._process.stdin, self._process.stdout

    def fileno(self) -> int:
        """So that `select` can wait for its answer."""
        return self._answers.fileno()

    def send(self, order: Order) -> None:
        with contextlib.suppress(BrokenPipeError):  # `answer` tells of a process that has died.
            self._orders.write(json.dumps(order.model_dump(mode="json")).encode() + b"\n")
            self._orders.flush()

    def answer(self) -> tuple[str | None, bool]:
        """What went wrong if anything did, and whether the process died."""
        if line := self._answers.readline():
            return json.loads(line), False
        return f"Its process ended with {cause_of_death(self._process.wait())}.", True

    def dismiss(self) -> None:
        with contextlib.suppress(BrokenPipeError):
            self._orders.close()

    def close(self) -> None:
        self.dismiss()
        try:
            self._process.wait(SECONDS_TO_SAVE)
        except subprocess.TimeoutExpired:
            pass
        finally:
            self.kill()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        self._answers.close()


class LocalPool:
    retries = 0
    """What killed a job here would most likely kill it again."""

    def __init__(self, workers: int, cpus: int | None, bases: Collection[Job | None]) -> None:
        self.capacity, self._cpus, self._bases = workers, cpus, bases
        self._busy: dict[Worker, Job] = {}
        self._kinds: dict[Worker, tuple[object, ...]] = {}

    def check(self, job: Job) -> None:
        preflight.check(job.config)

    def start(self, job: Job) -> None:
        settings = job.config.settings
        sharing = 1 if job in self._bases else self.capacity  # Nothing else can run beside a base run.
        threads = settings.threads or self._cpus or max(1, all_cores() // sharing)
        # TensorFlow fixes its threads at first use, by the network and by whether it trains or plays.
        kind = (threads, settings.network, job.saved_steps < settings.steps) if threads > 1 else ()
        idle = sorted(self._kinds.keys() - self._busy.keys(), key=lambda worker: self._kinds[worker] != kind)
        if idle and self._kinds[idle[0]] != kind:
            self._retire(idle[0])
        worker = idle[0] if idle and idle[0] in self._kinds else Worker(threads)
        self._busy[worker], self._kinds[worker] = job, kind
        worker.send(Order(folder=job.folder, init_from=settings.init_from, threads=threads, test=job.test))

    def wait(self, seconds: float) -> list[Ending]:
        endings = []
        for worker in select.select(list(self._busy), [], [], seconds)[0]:
            endings.append(Ending(self._busy.pop(worker), *worker.answer()))
            if endings[-1].error is not None:  # A failure may have left it in any state.
                self._retire(worker)
        return endings

    def close(self) -> None:
        for worker in self._kinds:
            worker.dismiss()
        try:
            for worker in list(self._kinds):
                self._retire(worker)
        finally:  # A second Ctrl-C waits for none of them.
            for worker in self._kinds:
                worker.kill()

    def _retire(self, worker: Worker) -> None:
        del self._kinds[worker]
        worker.close()
