# An Atari game that is taught from its graph's objects.
#   tidqn sweep --config benchmarks/sweeps/objects.yaml --out asterix
# For another game, add `--env ALE/Pong-v5 --graph pong`. Montezuma's Revenge has no clock, so it also
# takes `--max-steps 4500`.
env: ALE/Asterix-v5
graph: asterix
steps: 500000
sweep:
  variants: [baseline, taught]
  seeds: [94202, 30978, 34731]
  episodes: 1
