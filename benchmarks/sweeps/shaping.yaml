# Reward shaping with no mask, against the baseline on Seaquest.
#   tidqn sweep --config benchmarks/sweeps/shaping.yaml --out shaping
steps: 500000
sweep:
  variants: [baseline, variants/shaping-locator.yaml]
  seeds: [94202, 30978, 34731]
  episodes: 2
