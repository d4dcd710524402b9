format: 1
tidqn: 0.1.0
env: ALE/Asterix-v5
env_options: {}
wrappers: []
preset: fast
variant: baseline
plugins:
- objects
graph: asterix
init_from: null
steps: 500000
seed: 30978
envs: 32
observe: objects
text: false
env_mask: false
env_workers: null
frame_stack: 1
sticky_actions: 0.25
max_pool: false
noop_max: 0
max_episode_steps: null
clip_rewards: true
death_ends_return: true
network: mlp
hidden:
- 192
- 192
layer_norm: true
dueling: true
mirror: true
double: true
clipped_double: false
munchausen: 0.9
temperature: 0.03
n_step: 5
cut_returns: false
gamma: 0.993
learning_rate: 0.0005
final_learning_rate: 0.0001
decay_steps: 500000
adam_epsilon: 1.0e-07
huber_delta: 1.0
mixed_precision: false
differences: false
numba_update: true
batch_size: 256
update_every: 16
target_every: 1000
replay_size: 500000
warmup: 10000
epsilon_start: 1.0
epsilon_end: 0.01
epsilon_steps: 50000
eval_every: null
eval_episodes: 10
stop_at_score: null
checkpoint_seconds: 30.0
threads: 1
objects:
  seek: 1.0
graph_text: |
  # Asterix: eat whatever comes by, and keep clear of the lyres.
  game: Asterix
  background: [[0, 0, 0], [84, 92, 214]]
  objects:
    player: {colours: [[187, 187, 53]], rows: [24, 152], gap: 2}
    lyre: {colours: [[228, 111, 111]], rows: [24, 152], gap: 3, height: [9, 11], keep: 4}
    item: {colours: other, rows: [24, 152], gap: 3, keep: 3}
  tasks:
    eat: {seek: [item], avoid: [lyre]}
  constraints:
    stay_alive: {never: death, penalty: 2}
