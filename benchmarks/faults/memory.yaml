# Memory: go to the thing that is like the one in the first room. A cell's kind is 5 for a key and 6 for a ball.
facts:
  keys: sum(obs['image'][:, :, 0] == 5)
  balls: sum(obs['image'][:, :, 0] == 6)
conditions:
  saw_key: count(keys > balls and obs['direction'] == 2) > 0
  saw_ball: count(balls > keys and obs['direction'] == 2) > 0
tasks:
  choose: {done: reward > 0, forbid: [3, 4, 5, 6]}
