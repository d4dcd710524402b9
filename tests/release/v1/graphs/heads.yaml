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
