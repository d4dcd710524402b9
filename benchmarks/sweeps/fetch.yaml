# The default settings on a MiniGrid task whose mission is text. Needs the extra `examples`.
#   tidqn sweep --config benchmarks/sweeps/fetch.yaml --out fetch
env: minigrid:MiniGrid-Fetch-5x5-N2-v0
steps: 100000
sweep:
  variants: [baseline]
  seeds: 1-3
  episodes: 10
