# Does the graph help on MountainCar, and does that hold for another discount?
#   tidqn sweep --config examples/sweeps/mountain-car.yaml --out car
env: MountainCar-v0
graph: ../mountain-car/graph.yaml
steps: 100000
sweep:
  variants: [baseline, taught]
  seeds: 1-5
  grid:
    gamma: [0.98, 0.99]
