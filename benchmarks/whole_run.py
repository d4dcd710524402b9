"""The README's training run, whole, beside the bare vector emulator.

Training pauses every few seconds for a short turn of the emulator, so a machine whose speed drifts slows both
alike. Unlike the short runs of speed.py, it has checkpoints, a large replay and an agent that plays well.
"""

import statistics
import tempfile
import time
from collections.abc import Iterator
from typing import Any

from record import record
from speed import BareEmulator

import tidqn
from tidqn.agents.loop import Rollout

TRAINING_TURN, BARE_TURN = 10_000, 3200
CONFIG = tidqn.configure(plugins="shaping,locator", threads=2)


def take_turns() -> list[dict[str, float]]:
    """Both rates for each turn after the warm-up and compilation."""
    run, bare, turns = Rollout.run, BareEmulator(), []

    def interrupted(rollout: Rollout, *arguments: Any) -> Iterator[Any]:
        steps, clock = 0, time.perf_counter()
        for step in run(rollout, *arguments):
            yield step
            if rollout.steps - steps >= TRAINING_TURN:
                rate = (rollout.steps - steps) / (time.perf_counter() - clock)
                if steps > CONFIG.settings.warmup + TRAINING_TURN:
                    turns.append({"training": round(rate, 1), "bare": round(bare.rate(BARE_TURN), 1)})
                steps, clock = rollout.steps, time.perf_counter()

    Rollout.run = interrupted
    with tempfile.TemporaryDirectory() as folder:
        tidqn.train(CONFIG, folder, progress=False)
    return turns


def main() -> None:
    turns = take_turns()
    rates = {name: round(statistics.harmonic_mean([turn[name] for turn in turns]), 1) for name in turns[0]}
    quartiles = statistics.quantiles(turn["training"] / turn["bare"] for turn in turns)
    record(
        "whole-run",
        {
            "steps": CONFIG.settings.steps,
            "seed": CONFIG.settings.seed,
            "steps_per_second": rates,
            "share_of_bare": round(rates["training"] / rates["bare"], 3),
            "quartiles_of_the_turns": [round(share, 3) for share in quartiles],
            "turns": turns,
        },
    )


if __name__ == "__main__":
    main()
