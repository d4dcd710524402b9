# Seaquest's graph without its rules on clearance.
format: 1

# These eight are the completion vector. The locator supplies no_diver and the four quadrants.
conditions:
  one_diver: divers >= 1
  two_divers: divers >= 2
  three_divers: divers >= 3
  four_divers: divers >= 4
  five_divers: divers >= 5
  six_divers: divers >= 6
  diver_on_screen: {when: not no_diver, auxiliary: true}
  oxygen_low: {when: oxygen < 0.25, auxiliary: true}

tasks:
  fight:
    done: reward > 0 and not rescuing
    effects: [score rises]
    forbid:
      # Surfacing early costs a diver, or with none a life.
      - {when: 0 < depth < 0.15 and not six_divers and not (one_diver and oxygen_low), actions: [UP*]}

  collect_divers:
    priority: 1
    needs: [not six_divers, diver_on_screen]
    done: pickup
    reward: 1.5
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
    priority: 2
    needs: [one_diver, not six_divers, oxygen_low]
    done: at_surface and not rescuing
    progress: 1.5 * (1 - depth)
    forbid: [DOWN*]
    effects: [oxygen refills, one diver fewer]

  surface_with_six:
    priority: 3
    needs: [six_divers]
    done: rescue  # The game's payout. Paying for touching the surface would teach the agent to bob there.
    reward: 5
    progress: 1.5 * (1 - depth)
    forbid: [DOWN*]
    effects: [bonus points, next level]

constraints:
  stay_alive: {never: death, penalty: 2}
