# FrozenLake: cross the four rows of ice to the far corner.
actions: [left, down, right, up]
facts:
  row: obs // 4
  column: obs % 4
tasks:
  reach_shore: {done: row == 3, once: true}
  reach_gift: {needs: [reach_shore], done: obs == 15, progress: 0.1 * column}
