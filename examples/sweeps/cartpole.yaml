# Does the graph get an agent to a score of 400 on CartPole sooner?
#   tidqn sweep --config examples/sweeps/cartpole.yaml --out cartpole
env: CartPole-v1
graph: ../cartpole/graph.yaml
steps: 100000
eval_every: 2000
sweep:
  variants: [baseline, taught]
  seeds: 1-5
  goal: 400
