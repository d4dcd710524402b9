# `guided` against `unguided` on MiniGrid-MemoryS7.
#   tidqn sweep --config benchmarks/sweeps/missions/memory.yaml --out memory
env: minigrid:MiniGrid-MemoryS7-v0
graph: ../../../examples/minigrid/memory.yaml
steps: 20000
eval_every: 5000
eval_episodes: 20
stop_at_score: 0.94
sweep:
  variants: [unguided, guided]
  baseline: unguided
  seeds: 1-5
  goal: 0.9
