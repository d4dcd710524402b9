# Does counting divers on single frames explain why teaching hurt in the thesis?
#   tidqn sweep --config benchmarks/sweeps/faults-count.yaml --out faults-count
steps: 300000
sweep:
  variants: [variants/steady-count.yaml, variants/blinking-count.yaml]
  baseline: steady-count
  seeds: [94202, 30978, 34731]
  episodes: 2
