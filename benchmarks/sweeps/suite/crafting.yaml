# `guided` against `unguided` on Crafting.
#   PYTHONPATH=examples/crafting tidqn sweep --config benchmarks/sweeps/suite/crafting.yaml --out crafting
env: crafting:Crafting-v0
graph: ../../../examples/crafting/crafting.yaml
steps: 100000
eval_every: 5000
eval_episodes: 10
stop_at_score: 0.8
sweep:
  variants: [unguided, guided]
  baseline: unguided
  seeds: 1-5
  goal: 0.8
  # Nothing is left to chance here, so one greedy episode tells all.
  test_seeds: 1
  episodes: 1
  epsilon: 0
