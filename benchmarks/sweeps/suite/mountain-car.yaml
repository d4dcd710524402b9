# `guided` against `unguided` on MountainCar.
#   tidqn sweep --config benchmarks/sweeps/suite/mountain-car.yaml --out mountain-car
env: MountainCar-v0
graph: ../../../examples/mountain-car/graph.yaml
steps: 40000
eval_every: 2000
eval_episodes: 10
sweep:
  variants: [unguided, guided]
  baseline: unguided
  seeds: 1-5
  goal: -110
