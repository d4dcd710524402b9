"""The `fast` preset's rate beside the bare vector emulator's, and what the other teaching plugins cost.

It also times Asterix with objects and a shield from its graph. All take turns, so that a machine whose speed
drifts slows them alike.
"""

import json
import statistics
import tempfile
import time
from typing import Any

import numpy as np
from ale_py.vector_env import AtariVectorEnv
from record import record

import tidqn

ROUNDS = 3
STEPS = 16_000
ENVS = tidqn.configure().settings.envs
MIXES = ("shaping,locator", "shaping,locator,completion,masking,options")
ASTERIX = {"env": "ALE/Asterix-v5", "graph": "asterix", "variant": "taught"}


class BareEmulator:
    """Random play at the emulator's fastest: grey, unscaled, nothing stacked or pooled."""

    def __init__(self, game: str = "seaquest") -> None:
        self._envs = AtariVectorEnv(
            game,
            ENVS,
            num_threads=2,
            repeat_action_probability=0.25,
            img_height=210,
            img_width=160,
            stack_num=1,
            maxpool=False,
        )
        self._envs.reset(seed=0)
        self._random = np.random.default_rng(0)

    def rate(self, steps: int) -> float:
        actions = self._random.integers(self._envs.single_action_space.n, size=(steps // ENVS, ENVS))
        start = time.perf_counter()
        for row in actions:
            self._envs.step(row)
        return actions.size / (time.perf_counter() - start)


def training_rate(**settings: Any) -> float:
    config = tidqn.configure(**settings)
    with tempfile.TemporaryDirectory() as folder:
        run = tidqn.train(config, folder, progress=False)
        return json.loads((run / "summary.json").read_text())["steps_per_second"]


def main() -> None:
    rounds = [
        {"bare": round(BareEmulator().rate(STEPS), 1)}
        | {mix: training_rate(plugins=mix, steps=STEPS, warmup=500, threads=2) for mix in MIXES}
        | {"bare asterix": round(BareEmulator("asterix").rate(STEPS), 1)}
        | {"asterix": training_rate(**ASTERIX, steps=STEPS, warmup=500, threads=2)}
        for _ in range(ROUNDS)
    ]
    record(
        "speed",
        {
            "steps_each": STEPS,
            "steps_per_second": rounds,
            "share_of_bare": round(statistics.median(r[MIXES[0]] / r["bare"] for r in rounds), 3),
            "asterix_share_of_bare": round(
                statistics.median(r["asterix"] / r["bare asterix"] for r in rounds), 3
            ),
            "slowdown_with_all_teaching": round(
                statistics.median(r[MIXES[0]] / r[MIXES[1]] - 1 for r in rounds), 3
            ),
        },
    )


if __name__ == "__main__":
    main()
