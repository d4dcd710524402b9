"""Bisimulation metrics of finite MDPs, and how far a network's layers agree with them.

The names in `__all__` are the public API. They load on first use, and only `neural_metric` needs TensorFlow.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tidqn.plugins.bisimulation.correlation import distance_correlations
    from tidqn.plugins.bisimulation.mdp import MDP
    from tidqn.plugins.bisimulation.measures import (
        kantorovich_1d_distance,
        optimal_q,
        q_distance,
        reward_distance,
        total_variation_distance,
        total_variation_metric,
    )
    from tidqn.plugins.bisimulation.metric import bisimulation_metric, on_policy_metric
    from tidqn.plugins.bisimulation.neural import neural_metric
    from tidqn.plugins.bisimulation.partition import bisimulation_partition
    from tidqn.plugins.bisimulation.sampled import sampled_on_policy_metric, tsne_map
    from tidqn.plugins.bisimulation.sources import load_mdp

_HOMES = {
    "MDP": "mdp",
    "bisimulation_metric": "metric",
    "bisimulation_partition": "partition",
    "distance_correlations": "correlation",
    "kantorovich_1d_distance": "measures",
    "load_mdp": "sources",
    "neural_metric": "neural",
    "on_policy_metric": "metric",
    "optimal_q": "measures",
    "q_distance": "measures",
    "reward_distance": "measures",
    "sampled_on_policy_metric": "sampled",
    "total_variation_distance": "measures",
    "total_variation_metric": "measures",
    "tsne_map": "sampled",
}

__all__ = [
    "MDP",
    "bisimulation_metric",
    "bisimulation_partition",
    "distance_correlations",
    "kantorovich_1d_distance",
    "load_mdp",
    "neural_metric",
    "on_policy_metric",
    "optimal_q",
    "q_distance",
    "reward_distance",
    "sampled_on_policy_metric",
    "total_variation_distance",
    "total_variation_metric",
    "tsne_map",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
