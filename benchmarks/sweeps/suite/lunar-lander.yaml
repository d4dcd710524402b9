# `guided` against `unguided` on LunarLander.
#   tidqn sweep --config benchmarks/sweeps/suite/lunar-lander.yaml --out lunar-lander
env: LunarLander-v3
graph: ../../../examples/lunar-lander/graph.yaml
steps: 80000
eval_every: 5000
eval_episodes: 10
sweep:
  variants: [unguided, guided]
  baseline: unguided
  seeds: 1-5
  goal: 200
