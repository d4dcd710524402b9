# Does the thesis's form of mask, or its locator, explain why teaching hurt there?
#   tidqn sweep --config benchmarks/sweeps/faults-mask.yaml --out faults-mask
steps: 300000
sweep:
  variants: [action-shaping, variants/product-mask.yaml, variants/poor-locator.yaml]
  baseline: action-shaping
  seeds: [94202, 30978, 34731]
  episodes: 2
