# Two branches, an axe and a rope, that meet at the gem.
tasks:
  wood: {done: "info['wood']", times: 2}
  stone: {done: "info['stone']"}
  iron: {done: "info['iron']"}
  axe: {needs: [wood, stone or iron], done: "info['bench']"}
  grass: {done: "info['grass']"}
  rope: {needs: [grass], done: "info['loom']"}
  gem: {needs: [axe, rope], done: "info['gem']"}
constraints:
  water: {never: "info['water']", hard: true}
