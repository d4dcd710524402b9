format: 1
tidqn: 0.1.0
env: ALE/SpaceInvaders-v5
env_options: {}
wrappers: []
preset: fast
variant: baseline
plugins:
- objects
graph: space-invaders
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
max_pool: true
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
  # Space Invaders: shoot the nearest alien, and step out from under the bombs.
  game: SpaceInvaders
  max_pool: true  # Bombs and shots are drawn on alternate frames.
  objects:
    player: {colours: [[50, 132, 50]], rows: [185, 195], gap: 3, flicker: 4}
    alien: {colours: [[134, 134, 29]], rows: [24, 195], gap: 3, keep: 5}
    missile: {colours: [[142, 142, 142]], rows: [24, 195], keep: 3, margin: 2}
    bunker: {colours: [[181, 83, 40]], gap: 6, keep: 1}
    saucer: {colours: [[151, 25, 122]], gap: 3, keep: 1}
  facts:
    burning: player.width > 7 and since(player.width <= 7 or player.vx) > 1  # It is wider, and stands still.
    death: burning and prev(since(burning)) > 8 or lives < prev(lives) and since(burning) > 40
    # The aliens move in hops, so their velocity is rough. The fewer there are, the faster they go.
    heading: 2 * (since(alien.vx > 0.25) < since(alien.vx < -0.25)) - 1
    aim: alien.dx - heading * 5 / max(alien.count, 1) * alien.dy / 8  # Where it is when a shot gets there.
    many: alien.count > 2
  tasks:
    defend:
      avoid: [missile]
      forbid:  # There is one shot at a time, and a miss flies to the top.
        - {when: "abs(aim) > 3 + 6 / max(alien.count, 1)", actions: ["*FIRE"]}
        - {when: abs(aim) < 2.5, actions: [NOOP, LEFT, RIGHT]}
        - {when: many and aim > 3, actions: [NOOP, LEFT*]}
        - {when: many and aim < -3, actions: [NOOP, RIGHT*]}
  constraints:
    stay_alive: {never: death or terminated, penalty: 2}
