format: 1
tidqn: 0.1.0
env: Taxi-v4
env_options: {}
wrappers: []
preset: fast
variant: guided
plugins:
- completion
- masking
- milestones
- novelty
- practice
- rehearsal
- shaping
graph: graphs/taxi.yaml
init_from: null
steps: 160
seed: 0
envs: 2
observe: vector
text: false
env_mask: true
env_workers: null
frame_stack: 1
sticky_actions: 0.25
max_pool: false
noop_max: 0
max_episode_steps: 30
clip_rewards: false
death_ends_return: false
network: mlp
hidden:
- 4
- 8
layer_norm: true
dueling: true
mirror: false
double: true
clipped_double: true
munchausen: 0.97
temperature: 0.003
n_step: 3
cut_returns: true
gamma: 0.99
learning_rate: 0.01
final_learning_rate: 0.005
decay_steps: 160
adam_epsilon: 1.0e-07
huber_delta: 10.0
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
epsilon_steps: 10000
teacher: null
teacher_checkpoint: last
extra_targets: 0.0
imitation_steps: null
eval_every: null
eval_episodes: 10
stop_at_score: null
checkpoint_seconds: 30.0
threads: 0
completion:
  join: layers
  layers:
  - 32
  stage: true
masking:
  forbid: true
  prefer: false
  own_head: false
  form: exclude
milestones:
  reward: 1.0
novelty:
  share: 0.6
  bout: 50.0
  fade_exits: 20.0
  fade_steps: 20000.0
  cells: 100000
practice:
  share: 0.25
  tasks: []
  rare: 0.1
  keep: 64
rehearsal:
  share: 0.25
  reach: 7.0
shaping:
  events: true
  progress: true
  prefer: false
  constraints: true
  env_reward: true
graph_text: |
  # Taxi: fetch the passenger from one of four stands, and take them to another.
  actions: [south, north, east, west, pick_up, drop_off]

  facts:
    # The observation is one number, which packs these four.
    taxi_row: obs // 100
    taxi_column: obs // 20 % 5
    passenger: obs // 4 % 5  # A stand from 0 to 3, or 4 in the taxi.
    destination: obs % 4
    stand: destination if aboard else passenger
    stand_row: 0 if stand < 2 else 4
    stand_column: 4 if stand == 1 else 3 if stand == 3 else 0
    distance: abs(taxi_row - stand_row) + abs(taxi_column - stand_column)

  conditions:
    aboard: passenger == 4
    at_stand: distance == 0

  tasks:
    fetch:
      needs: [not aboard]
      done: aboard
      progress: 16 - 2 * distance
      forbid: [drop_off, {when: not at_stand, actions: [pick_up]}]
      effects: [passenger boards]
    deliver:
      needs: [aboard]
      done: passenger == destination
      progress: 34 - 2 * distance
      reward: 34
      once: true
      forbid: [pick_up, {when: not at_stand, actions: [drop_off]}]
      effects: [fare paid, episode ends]
