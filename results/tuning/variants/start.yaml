plugins: [shaping, masking]
shaping: {prefer: false}
mirror: false
epsilon_steps: 150000
update_every: 16
target_every: 4000
graph: ../no-clearance.yaml
batch_size: 128
munchausen: 0
