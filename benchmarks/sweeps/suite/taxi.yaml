# `guided` against `unguided` on Taxi.
#   tidqn sweep --config benchmarks/sweeps/suite/taxi.yaml --out taxi
env: Taxi-v4
graph: ../../../examples/taxi/graph.yaml
steps: 20000
eval_every: 1000
eval_episodes: 10
sweep:
  variants: [unguided, guided]
  baseline: unguided
  seeds: 1-5
  goal: 7
