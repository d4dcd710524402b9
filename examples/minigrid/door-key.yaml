# DoorKey: take the key, unlock the door, and reach the goal.
facts:
  # The agent stands at (3, 6) of its view, where the image shows what it carries, and faces (3, 5).
  # A cell is a kind (4 a door, 5 a key), a colour and a state (0 open, 2 locked).
  carried: obs['image'][3, 6, 0]
  door_ahead: obs['image'][3, 5, 0] == 4
  state_ahead: obs['image'][3, 5, 2]
tasks:
  take_key: {done: carried == 5}
  unlock: {needs: [take_key], done: door_ahead and state_ahead == 0 and prev(state_ahead) == 2 and action == 5}
  reach_goal: {needs: [unlock], done: reward > 0}
