# `guided` against `unguided` on KeyCorridorS3R2.
#   tidqn sweep --config benchmarks/sweeps/suite/key-corridor.yaml --out key-corridor
env: minigrid:MiniGrid-KeyCorridorS3R2-v0
graph: ../../../examples/minigrid/unlock-and-fetch.yaml
steps: 100000
eval_every: 10000
eval_episodes: 10
stop_at_score: 0.85
sweep:
  variants: [unguided, guided]
  baseline: unguided
  seeds: 1-5
  goal: 0.7
