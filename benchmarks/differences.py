"""The `thesis` preset with `differences` on and off, on a still game and on one that scrolls."""

import statistics

from record import record
from speed import training_rate

from tidqn.backend import has_bfloat16

GAMES = ("ALE/Seaquest-v5", "ALE/Zaxxon-v5")
ROUNDS, WARMUP, STEPS = 3, 3200, 1600


def rate(env: str, differences: bool) -> float:
    sizes = {"steps": WARMUP + STEPS, "warmup": WARMUP, "replay_size": 20_000}
    return training_rate(env=env, preset="thesis", differences=differences, **sizes)


def main() -> None:
    rounds = {env: [{"on": rate(env, True), "off": rate(env, False)} for _ in range(ROUNDS)] for env in GAMES}
    ratios = {env: round(statistics.median(r["on"] / r["off"] for r in rounds[env]), 2) for env in GAMES}
    record("differences", {"bfloat16": has_bfloat16(), "steps_per_second": rounds, "on_over_off": ratios})


if __name__ == "__main__":
    main()
