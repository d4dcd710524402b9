# Freeway is a small task, and Atari's defaults are made for runs of a million steps.
env: ALE/Freeway-v5
steps: 32768
envs: 2
hidden: [64, 64]
gamma: 0.98
learning_rate: 0.001
update_every: 8
target_every: 500
replay_size: 50000
warmup: 1000
epsilon_steps: 8000
batch_size: 128
munchausen: 0
