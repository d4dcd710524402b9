format: 1
tidqn: 0.2.0
env: ALE/Seaquest-v5
env_options: {}
wrappers: []
preset: fast
variant: taught
plugins:
- masking
- seaquest
- shaping
graph: seaquest
init_from: null
steps: 1000000
seed: 94202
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
scale_rewards: false
suit_noise: false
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
fade_hints: null
advice: null
demos: null
teacher: null
teacher_checkpoint: last
extra_targets: 0.0
imitation_steps: null
eval_every: null
eval_episodes: 10
stop_at_score: null
checkpoint_seconds: 30.0
threads: 1
masking:
  forbid: true
  prefer: false
  own_head: false
  form: exclude
  margin: 0.5
seaquest: {}
shaping:
  events: true
  progress: true
  prefer: false
  constraints: true
  env_reward: true
graph_text: |
  # Seaquest: pick up six divers and bring them to the surface, without being hit or running out of air.
  format: 1

  facts:
    in_play: not (rescuing or dying)  # Otherwise the game ignores actions, and counts divers and oxygen down.
    margin: min(2, clearance)  # Pixels to keep from a hit, or as many as the best move keeps.
    calm: clearance_still >= 2  # Otherwise only safety forbids a move, so that a safe one is always left.

  # The locator supplies no_diver and the four quadrants.
  conditions:
    one_diver: divers >= 1
    two_divers: divers >= 2
    three_divers: divers >= 3
    four_divers: divers >= 4
    five_divers: divers >= 5
    room_aboard: in_play and not six_divers
    six_divers: divers >= 6
    ready_to_rescue: in_play and six_divers
    diver_on_screen: {when: not no_diver, auxiliary: true}
    oxygen_low: {when: oxygen < 0.25, auxiliary: true}
    needs_air: {when: in_play and oxygen_low and not at_surface, auxiliary: true}  # A new tank starts empty.

  completion:
    [one_diver, two_divers, three_divers, four_divers, five_divers, six_divers, diver_on_screen, oxygen_low]

  tasks:
    fight:
      done: reward > 0 and not rescuing
      effects: [score rises]
      forbid:
        # Surfacing early costs a diver, or with none a life.
        - {when: calm and 0 < depth < 0.15 and not six_divers and not (one_diver and oxygen_low), actions: [UP*]}
        - {when: clearance_still < margin, actions: [NOOP, FIRE]}
        - {when: clearance_up < margin, actions: [UP, UPFIRE]}
        - {when: clearance_down < margin, actions: [DOWN, DOWNFIRE]}
        - {when: clearance_left < margin, actions: [LEFT, LEFTFIRE]}
        - {when: clearance_right < margin, actions: [RIGHT, RIGHTFIRE]}
        - {when: clearance_up_left < margin, actions: [UPLEFT, UPLEFTFIRE]}
        - {when: clearance_up_right < margin, actions: [UPRIGHT, UPRIGHTFIRE]}
        - {when: clearance_down_left < margin, actions: [DOWNLEFT, DOWNLEFTFIRE]}
        - {when: clearance_down_right < margin, actions: [DOWNRIGHT, DOWNRIGHTFIRE]}

    collect_divers:
      priority: 1
      needs: [room_aboard, diver_on_screen]
      done: pickup
      reward: 1.5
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
      priority: 2
      needs: [one_diver, not six_divers, needs_air]
      done: rose(at_surface) and not (six_divers or prev(dying))  # A respawn is no trip for air.
      progress: 1.5 * (1 - depth)
      forbid: [{when: calm, actions: [DOWN*]}]
      effects: [oxygen refills, one diver fewer]

    surface_with_six:
      priority: 3
      needs: [ready_to_rescue]
      done: rescue  # The game's payout. Paying for touching the surface would teach the agent to bob there.
      reward: 5
      progress: 1.5 * (1 - depth)
      forbid: [{when: calm, actions: [DOWN*]}]
      effects: [bonus points, next level]

  constraints:
    stay_alive: {never: death, penalty: 2}
