# Runs with nothing wrong. `goal` is the score of a run that has learned its task; the rest are settings.
taxi: {env: Taxi-v4, graph: examples/taxi/graph.yaml, variant: guided, steps: 12000, goal: 5}
taxi-masks: {env: Taxi-v4, graph: examples/taxi/graph.yaml, plugins: [shaping, masking], steps: 12000, eval_every: 1500, goal: 5}
office: {env: "office:Office-v0", graph: examples/office/office.yaml, variant: guided, steps: 20000, max_episode_steps: 300, goal: 0.8}
crafting: {env: "crafting:Crafting-v0", graph: examples/crafting/crafting.yaml, variant: guided, steps: 56000, goal: 0.8}
pole: {env: CartPole-v1, graph: examples/cartpole/graph.yaml, variant: taught, steps: 30000, eval_every: 3000, stop_at_score: 475, goal: 400}
pole-untaught: {env: CartPole-v1, steps: 40000, eval_every: 4000, stop_at_score: 475, goal: 400}
car: {env: MountainCar-v0, graph: examples/mountain-car/graph.yaml, variant: guided, steps: 24000, goal: -135}
acrobot: {env: Acrobot-v1, graph: examples/acrobot/graph.yaml, variant: taught, steps: 20000, goal: -125}
door-key: {env: "minigrid:MiniGrid-DoorKey-5x5-v0", graph: examples/minigrid/door-key.yaml, variant: guided, steps: 8000, goal: 0.85}
door-key-masks: {env: "minigrid:MiniGrid-DoorKey-5x5-v0", graph: examples/door-key/graph.yaml, variant: guided, steps: 8000, goal: 0.85}
memory: {env: "minigrid:MiniGrid-MemoryS7-v0", graph: benchmarks/faults/memory.yaml, variant: guided, steps: 12000, goal: 0.85}
lake: {env: FrozenLake-v1, graph: benchmarks/faults/lake.yaml, variant: guided, steps: 28000, goal: 0.4}
inventory: {env: "inventory:Inventory-v0", steps: 24000, goal: -850}
queue: {env: "admission:Admission-v0", steps: 16000, goal: 450}
seaquest: {run: seaquest-taught, explain_steps: 3000}
