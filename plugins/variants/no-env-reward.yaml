# As augmentation, without the environment's own reward (thesis 4.6.3).
plugins: [shaping, completion]
optional_plugins: [locator]
shaping: {prefer: false, env_reward: false}
