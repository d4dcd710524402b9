# Seaquest with and without the shield.
#   tidqn sweep --config benchmarks/sweeps/shield.yaml --out shield
steps: 300000
sweep:
  variants: [variants/quick.yaml, variants/clearance.yaml]
  baseline: quick
  seeds: 100
  test_seeds: [1, 2]
  episodes: 8
