# Montezuma's Revenge, the first room: down to the floor, past the skull to the key, and then to a door.
game: MontezumaRevenge
objects:
  player: {colours: [[200, 72, 72], [210, 182, 86], [228, 111, 111]], rows: [52, 181], gap: 2}
  skull: {colours: [[236, 236, 236]], rows: [150, 181], gap: 2, keep: 1}
counters:
  keys: {colours: [[232, 204, 99]], rows: [26, 46], gap: 2, keep: 1}
facts:
  x: player.x
  y: player.y
  settled: player.vy == 0 and player.height > 18
  respawn: prev(y) - y > 20
  # With the key, a fall is the quickest way back to the top, so it ends nothing.
  death: lives < prev(lives) and not keys
tasks:
  route:  # Each life takes it from the start.
    done: respawn
    forbid: ["UP?*", "DOWN?*"]
    tasks:
      start: {needs: [not keys], done: steps == 1 or prev(respawn)}
      ladder: {needs: [start], reward: 1, done: settled and y > 120, progress: (y - 126) / 50}
      rope: {needs: [ladder], reward: 1, done: settled and x > 110 and y < 146, progress: (x - 111) / 40}
      ledge: {needs: [rope], reward: 1, done: settled and x > 122, progress: (x - 125) / 40}
      floor: {needs: [ledge], reward: 1, done: settled and y > 165, progress: (y - 170 - abs(x - 136)) / 50}
      cross: {needs: [floor], reward: 2, done: settled and x < 40, progress: (40 - x) / 50}
      climb: {needs: [cross], reward: 1, done: settled and y < 130, progress: (126 - y - abs(x - 24)) / 50}
      key: {needs: [climb], reward: 1, done: keys, progress: -abs(x - 14) / 20}
  door:
    needs: [keys]
    done: reward >= 300
    reward: 3
    progress: (x - 60) / 40 if y < 90 else 0
