# MountainCar: the engine is too weak to climb the hill, so the car has to swing.
actions: [left, coast, right]

facts:
  position: obs[0]
  velocity: obs[1]
  # Height plus speed: 0 at rest in the valley, and about 1 at rest beside the flag.
  energy: (1 + sin(3 * position)) / 2 + 300 * velocity ** 2

conditions:
  enough_energy: energy >= 1

tasks:
  swing:
    needs: [not enough_energy]
    done: enough_energy
    progress: 100 * energy
  reach_flag:
    needs: [enough_energy]
    done: position >= 0.5
    progress: 100
    reward: 100
    once: true
    effects: [episode ends]
