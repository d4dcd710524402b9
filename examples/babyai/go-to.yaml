# GoToLocal: "go to the red ball", in a room with seven other things.
for_each:
  i: [0, 1, 2, 3, 4, 5, 6]
facts:
  # The agent faces (3, 5) of its view. A cell is a kind (1 empty, 5 a key, 6 a ball, 7 a box) and a colour.
  kind: 5 + word(obs['mission'], ['key', 'ball', 'box'])
  colour: word(obs['mission'], ['red', 'green', 'blue', 'purple', 'yellow', 'grey'])
conditions:
  blocked: obs['image'][3, 5, 0] != 1
  # Where the target is in the view.
  in_column_<i>: any(obs['image'][<i>, :, 0] == kind and obs['image'][<i>, :, 1] == colour)
  in_row_<i>: any(obs['image'][:, <i>, 0] == kind and obs['image'][:, <i>, 1] == colour)
tasks:
  go_to_target: {done: reward > 0}
