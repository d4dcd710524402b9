# The rewards and the completion vector of seaquest-thesis, from a count that reads 0 whenever a full row blinks.
format: 1

conditions:
  one_diver: divers_shown >= 1
  two_divers: divers_shown >= 2
  three_divers: divers_shown >= 3
  four_divers: divers_shown >= 4
  five_divers: divers_shown >= 5
  six_divers: divers_shown >= 6
  diver_on_screen: {when: not no_diver, auxiliary: true}
  oxygen_low: {when: oxygen < 0.25, auxiliary: true}

tasks:
  collect_divers:
    done: divers_shown > prev(divers_shown)
    reward: divers_shown

constraints:
  keep_divers: {never: divers_shown < prev(divers_shown) and not rescuing, penalty: prev(divers_shown)}
  stay_alive: {never: death, penalty: 0.5}
