# Double DQN with shaping and masking, and no shield: the control for `clearance`.
plugins: [shaping, masking]
shaping: {prefer: false}
mirror: true
epsilon_steps: 50000
update_every: 8
target_every: 1000
graph: ../graphs/no-clearance.yaml
batch_size: 128
munchausen: 0
