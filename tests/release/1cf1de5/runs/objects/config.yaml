format: 1
tidqn: 0.1.0
env: ALE/Freeway-v5
env_options: {}
wrappers: []
preset: fast
variant: taught
plugins:
- masking
- objects
- shaping
graph: freeway
init_from: null
steps: 160
seed: 0
envs: 2
observe: objects
text: false
env_mask: false
env_workers: null
frame_stack: 1
sticky_actions: 0.25
max_pool: false
noop_max: 0
max_episode_steps: 50
clip_rewards: true
death_ends_return: true
network: mlp
hidden:
- 8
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
learning_rate: 0.01
final_learning_rate: 0.005
decay_steps: 160
adam_epsilon: 1.0e-07
huber_delta: 1.0
mixed_precision: false
differences: false
numba_update: true
batch_size: 16
update_every: 4
target_every: 70
replay_size: 100
warmup: 40
epsilon_start: 1.0
epsilon_end: 1.0
epsilon_steps: 50000
teacher: null
teacher_checkpoint: last
extra_targets: 0.0
imitation_steps: null
eval_every: null
eval_episodes: 10
stop_at_score: null
checkpoint_seconds: 30.0
threads: 0
masking:
  forbid: true
  prefer: false
  own_head: false
  form: exclude
objects:
  seek: 1.0
shaping:
  events: true
  progress: true
  prefer: false
  constraints: true
  env_reward: true
graph_text: |
  # Freeway: cross ten lanes of traffic, as often as time allows.
  game: Freeway
  background: [[0, 0, 0], [142, 142, 142], [170, 170, 170], [214, 214, 214]]
  objects:
    # Rows 102 and 104, the centre line, have the chicken's colour.
    player: {colours: [[252, 252, 84]], rows: [[15, 102], [103, 104], [105, 196]], columns: [40, 56], gap: 2}
    car: {colours: other, rows: [24, 185], gap: 2, keep: 4, margin: 0}
  tasks:
    cross:
      avoid: [car]
      # A point puts the chicken back at the start. The reward makes up for the progress that goes with it.
      progress: (191 - player.y) / 43
      done: reward > 0
      reward: 4
