# highway-env: keep a gap to the car ahead, and change only into a lane that is free.
actions: [left, idle, right, faster, slower]

facts:
  # Row 0 is our car. The others are the nearest cars, relative to it: whether there is one, metres ahead / 200,
  # lanes / 3, and metres a second / 80. So their sum is how far ahead a car will be in 2.5 seconds.
  ahead: any(obs[1:, 0] and abs(obs[1:, 2]) < 0.25 and obs[1:, 1] > 0 and obs[1:, 1] + obs[1:, 3] < 0.07)
  near: any(obs[1:, 0] and abs(obs[1:, 2]) < 0.25 and obs[1:, 1] > 0 and obs[1:, 1] + obs[1:, 3] < 0.14)
  on_the_left: any(obs[1:, 0] and -0.55 < obs[1:, 2] < -0.1 and obs[1:, 1] + min(obs[1:, 3], 0) < 0.07)
  on_the_right: any(obs[1:, 0] and 0.1 < obs[1:, 2] < 0.55 and obs[1:, 1] + min(obs[1:, 3], 0) < 0.07)

tasks:
  drive:
    forbid:
      - {when: ahead, actions: [left, idle, right]}
      - {when: near, actions: [faster]}
      - {when: on_the_left, actions: [left]}
      - {when: on_the_right, actions: [right]}
constraints:
  crash: {never: "info['crashed']", hard: true}
