# Seaquest with the reward sizes and the two option heads of TIDQN (Rajagopal, 2021).
format: 1

facts:
  in_play: not (rescuing or dying)  # Otherwise the game ignores actions, and counts divers and oxygen down.

conditions:
  one_diver: divers >= 1
  two_divers: divers >= 2
  three_divers: divers >= 3
  four_divers: divers >= 4
  five_divers: divers >= 5
  room_aboard: in_play and not six_divers
  six_divers: divers >= 6
  ready_to_rescue: in_play and six_divers
  diver_on_screen: {when: not no_diver, auxiliary: true}
  oxygen_low: {when: oxygen < 0.25, auxiliary: true}
  needs_air: {when: in_play and oxygen_low and not at_surface, auxiliary: true}  # A new tank starts empty.

completion:
  [one_diver, two_divers, three_divers, four_divers, five_divers, six_divers, diver_on_screen, oxygen_low]

tasks:
  fight:
    head: main
    done: reward > 0 and not rescuing
    effects: [score rises]

  collect_divers:
    head: divers
    priority: 1
    needs: [room_aboard, diver_on_screen]
    done: pickup
    reward: divers  # k for the k-th diver
    effects: [one more diver]
    prefer:
      - {when: up_left or up_right, actions: [UP, UPFIRE], reward: 0.0001}
      - {when: down_left or down_right, actions: [DOWN, DOWNFIRE], reward: 0.0001}
      - {when: up_left or down_left, actions: [LEFT, LEFTFIRE], reward: 0.0001}
      - {when: up_right or down_right, actions: [RIGHT, RIGHTFIRE], reward: 0.0001}
      - {when: up_left, actions: [UPLEFT, UPLEFTFIRE], reward: 0.0001}
      - {when: up_right, actions: [UPRIGHT, UPRIGHTFIRE], reward: 0.0001}
      - {when: down_left, actions: [DOWNLEFT, DOWNLEFTFIRE], reward: 0.0001}
      - {when: down_right, actions: [DOWNRIGHT, DOWNRIGHTFIRE], reward: 0.0001}

  replenish_oxygen:
    head: main
    priority: 2
    needs: [one_diver, not six_divers, needs_air]
    done: rose(at_surface) and not (six_divers or prev(dying))  # A respawn is no trip for air.
    effects: [oxygen refills, one diver fewer]

  surface_with_six:
    head: main
    priority: 3
    needs: [ready_to_rescue]
    done: rescue
    effects: [bonus points, next level]

constraints:
  keep_divers: {never: diver_lost, penalty: divers + 1}  # k for losing the k-th
  stay_alive: {never: death, penalty: 0.5}
