# Does the graph get an agent to a score of -150 on Acrobot sooner?
#   tidqn sweep --config examples/sweeps/acrobot.yaml --out acrobot
env: Acrobot-v1
graph: ../acrobot/graph.yaml
steps: 100000
eval_every: 2000
sweep:
  variants: [baseline, taught]
  seeds: 1-5
  goal: -150
