format: 1
tidqn: 0.1.0
env: ALE/Breakout-v5
env_options: {}
wrappers: []
preset: fast
variant: taught
plugins:
- masking
- objects
- shaping
graph: breakout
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
objects:
  seek: 1.0
shaping:
  events: true
  progress: true
  prefer: false
  constraints: true
  env_reward: true
graph_text: |
  # Breakout: serve at once, and be under the ball when it comes down.
  game: Breakout
  background: [[0, 0, 0], [142, 142, 142]]
  objects:
    player: {colours: [[200, 72, 72]], rows: [189, 193], columns: [8, 152], width: [4, 24]}
    # The ball has the paddle's colour, or among the bricks that of its row.
    ball:
      colours: [[200, 72, 72], [198, 108, 58], [180, 122, 48], [162, 162, 42], [72, 160, 72], [66, 72, 200]]
      rows: [32, 189]
      columns: [8, 152]
      width: [1, 2]
      speed: 20
      flicker: 2
      keep: 1
  facts:
    # Where the ball will come down, after any bounce off a wall.
    straight: ball.x + ball.vx * (187 - ball.y) / max(ball.vy, 1)
    off: 151 - abs(142 - abs(straight - 9)) - player.x
  tasks:
    serve:
      needs: [since(ball.count) > 8 or since(death) < 2]
      forbid: [{when: steps % 4 == 0, actions: [NOOP, LEFT, RIGHT]}]
    return_the_ball:
      needs: [ball.vy > 0]
      progress: 0.5 - min(abs(off), 50) / 50
      forbid:
        - {when: ball.y > 93 and off > 14, actions: [LEFT]}
        - {when: ball.y > 93 and off < -14, actions: [RIGHT]}
  constraints:
    keep_the_ball: {never: death, penalty: 2}
