# highway-env: keep a gap to the car ahead, and do not steer into one alongside.
actions: [left, idle, right, faster, slower]

facts:
  # Rows 1 to 4 are the nearest cars, relative to ours: whether there is one, metres ahead / 200, lanes / 3.
  ahead: any(obs[1:, 0] and abs(obs[1:, 2]) < 0.17 and 0 < obs[1:, 1] < 0.13)
  on_the_left: any(obs[1:, 0] and -0.5 < obs[1:, 2] < -0.17 and abs(obs[1:, 1]) < 0.08)
  on_the_right: any(obs[1:, 0] and 0.17 < obs[1:, 2] < 0.5 and abs(obs[1:, 1]) < 0.08)

tasks:
  drive:
    forbid:
      - {when: ahead, actions: [idle, faster]}
      - {when: on_the_left, actions: [left]}
      - {when: on_the_right, actions: [right]}
constraints:
  crash: {never: "info['crashed']", hard: true}
