# Double DQN with shaping and masking, under the shield.
plugins: [shaping, masking]
shaping: {prefer: false}
mirror: true
epsilon_steps: 50000
update_every: 8
target_every: 1000
batch_size: 128
munchausen: 0
