# `guided` against `unguided` on highway-fast.
#   tidqn sweep --config benchmarks/sweeps/suite/highway.yaml --out highway
env: highway_env:highway-fast-v0
graph: ../../../examples/highway/graph.yaml
steps: 3000
eval_every: 1000
eval_episodes: 5
sweep:
  variants: [unguided, guided]
  baseline: unguided
  seeds: 1-5
  goal: 20
  episodes: 1
