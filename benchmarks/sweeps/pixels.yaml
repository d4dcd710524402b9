# The thesis's experiment on pixels, scaled down to one seed.
#   tidqn sweep --config benchmarks/sweeps/pixels.yaml --out pixels
preset: thesis
graph: seaquest-thesis
steps: 100000
sweep:
  base_steps: 1000000
  variants:
    - baseline
    - no-augmentation
    - augmentation
    - no-env-reward
    - locator-reward
    - action-shaping
    - heads
    - heads-augmentation
    - heads-action-shaping
  seeds: 94202
  episodes: 2
  protocol: thesis
  max_steps: 4500  # Five minutes. A greedy agent can otherwise wait at the surface for 27,000 steps.
