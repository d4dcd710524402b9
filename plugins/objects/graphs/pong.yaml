# Pong: be level with the ball when it comes.
game: Pong
objects:
  player: {colours: [[92, 186, 92]], rows: [34, 194]}
  rival: {colours: [[213, 130, 74]], rows: [34, 194], keep: 1}
  ball: {colours: [[236, 236, 236]], rows: [34, 194], width: [1, 4], keep: 1}
tasks:
  defend:
    needs: [ball.vx > 0]
    progress: 0.5 - abs(ball.dy) / 100
    forbid:  # RIGHT moves the paddle up.
      - {when: ball.dy > 16 and ball.vy >= 0 and ball.dx > -50, actions: [RIGHT*]}
      - {when: ball.dy < -16 and ball.vy <= 0 and ball.dx > -50, actions: [LEFT*]}
