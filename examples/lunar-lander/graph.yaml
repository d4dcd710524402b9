# LunarLander: come down over the pad, touch it with both legs, and come to rest.
tasks:
  approach: {done: "abs(obs[0]) < 0.2 and obs[1] < 0.5"}
  touch_down: {needs: [approach], done: "obs[6] and obs[7]"}
  rest: {needs: [touch_down], done: terminated and reward > 0}
