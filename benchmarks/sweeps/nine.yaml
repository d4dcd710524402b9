# The thesis's nine variants on Seaquest, from scratch and on object features.
#   tidqn sweep --config benchmarks/sweeps/nine.yaml --out nine
steps: 300000
sweep:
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
  seeds: thesis
  episodes: 2
