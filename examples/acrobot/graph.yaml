# Acrobot: swing the tip of the two links above the bar.
actions: [torque_back, coast, torque_forward]

facts:
  # From -2, hanging down, to 2. obs holds the cosine and sine of each joint.
  height: -obs[0] - (obs[0] * obs[2] - obs[1] * obs[3])

tasks:
  swing_up:
    progress: 5 * (height + 2)
    done: height > 1
    reward: 10
    once: true
    forbid: [coast]
    effects: [episode ends]
