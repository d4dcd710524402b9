# `guided` against `unguided` on DoorKey-8x8.
#   tidqn sweep --config benchmarks/sweeps/suite/door-key.yaml --out door-key
env: minigrid:MiniGrid-DoorKey-8x8-v0
graph: ../../../examples/minigrid/door-key.yaml
steps: 100000
eval_every: 10000
eval_episodes: 10
stop_at_score: 0.9
sweep:
  variants: [unguided, guided]
  baseline: unguided
  seeds: 1-5
  goal: 0.9
