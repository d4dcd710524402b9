# Taxi: fetch the passenger from one of four stands, and take them to another.
actions: [south, north, east, west, pick_up, drop_off]

facts:
  # The observation is one number, which packs these four.
  taxi_row: obs // 100
  taxi_column: obs // 20 % 5
  passenger: obs // 4 % 5  # A stand from 0 to 3, or 4 in the taxi.
  destination: obs % 4
  stand: destination if aboard else passenger
  stand_row: 0 if stand < 2 else 4
  stand_column: 4 if stand == 1 else 3 if stand == 3 else 0
  distance: abs(taxi_row - stand_row) + abs(taxi_column - stand_column)

conditions:
  aboard: passenger == 4
  at_stand: distance == 0

tasks:
  fetch:
    needs: [not aboard]
    done: aboard
    progress: 16 - 2 * distance
    forbid: [drop_off, {when: not at_stand, actions: [pick_up]}]
    effects: [passenger boards]
  deliver:
    needs: [aboard]
    done: passenger == destination
    progress: 34 - 2 * distance
    reward: 34
    once: true
    forbid: [pick_up, {when: not at_stand, actions: [drop_off]}]
    effects: [fare paid, episode ends]
