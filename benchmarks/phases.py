"""Where a training step's time goes, with one thread for each part and no part beside another."""

import collections
import tempfile
import time
from collections.abc import Callable
from typing import Any

from record import record

import tidqn
from tidqn.dqn.learner import Learner
from tidqn.dqn.replay import Replay
from tidqn.envs.atari import AtariVector
from tidqn.models.differences.learner import DifferenceLearner
from tidqn.plugins.locator import classifiers
from tidqn.teaching.pipeline import Pipeline

SKIPPED = 40
"""Steps of the whole batch that hold the warm-up and compilation."""
RUNS = {
    "fast": {"plugins": "shaping,locator", "steps": 12_000},
    "thesis": {"preset": "thesis", "steps": 1400, "replay_size": 20_000},
}

spent: collections.Counter[str] = collections.Counter()
marks: list[tuple[float, collections.Counter[str]]] = []


def timed(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        start = time.perf_counter()
        result = function(*arguments)
        spent[name] += time.perf_counter() - start
        return result

    return call


def instrument() -> None:
    send, recv, load = AtariVector.send, AtariVector.recv, classifiers.load_classifier

    def send_and_wait(envs: Any, *arguments: Any) -> None:
        send(envs, *arguments)
        envs.waiting = recv(envs)

    def hand_over(envs: Any) -> Any:
        marks.append((time.perf_counter(), spent.copy()))
        return envs.waiting

    AtariVector.send, AtariVector.recv = timed("emulator", send_and_wait), hand_over
    for learner in (Learner, DifferenceLearner):
        learner.update = timed("update", learner.update)
        learner.q_values = timed("choosing actions", learner.q_values)
    Replay.draw = timed("sampling replay", Replay.draw)
    Pipeline.process = timed("pipeline", Pipeline.process)
    classifiers.load_classifier = lambda weights: timed("locator network", load(weights))


def shares(settings: dict[str, Any]) -> dict[str, float]:
    marks.clear()
    with tempfile.TemporaryDirectory() as folder:
        tidqn.train(tidqn.configure(warmup=400, threads=1, **settings), folder, progress=False)
    (start, before), (end, after) = marks[SKIPPED], marks[-1]
    parts = after - before
    parts["pipeline"] -= parts["locator network"]
    parts["the rest"] = end - start - parts.total()
    return {name: round(seconds / (end - start), 3) for name, seconds in parts.most_common()}


if __name__ == "__main__":
    instrument()
    record("phases", {name: shares(settings) for name, settings in RUNS.items()})
