format: 1
tidqn: 0.1.0
env: ALE/Seaquest-v5
env_options: {}
preset: fast
variant: taught
plugins:
- masking
- seaquest
- shaping
graph: seaquest
init_from: null
steps: 500000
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
decay_steps: 500000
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
masking:
  forbid: true
  prefer: false
  own_head: false
  form: exclude
seaquest: {}
shaping:
  events: true
  progress: true
  prefer: false
  constraints: true
  env_reward: true
graph_text: |
  # Seaquest: pick up six divers and bring them to the surface, without being hit or running out of air.
  # It masks and pays exactly as the graph that this agent trained with, whose replenish_oxygen also held
  # the steps of wait_for_tank, and counted them as trips for air.
  format: 1

  facts:
    margin: min(2, clearance)  # Pixels to keep from a hit, or as many as the best move keeps.
    calm: clearance_still >= 2  # Otherwise only safety forbids a move, so that a safe one is always left.

  # The locator supplies no_diver and the four quadrants.
  conditions:
    one_diver: divers >= 1
    two_divers: divers >= 2
    three_divers: divers >= 3
    four_divers: divers >= 4
    five_divers: divers >= 5
    six_divers: divers >= 6
    diver_on_screen: {when: not no_diver, auxiliary: true}
    oxygen_low: {when: oxygen < 0.25, auxiliary: true}
    needs_air: {when: oxygen_low and not (at_surface or rescuing or dying), auxiliary: true}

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
      needs: [not six_divers, diver_on_screen]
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

    wait_for_tank:  # The game empties the tank in a rescue or a death, and then fills a new one.
      priority: 2
      needs: [one_diver, not six_divers, oxygen_low, not needs_air]
      progress: 1.5 * (1 - depth)
      forbid: [{when: calm, actions: [DOWN*]}]

    surface_with_six:
      priority: 3
      needs: [six_divers]
      done: rescue  # The game's payout. Paying for touching the surface would teach the agent to bob there.
      reward: 5
      progress: 1.5 * (1 - depth)
      forbid: [{when: calm, actions: [DOWN*]}]
      effects: [bonus points, next level]

  constraints:
    stay_alive: {never: death, penalty: 2}
