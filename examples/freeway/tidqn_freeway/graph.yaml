# Freeway: cross ten lanes of traffic, as often as time allows. The plugin supplies `height`.
conditions:
  past_middle: height >= 0.5

tasks:
  cross:
    # A point puts the chicken back at the start. The reward makes up for the progress that goes with it.
    progress: 4 * height
    done: reward > 0
    reward: 4
    effects: [score rises, back to the start]
    tasks:
      near_lanes:
        needs: [not past_middle]
        done: past_middle
      far_lanes:
        needs: [past_middle]
        done: reward > 0
