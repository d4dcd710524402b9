format: 1
tidqn: 0.1.0
env: ALE/Pong-v5
env_options: {}
wrappers: []
preset: fast
variant: baseline
plugins:
- objects
graph: pong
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
  # Pong: be level with the ball when it comes, and send it back steeply.
  game: Pong
  objects:
    player: {colours: [[92, 186, 92]], rows: [34, 194]}
    rival: {colours: [[213, 130, 74]], rows: [34, 194], keep: 1}
    ball: {colours: [[236, 236, 236]], rows: [34, 194], width: [1, 4], keep: 1}
  facts:
    # Where the ball will arrive, after any bounce off a wall.
    straight: ball.y + ball.vy * (139 - ball.x) / max(ball.vx, 1)
    arrival: 192 - abs(156 - abs(straight - 36))
    # The paddle coasts: half of a move comes a step late. RIGHT moves it up, and LEFT down.
    pushed: (action == 3 or action == 5) - (action == 2 or action == 4)
    miss: arrival - (player.y + player.vy / 3 + 10 * pushed)
    soon: ball.x > 139 - 8 * ball.vx
  tasks:
    defend:
      needs: [ball.vx > 0, ball.x < 142]
      forbid:
        - {when: soon and miss > 0, actions: [RIGHT*]}
        - {when: soon and miss < 0, actions: [LEFT*]}
        - {when: soon and abs(miss) > 14, actions: [NOOP, FIRE]}
    attack:  # The rival cannot keep up with a steep ball.
      needs: [ball.vx < 0]
      progress: min(abs(ball.vy), 12) / 24
