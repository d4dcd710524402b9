# RedBlueDoors: open the red door, and then the blue one.
facts:
  # The agent faces (3, 5) of its view. A cell is a kind (4 a door), a colour (0 red) and a state (0 open).
  open_door_ahead: obs['image'][3, 5, 0] == 4 and obs['image'][3, 5, 2] == 0
  colour_ahead: obs['image'][3, 5, 1]
tasks:
  open_red: {done: open_door_ahead and colour_ahead == 0}
  open_blue: {needs: [open_red], done: reward > 0}
