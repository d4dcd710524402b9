"""The columns that Seaquest adds to an evaluation, from the emulator's RAM."""

import numpy as np

from tidqn.plugins.seaquest import ram
from tidqn.plugins.seaquest.geometry import FULL_LOAD


def measure(memory: np.ndarray) -> dict[str, float]:
    """The metrics of one game, from its RAM at the opening and after each step: uint8 [T + 1, 128].

    The time from k to k + 1 divers (Rajagopal 2021, 5.3.4) runs from the step when the count became k, by
    whatever means, to the next pickup. A stay at k that ends in a loss, or with the game, is not counted.
    """
    held, dying = ram.divers_held(memory), ram.dying(memory)
    changes = np.flatnonzero(np.diff(held)) + 1
    before, after = held[changes - 1], held[changes]
    waits = np.diff(changes, prepend=0)
    # Short of a death, only the payout takes a diver from a full load.
    rescues = (before == FULL_LOAD) & (after < before) & ~dying[changes - 1]
    metrics = {
        "max_divers": held.max(),
        "total_divers": np.maximum(after - before, 0).sum(),
        "rescues": rescues.sum(),
        "deaths": (dying[1:] & ~dying[:-1]).sum(),
    }
    for k in range(FULL_LOAD):
        # When two divers come aboard in one step, the second takes no time.
        crossed = (before <= k) & (k < after)
        metrics[f"steps_{k}_to_{k + 1}_sum"] = waits[crossed & (before == k)].sum()
        metrics[f"steps_{k}_to_{k + 1}_count"] = crossed.sum()
    return {name: float(value) for name, value in metrics.items()}
