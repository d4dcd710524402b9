# `guided` against `unguided` on BabyAI-GoToLocal.
#   tidqn sweep --config benchmarks/sweeps/missions/go-to.yaml --out go-to
env: minigrid:BabyAI-GoToLocal-v0
graph: ../../../examples/babyai/go-to.yaml
steps: 15000
gamma: 0.9
eval_every: 5000
eval_episodes: 20
stop_at_score: 0.9
sweep:
  variants: [unguided, guided]
  baseline: unguided
  seeds: 1-5
  goal: 0.8
