format: 1
tidqn: 0.1.0
env: ALE/Seaquest-v5
env_options: {}
preset: fast
variant: blinking-count
plugins:
- completion
- locator
- seaquest
- shaping
graph: ../../../faults/variants/../blinking-graph.yaml
init_from: null
steps: 300000
seed: 94202
envs: 32
observe: objects
frame_stack: 1
sticky_actions: 0.25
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
munchausen: 0.9
temperature: 0.03
n_step: 5
gamma: 0.993
learning_rate: 0.0005
final_learning_rate: 0.0001
decay_steps: 300000
adam_epsilon: 1.0e-07
huber_delta: 1.0
mixed_precision: false
batch_size: 256
update_every: 16
target_every: 1000
replay_size: 500000
warmup: 10000
epsilon_start: 1.0
epsilon_end: 0.01
epsilon_steps: 50000
checkpoint_seconds: 30.0
threads: 1
completion:
  join: concatenate
  layers:
  - 32
locator:
  classifier: null
  weights: null
seaquest: {}
shaping:
  events: true
  progress: true
  prefer: false
  constraints: true
  env_reward: true
graph_text: |
  # The rewards and the completion vector of seaquest-thesis, from a count that reads 0 whenever a full row blinks.
  format: 1

  conditions:
    one_diver: divers_shown >= 1
    two_divers: divers_shown >= 2
    three_divers: divers_shown >= 3
    four_divers: divers_shown >= 4
    five_divers: divers_shown >= 5
    six_divers: divers_shown >= 6
    diver_on_screen: {when: not no_diver, auxiliary: true}
    oxygen_low: {when: oxygen < 0.25, auxiliary: true}

  tasks:
    collect_divers:
      done: divers_shown > prev(divers_shown)
      reward: divers_shown

  constraints:
    keep_divers: {never: divers_shown < prev(divers_shown) and not rescuing, penalty: prev(divers_shown)}
    stay_alive: {never: death, penalty: 0.5}
