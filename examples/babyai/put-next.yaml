# PutNext: "put the red ball next to the blue key". The target is the ball, and then the key.
for_each: {n: [1, 2], i: [0, 1, 2, 3, 4, 5, 6]}
actions: [left, right, forward, pickup, drop, toggle, done]
facts:
  # The agent faces (3, 5) of its view, and (3, 6) shows what it carries. Kind 1 is an empty cell.
  kind_<n>: 5 + word(obs['mission'], ['key', 'ball', 'box'], <n>)
  colour_<n>: word(obs['mission'], ['red', 'green', 'blue', 'purple', 'yellow', 'grey'], <n>)
  kind: kind_2 if carrying else kind_1
  colour: colour_2 if carrying else colour_1
conditions:
  carrying: obs['image'][3, 6, 0] == kind_1 and obs['image'][3, 6, 1] == colour_1
  blocked: obs['image'][3, 5, 0] != 1
  # Where the target is in the view.
  in_column_<i>: any(obs['image'][<i>, :, 0] == kind and obs['image'][<i>, :, 1] == colour)
  in_row_<i>: any(obs['image'][:, <i>, 0] == kind and obs['image'][:, <i>, 1] == colour)
  beside: in_row_5 and (in_column_2 or in_column_4) or in_row_4 and in_column_3
tasks:
  fetch: {done: carrying, forbid: [{when: not (in_column_3 and in_row_5), actions: [pickup]}]}
  put_down: {needs: [fetch], done: reward > 0}
  waste_no_step:
    forbid:
      - {actions: [toggle, done]}
      - {when: blocked, actions: [forward]}
      - {when: blocked or not (carrying and beside), actions: [drop]}
