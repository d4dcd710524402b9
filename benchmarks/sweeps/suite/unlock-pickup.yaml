# `guided` against `unguided` on UnlockPickup.
#   tidqn sweep --config benchmarks/sweeps/suite/unlock-pickup.yaml --out unlock-pickup
env: minigrid:MiniGrid-UnlockPickup-v0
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
