plugins: [shaping, masking]
shaping: {prefer: false}
mirror: true
epsilon_steps: 50000
update_every: 16
batch_size: 256
target_every: 1000
graph: ../no-clearance.yaml
munchausen: 0
