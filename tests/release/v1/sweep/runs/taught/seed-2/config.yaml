format: 1
tidqn: 0.1.0
env: CartPole-v1
env_options: {}
preset: fast
variant: taught
plugins:
- masking
- shaping
graph: graphs/cartpole.yaml
init_from: null
steps: 120
seed: 2
envs: 2
observe: vector
frame_stack: 1
sticky_actions: 0.25
max_episode_steps: null
clip_rewards: false
death_ends_return: false
network: mlp
hidden:
- 4
layer_norm: true
dueling: true
mirror: false
double: true
munchausen: 0.0
temperature: 0.03
n_step: 5
gamma: 0.99
learning_rate: 0.002
final_learning_rate: 5.0e-05
decay_steps: 120
adam_epsilon: 1.0e-07
huber_delta: 1.0
mixed_precision: false
differences: false
batch_size: 8
update_every: 16
target_every: 500
replay_size: 100000
warmup: 40
epsilon_start: 1.0
epsilon_end: 0.01
epsilon_steps: 20000
checkpoint_seconds: 30.0
threads: 2
masking:
  forbid: true
  prefer: false
  own_head: false
  form: exclude
shaping:
  events: true
  progress: true
  prefer: false
  constraints: true
  env_reward: true
graph_text: |
  # CartPole: keep the pole upright, and the cart on its track.
  actions: [left, right]

  facts:
    position: obs[0]
    angle: obs[2]
    spin: obs[3]

  conditions:
    falling_left: angle < -0.1 and spin < 0
    falling_right: angle > 0.1 and spin > 0

  tasks:
    balance:
      progress: 5 * (1 - abs(angle) / 0.21) + 5 * (1 - abs(position) / 2.4)
    catch_left:
      needs: [falling_left]
      done: spin >= 0
      forbid: [right]
    catch_right:
      needs: [falling_right]
      done: spin <= 0
      forbid: [left]
