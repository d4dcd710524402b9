# The DQN of Rajagopal (2021): the Nature CNN with one-step targets, and no sticky actions.

every run:
  set:
    steps: 5_000_000
    envs: 16
    sticky_actions: 0
    clip_rewards: true
    hidden: [512]
    layer_norm: false
    dueling: false
    double: false
    n_step: 1
    gamma: 0.99
    learning_rate: 0.00025
    batch_size: 32
    update_every: 4
    target_every: 10_000
    replay_size: 1_000_000
    warmup: 50_000
    epsilon_end: 0.1
    checkpoint_seconds: 120
    differences: true
