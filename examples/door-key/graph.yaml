# MiniGrid DoorKey: take the key, open the door with it, and reach the goal.
actions: [left, right, forward, pick_up, drop, toggle, finish]

facts:
  # The agent stands at (3, 6) of its view, where the image shows what it carries, and faces (3, 5).
  carried: obs['image'][3, 6, 0]
  ahead: obs['image'][3, 5, 0]
  state_ahead: obs['image'][3, 5, 2]

conditions:
  has_key: carried == 5
  facing_key: ahead == 5
  facing_shut_door: ahead == 4 and state_ahead != 0
  opened: count(ahead == 4 and state_ahead == 0) > 0

tasks:
  move:
    forbid:
      - drop
      - finish
      - {when: not facing_key, actions: [pick_up]}
      - {when: not (has_key and facing_shut_door), actions: [toggle]}
    progress: 0.3 * has_key + 0.3 * opened
  take_key: {done: has_key}
  open_door: {needs: [take_key], done: opened}
  reach_goal: {needs: [open_door], done: reward > 0}
