format: 1
tidqn: 0.1.0
env: CartPole-v1
env_options: {}
preset: fast
variant: null
plugins:
- options
- shaping
graph: graphs/heads.yaml
init_from: null
steps: 180
seed: 0
envs: 2
observe: vector
frame_stack: 2
sticky_actions: 0.25
max_episode_steps: null
clip_rewards: false
death_ends_return: false
network: mlp
hidden:
- 8
layer_norm: true
dueling: true
mirror: false
double: true
munchausen: 0.0
temperature: 0.03
n_step: 5
gamma: 0.99
learning_rate: 0.01
final_learning_rate: 0.005
decay_steps: 160
adam_epsilon: 1.0e-07
huber_delta: 1.0
mixed_precision: false
differences: false
batch_size: 16
update_every: 4
target_every: 70
replay_size: 100
warmup: 40
epsilon_start: 1.0
epsilon_end: 1.0
epsilon_steps: 20000
checkpoint_seconds: 30.0
threads: 0
options:
  supervisor: learned
shaping:
  events: true
  progress: true
  prefer: true
  constraints: true
  env_reward: true
graph_text: |
  # Every head acts. No observation shows the fifth steps, so a learned supervisor departs from this graph.
  actions: [left, right]
  facts:
    spin: obs[3]
  conditions:
    turning_right: spin > 0
    fifth_step: steps % 5 == 4
  tasks:
    rest: {needs: [fifth_step], priority: 1, done: abs(spin) > 9}
    push_right: {needs: [turning_right], progress: -spin}
    push_left: {needs: [not turning_right], progress: spin}
