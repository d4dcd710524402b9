from .correlation import distance_correlations as distance_correlations
from .mdp import MDP as MDP
from .measures import (
    kantorovich_1d_distance as kantorovich_1d_distance,
    optimal_q as optimal_q,
    q_distance as q_distance,
    reward_distance as reward_distance,
    total_variation_distance as total_variation_distance,
    total_variation_metric as total_variation_metric,
)
from .metric import bisimulation_metric as bisimulation_metric, on_policy_metric as on_policy_metric
from .neural import neural_metric as neural_metric
from .partition import bisimulation_partition as bisimulation_partition
from .sampled import sampled_on_policy_metric as sampled_on_policy_metric, tsne_map as tsne_map
from .sources import load_mdp as load_mdp
