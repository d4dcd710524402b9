"""The README's training run, whole, beside the bare vector emulator.

Training pauses every few seconds for a short turn of the emulator, so a machine whose speed drifts slows both
alike. Unlike the short runs of speed.py, it has checkpoints, a large replay and an agent that plays well.
"""

import statistics
import tempfile
import time
from typing import Any

from record import record
from speed import BareEmulator

import tidqn
from tidqn.agents.callbacks import BatchCallback

TRAINING_TURN, BARE_TURN = 10_000, 3200
CONFIG = tidqn.configure(plugins="shaping,locator", threads=2)


class Turns(BatchCallback):
    def __init__(self) -> None:
        super().__init__()
        self.rates: list[dict[str, float]] = []
        self._bare, self._steps, self._clock = BareEmulator(), 0, time.perf_counter()

    def on_batch_step(self, *_: Any) -> None:
        if self.model.step - self._steps >= TRAINING_TURN:
            rate = (self.model.step - self._steps) / (time.perf_counter() - self._clock)
            if self._steps > CONFIG.settings.warmup + TRAINING_TURN:
                self.rates.append({"training": round(rate, 1), "bare": round(self._bare.rate(BARE_TURN), 1)})
            self._steps, self._clock = self.model.step, time.perf_counter()


def take_turns() -> list[dict[str, float]]:
    """Both rates for each turn after the warm-up and compilation."""
    fit, turns = tidqn.DQNAgent.fit, Turns()
    tidqn.DQNAgent.fit = lambda *given, callbacks, **rest: fit(*given, callbacks=[*callbacks, turns], **rest)
    with tempfile.TemporaryDirectory() as folder:
        tidqn.train(CONFIG, folder, progress=False)
    return turns.rates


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
