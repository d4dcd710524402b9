# Pong: be level with the ball when it comes.
game: Pong
objects:
  player: {colours: [[92, 186, 92]], rows: [34, 194]}
  rival: {colours: [[213, 130, 74]], rows: [34, 194], keep: 1}
  ball: {colours: [[236, 236, 236]], rows: [34, 194], width: [1, 4], keep: 1}
facts:
  # How far below the paddle the ball will arrive, after any bounce off a wall.
  straight: ball.y + ball.vy * (139 - ball.x) / max(ball.vx, 1)
  off: 192 - abs(156 - abs(straight - 36)) - player.y
tasks:
  defend:
    needs: [ball.vx > 0, ball.x < 142]
    progress: 0.5 - min(max(abs(off) - 6, 0), 50) / 50
    forbid:  # RIGHT moves the paddle up.
      - {when: off > 10 and ball.x > 80, actions: [RIGHT*]}
      - {when: off < -10 and ball.x > 80, actions: [LEFT*]}
