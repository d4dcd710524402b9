"""Jobs on a Ray cluster that is already running. tidqn never starts one."""

import contextlib
import logging
import math
import os
import socket
import sysconfig
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from tidqn.errors import UserError
from tidqn.sweeps import parcels
from tidqn.sweeps.costs import Cost
from tidqn.sweeps.jobs import Ending, Job
from tidqn.sweeps.options import Options

_SECONDS_TO_ANSWER = 10


def check_address(address: str) -> None:
    """Ray would start a cluster for some words, and try a dead address for minutes."""
    if address == "auto":
        address = os.environ.get("RAY_ADDRESS") or address
    if address == "auto":
        return
    try:
        place = urlsplit(f"//{address}")
        host, port = place.hostname, place.port
    except ValueError:
        host = port = None
    if not host or not port:
        raise UserError(
            f"--ray takes a running cluster's HOST:PORT, or auto, not '{address}'. "
            "Run the sweep on a node of the cluster."
        )
    try:
        socket.create_connection((host, port), _SECONDS_TO_ANSWER).close()
    except OSError as error:
        raise UserError(f"No Ray cluster answers at {address}: {error.strerror or error}.") from None


def _import_ray() -> Any:
    # Despite its name, on any system this keeps Ray from finding its own address by a socket aimed at a
    # public DNS server. A driver needs none: it takes the address of the node that it joins.
    os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    try:
        import ray
    except ImportError:
        raise UserError("--ray needs Ray. In tidqn's clone, run: pip install '.[ray]'") from None
    return ray


class RayPool:
    """Ray places the jobs. Retries are ours, so each goes on from the newest checkpoint that came back."""

    def __init__(self, address: str, asked: Options, costs: Mapping[Job, Cost]) -> None:
        self.capacity, self.retries = asked.workers or len(costs), asked.retries
        self._asked, self._costs = asked, costs
        self._streams: dict[Any, Job] = {}
        self._bases: dict[str, Any] = {}
        check_address(address)
        self._ray = ray = _import_ray()
        self._joined = not ray.is_initialized()
        if self._joined:
            try:
                # Ray puts the working folder on its workers' import path, and that may be a stranger's.
                with contextlib.chdir(sysconfig.get_path("stdlib")):
                    ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
            except (ConnectionError, RuntimeError, ValueError) as error:
                raise UserError(f"Cannot join the Ray cluster at {address}: {error}") from None
        self._task = ray.remote(max_retries=0)(parcels.work_on)

    def check(self, job: Job) -> None:
        """Ray would wait for ever for a node that is large enough."""
        cpus, gpus, memory = self._request(job).values()
        nodes = [node["Resources"] for node in self._ray.nodes() if node["Alive"]]
        fits = (n.get("CPU", 0) >= cpus and n.get("GPU", 0) >= gpus and n["memory"] >= memory for n in nodes)
        if not any(fits):
            raise UserError(
                f"'{job}' asks for {cpus} CPUs, {gpus:g} GPUs and {memory / 1e9:.1f} GB, and no node of the "
                "cluster has that. Lower --cpus, --gpus or replay_size, or add a larger node."
            )

    def start(self, job: Job) -> None:
        request, source = self._request(job), job.config.settings.init_from
        if source is not None and source not in self._bases:
            self._bases[source] = self._ray.put(parcels.pack_base(source))
        parcel = parcels.pack(job, math.ceil(request["num_cpus"]))
        self._streams[self._task.options(**request).remote(parcel, self._bases.get(source or "", {}))] = job

    def wait(self, seconds: float) -> list[Ending]:
        endings = []
        for stream in self._ray.wait(list(self._streams), timeout=seconds)[0]:
            job = self._streams[stream]
            try:
                news = self._ray.get(next(stream))
            except (self._ray.exceptions.RayError, StopIteration) as error:
                self._cancel(stream)
                cause = getattr(error, "cause", error)
                reason = type(cause).__name__ if cause is error else f"{cause!r:.200}"
                news = parcels.News({}, True, f"Its node or worker failed ({reason}).", lost=True)
            parcels.receive(job.folder, news.files)
            if news.ended:
                del self._streams[stream]
                endings.append(Ending(job, news.error, news.lost))
        return endings

    def close(self) -> None:
        for stream in self._streams:
            self._cancel(stream)
        if self._joined:
            self._ray.shutdown()

    def _cancel(self, stream: Any) -> None:
        with contextlib.suppress(self._ray.exceptions.RayError):
            self._ray.cancel(stream)

    def _request(self, job: Job) -> dict[str, float]:
        cpus = job.config.settings.threads or self._asked.cpus or 1
        return {"num_cpus": cpus, "num_gpus": self._asked.gpus, "memory": self._costs[job].memory}
