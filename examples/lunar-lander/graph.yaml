# LunarLander: come down over the pad without hovering, touch it with both legs, and come to rest.
actions: [coast, left, main, right]

tasks:
  approach:
    done: abs(obs[0]) < 0.2 and obs[1] < 0.5
    forbid:  # The task is not `once`, so its rules always apply.
      - {when: "obs[3] > -0.1 and abs(obs[0]) < 0.2 + obs[1]", actions: [main]}
      - {when: "obs[6] and obs[7]", actions: [left, main, right]}
  touch_down: {needs: [approach], done: "obs[6] and obs[7]"}
  rest: {needs: [touch_down], done: terminated and reward > 0}
