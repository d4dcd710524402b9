# The taught agent against the baseline on Seaquest. A seed takes up to two core-hours.
#   tidqn sweep --config benchmarks/sweeps/headline.yaml --out headline
# The same command with `--protocol thesis --episodes 2` tests the same runs under the thesis's protocol.
steps: 500000
sweep:
  variants: [baseline, taught]
  seeds: thesis
  episodes: 10
