format: 1
tidqn: 0.1.0
env: ALE/MontezumaRevenge-v5
env_options: {}
wrappers: []
preset: fast
variant: baseline
plugins:
- objects
graph: montezuma
init_from: null
steps: 500000
seed: 34731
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
teacher: null
teacher_checkpoint: last
extra_targets: 0.0
imitation_steps: null
eval_every: null
eval_episodes: 10
stop_at_score: null
checkpoint_seconds: 30.0
threads: 1
objects:
  seek: 1.0
graph_text: |
  # Montezuma's Revenge, the first room: down to the floor, past the skull to the key, and then to a door.
  game: MontezumaRevenge
  objects:
    player: {colours: [[200, 72, 72], [210, 182, 86], [228, 111, 111]], rows: [52, 181], gap: 2}
    skull: {colours: [[236, 236, 236]], rows: [150, 181], gap: 2, keep: 1}
  counters:
    keys: {colours: [[232, 204, 99]], rows: [26, 46], gap: 2, keep: 1}
  facts:
    x: player.x
    y: player.y
    settled: player.vy == 0 and player.height > 18
    respawn: prev(y) - y > 20
    # With the key, a fall is the quickest way back to the top, so it ends nothing.
    death: lives < prev(lives) and not keys
  tasks:
    route:  # Each life takes it from the start.
      needs: [score < 400]
      done: respawn
      forbid: ["UP?*", "DOWN?*"]
      tasks:
        start: {needs: [not keys], done: steps == 1 or prev(respawn)}
        ladder:
          {needs: [start], done: settled and y > 124, reward: 1, progress: (y - 126) / 50, forbid: [UP, "*FIRE"]}
        rope:
          {needs: [ladder], done: settled and x > 110, reward: 1, progress: (x - 111) / 40, forbid: [UP, LEFT*]}
        ledge:
          {needs: [rope], done: settled and x > 122, reward: 1, progress: (x - 125) / 40, forbid: [LEFT*]}
        floor:
          needs: [ledge]
          done: settled and y > 168
          reward: 1
          progress: (y - 170 - abs(x - 136)) / 50
          forbid: [UP, "*FIRE"]
        cross:
          {needs: [floor], done: settled and x < 40, reward: 2, progress: (40 - x) / 50, forbid: [UP, RIGHT*]}
        climb:
          needs: [cross]
          done: settled and y < 128
          reward: 1
          progress: (126 - y - abs(x - 24)) / 50
          forbid: [DOWN, "*FIRE", {when: x > 24, actions: [RIGHT]}]
        key:
          {needs: [climb], done: keys, reward: 1, progress: -abs(x - 14) / 20, forbid: [DOWN, RIGHT*]}
    back:
      {needs: [keys, y > 90], progress: (x - 60) / 40, forbid: [NOOP, UP, DOWN, FIRE, LEFT*]}
    door:
      {needs: [keys, y <= 90], done: reward >= 300, reward: 3, progress: (x - 80) / 40, forbid: [DOWN, LEFT*]}
  constraints:
    # Training would otherwise spend all its steps in the next room, of which this graph knows nothing.
    first_room: {never: score >= 400, hard: true}
