# `guided` against `unguided` on Office.
#   PYTHONPATH=examples/office tidqn sweep --config benchmarks/sweeps/suite/office.yaml --out office
env: office:Office-v0
graph: ../../../examples/office/office.yaml
steps: 50000
eval_every: 2500
eval_episodes: 10
sweep:
  variants: [unguided, guided]
  baseline: unguided
  seeds: 1-5
  goal: 0.8
  # Nothing is left to chance here, so one greedy episode tells all.
  test_seeds: 1
  episodes: 1
  epsilon: 0
