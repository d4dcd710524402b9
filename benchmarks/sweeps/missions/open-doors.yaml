# `guided` against `unguided` on BabyAI-OpenDoorsOrderN4.
#   tidqn sweep --config benchmarks/sweeps/missions/open-doors.yaml --out open-doors
env: minigrid:BabyAI-OpenDoorsOrderN4-v0
graph: ../../../examples/babyai/open-doors.yaml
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
