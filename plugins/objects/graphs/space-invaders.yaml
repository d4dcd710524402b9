# Space Invaders: shoot the lowest aliens, and step out from under their bombs.
game: SpaceInvaders
max_pool: true  # Bombs and shots are drawn on alternate frames.
objects:
  player: {colours: [[50, 132, 50]], rows: [185, 195], gap: 3, flicker: 4}
  alien: {colours: [[134, 134, 29]], rows: [24, 195], gap: 3, keep: 5}
  missile: {colours: [[142, 142, 142]], rows: [24, 195], keep: 3, margin: 2}
  bunker: {colours: [[181, 83, 40]], gap: 6, keep: 1}
  saucer: {colours: [[151, 25, 122]], gap: 3, keep: 1}
facts:
  burning: player.width > 7 and since(player.width <= 7 or player.vx) > 1  # It is wider, and stands still.
  death: burning and prev(since(burning)) > 8 or lives < prev(lives) and since(burning) > 40
  aim: alien.dx - alien.vx * alien.dy / 8  # How far to the side the nearest alien is when a shot gets there.
tasks:
  defend:
    avoid: [missile]
    progress: -min(abs(aim), 30) / 60
    # There is one shot at a time, and a miss flies to the top.
    forbid:
      - {when: abs(aim) > 5, actions: ["*FIRE"]}
      - {when: abs(aim) < 4, actions: [NOOP, LEFT, RIGHT]}
      - {when: aim > 3 and abs(alien.vx) < 1.5, actions: [NOOP, LEFT*]}
      - {when: aim < -3 and abs(alien.vx) < 1.5, actions: [NOOP, RIGHT*]}
constraints:
  stay_alive: {never: death or terminated, penalty: 2}
