# `guided` with one component left out, on Crafting.
#   PYTHONPATH=examples/crafting tidqn sweep --config benchmarks/sweeps/ablations.yaml --out ablations
env: crafting:Crafting-v0
graph: ../../examples/crafting/crafting.yaml
steps: 100000
eval_every: 5000
eval_episodes: 10
stop_at_score: 0.8
sweep:
  variants:
    - guided
    - variants/no-milestones.yaml
    - variants/no-novelty.yaml
    - variants/no-rehearsal.yaml
    - variants/no-targets.yaml
  baseline: guided
  seeds: 1-5
  goal: 0.8
  # Nothing is left to chance here, so one greedy episode tells all.
  test_seeds: 1
  episodes: 1
  epsilon: 0
