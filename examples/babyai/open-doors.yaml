# OpenDoorsOrder: "open the red door", "..., then open the blue door", or "... after you open the blue door".
for_each:
  n: [1, 2]
  i: [0, 1, 2, 3, 4, 5, 6]
facts:
  # The agent faces (3, 5) of its view. A cell is a kind (4 a door), a colour and a state (0 open).
  colour_<n>: word(obs['mission'], ['red', 'green', 'blue', 'purple', 'yellow', 'grey'], <n>)
  first: colour_2 if 'after' in obs['mission'] else colour_1
  second: colour_1 if 'after' in obs['mission'] else colour_2
  door_ahead: obs['image'][3, 5, 1] if obs['image'][3, 5, 0] == 4 else -1
  first_opened: count(door_ahead == first and obs['image'][3, 5, 2] == 0) > 0
  target: second if first_opened else first
conditions:
  facing_target: door_ahead == target
  # Where the target is in the view.
  in_column_<i>: any(obs['image'][<i>, :, 0] == 4 and obs['image'][<i>, :, 1] == target)
  in_row_<i>: any(obs['image'][:, <i>, 0] == 4 and obs['image'][:, <i>, 1] == target)
tasks:
  open_first: {done: first_opened, once: true}
  open_second: {needs: [open_first, second >= 0], done: reward > 0}
