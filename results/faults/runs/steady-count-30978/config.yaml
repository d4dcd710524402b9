format: 1
tidqn: 0.1.0
env: ALE/Seaquest-v5
env_options: {}
preset: fast
variant: steady-count
plugins:
- completion
- locator
- seaquest
- shaping
graph: seaquest-thesis
init_from: null
steps: 300000
seed: 30978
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
  # Seaquest with the reward sizes and the two option heads of TIDQN (Rajagopal, 2021).
  format: 1

  conditions:
    one_diver: divers >= 1
    two_divers: divers >= 2
    three_divers: divers >= 3
    four_divers: divers >= 4
    five_divers: divers >= 5
    six_divers: divers >= 6
    diver_on_screen: {when: not no_diver, auxiliary: true}
    oxygen_low: {when: oxygen < 0.25, auxiliary: true}

  tasks:
    fight:
      head: main
      done: reward > 0 and not rescuing
      effects: [score rises]

    collect_divers:
      head: divers
      priority: 1
      needs: [not six_divers, diver_on_screen]
      done: pickup
      reward: divers  # k for the k-th diver
      effects: [one more diver]
      prefer:
        - {when: up_left or up_right, actions: [UP, UPFIRE], reward: 0.0001}
        - {when: down_left or down_right, actions: [DOWN, DOWNFIRE], reward: 0.0001}
        - {when: up_left or down_left, actions: [LEFT, LEFTFIRE], reward: 0.0001}
        - {when: up_right or down_right, actions: [RIGHT, RIGHTFIRE], reward: 0.0001}
        - {when: up_left, actions: [UPLEFT, UPLEFTFIRE], reward: 0.0001}
        - {when: up_right, actions: [UPRIGHT, UPRIGHTFIRE], reward: 0.0001}
        - {when: down_left, actions: [DOWNLEFT, DOWNLEFTFIRE], reward: 0.0001}
        - {when: down_right, actions: [DOWNRIGHT, DOWNRIGHTFIRE], reward: 0.0001}

    replenish_oxygen:
      head: main
      priority: 2
      needs: [one_diver, not six_divers, oxygen_low]
      done: at_surface and not rescuing
      effects: [oxygen refills, one diver fewer]

    surface_with_six:
      head: main
      priority: 3
      needs: [six_divers]
      done: rescue
      effects: [bonus points, next level]

  constraints:
    keep_divers: {never: diver_lost, penalty: divers + 1}  # k for losing the k-th
    stay_alive: {never: death, penalty: 0.5}
