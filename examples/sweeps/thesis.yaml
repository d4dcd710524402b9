# The whole experiment of Rajagopal (2021), chapter 5. See what it costs before you start it:
#   tidqn sweep --config examples/sweeps/thesis.yaml --out thesis --dry-run
preset: thesis
graph: seaquest-thesis
steps: 5000000
sweep:
  base_steps: 20000000
  variants:
    - baseline
    - no-augmentation
    - augmentation
    - heads
    - heads-augmentation
    - no-env-reward
    - locator-reward
    - action-shaping
    - heads-action-shaping
  seeds: thesis
  test_seeds: thesis
  episodes: 100
  protocol: thesis
