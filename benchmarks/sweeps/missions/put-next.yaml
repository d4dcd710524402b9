# `guided` against `unguided` on BabyAI-PutNextS5N2.
#   tidqn sweep --config benchmarks/sweeps/missions/put-next.yaml --out put-next
env: minigrid:BabyAI-PutNextS5N2-v0
graph: ../../../examples/babyai/put-next.yaml
steps: 30000
gamma: 0.9
eval_every: 7500
eval_episodes: 20
stop_at_score: 0.9
sweep:
  variants: [unguided, guided]
  baseline: unguided
  seeds: 1-5
  goal: 0.8
