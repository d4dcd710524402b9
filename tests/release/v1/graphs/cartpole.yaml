# CartPole: keep the pole upright, and the cart on its track.
actions: [left, right]

facts:
  position: obs[0]
  angle: obs[2]
  spin: obs[3]

conditions:
  falling_left: angle < -0.1 and spin < 0
  falling_right: angle > 0.1 and spin > 0

tasks:
  balance:
    progress: 5 * (1 - abs(angle) / 0.21) + 5 * (1 - abs(position) / 2.4)
  catch_left:
    needs: [falling_left]
    done: spin >= 0
    forbid: [right]
  catch_right:
    needs: [falling_right]
    done: spin <= 0
    forbid: [left]
