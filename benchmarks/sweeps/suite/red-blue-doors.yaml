# `guided` against `unguided` on RedBlueDoors-6x6.
#   tidqn sweep --config benchmarks/sweeps/suite/red-blue-doors.yaml --out red-blue-doors
env: minigrid:MiniGrid-RedBlueDoors-6x6-v0
graph: ../../../examples/minigrid/red-blue-doors.yaml
steps: 100000
eval_every: 10000
eval_episodes: 10
stop_at_score: 0.85
sweep:
  variants: [unguided, guided]
  baseline: unguided
  seeds: 1-5
  goal: 0.7
