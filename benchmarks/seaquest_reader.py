"""How well, and how fast, the Seaquest plugin reads the screen.

    python benchmarks/seaquest_reader.py accuracy --out results/seaquest-reader/accuracy.json
    python benchmarks/seaquest_reader.py speed --out results/seaquest-reader/speed.json

Scripted players, which read RAM, play whole games. The plugin is shown their frames and nothing else: no
reward and no lives. The truth comes from RAM and the emulator's rewards.
"""

import argparse
import itertools
import json
import platform
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ale_py
import numpy as np
import psutil
from ale_py import roms

from tidqn import GameTrace, Step
from tidqn.plugins.seaquest import geometry, ram
from tidqn.plugins.seaquest.plugin import Seaquest
from tidqn.plugins.seaquest.screen import find_boxes

FRAME_SKIP = 4
TOLERANCE = 3
"""Steps between an event and its report."""
STYLES = ("rescuer", "rescuer", "restless", "rescuer", "breathless", "rescuer", "random")
LEVELS = (0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 1, 6, 0, 7, 2, 9, 0, 12, 20)
FIRE_AND_MOVE = np.array([[15, 10, 14], [12, 1, 11], [17, 13, 16]])
"""Actions by the signs of the vertical and the horizontal move, plus 1."""


class Game:
    """An emulator with a scripted player.

    A `rescuer` collects six divers and surfaces. A `restless` one also surfaces on a whim, whatever it holds.
    A `breathless` one never goes up for air. A `random` one holds random actions for a few steps each.
    """

    def __init__(self, seed: int, level: int = 0, style: str = "rescuer", sticky: float = 0.25) -> None:
        self.style, self.rng = style, np.random.default_rng(seed)
        self.whim, self.whim_steps = 0, 0
        ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
        self.ale = ale_py.ALEInterface()
        self.ale.setInt("random_seed", seed)
        self.ale.setFloat("repeat_action_probability", sticky)
        self.ale.loadROM(roms.get_rom_path("seaquest"))
        ram.start_at_level(self.ale, level)
        # The game's blinks and timers run on multiples of four frames: see them in every phase.
        for _ in range(self.rng.integers(FRAME_SKIP)):
            self.ale.act(0)

    def step(self, action: int) -> int:
        return sum(self.ale.act(action) for _ in range(FRAME_SKIP))

    def choose(self) -> int:
        if self.whim_steps == 0:
            if self.style == "random" or self.rng.random() < 0.02:
                self.whim, self.whim_steps = self.rng.integers(18), self.rng.integers(1, 6)
            elif self.style == "restless" and self.rng.random() < 0.01:
                self.whim, self.whim_steps = FIRE_AND_MOVE[0, 1], 25
        if self.whim_steps > 0:
            self.whim_steps -= 1
            return int(self.whim)
        dx, dy = self._steer(self.ale.getRAM())
        return int(FIRE_AND_MOVE[np.sign(dy) * (abs(dy) > 2) + 1, np.sign(dx) * (abs(dx) > 4) + 1])

    def _steer(self, memory: np.ndarray) -> tuple[int, int]:
        """The offset of the place to go to."""
        submarine, enemies, divers = ram.submarine(memory), ram.enemies(memory), ram.divers(memory)
        x, y = int(submarine.x) + 4, int(submarine.y) + 3
        enemy_dx, enemy_dy = (enemies.x - x)[enemies.visible], (enemies.y - y)[enemies.visible]
        must_surface = ram.divers_held(memory) == geometry.FULL_LOAD or ram.oxygen(memory) < 0.22
        if must_surface and self.style != "breathless" and not ram.at_surface(memory):
            goal = 0, -geometry.LANE_SPACING
        elif divers.visible.any():
            goal = nearest((divers.x - x)[divers.visible], (divers.y + 4 - y)[divers.visible])
        else:
            goal = geometry.WIDTH // 2 - x, nearest(enemy_dx, enemy_dy)[1] if len(enemy_dx) else 96 - y
        close = (abs(enemy_dx) < 44) & (abs(enemy_dy - 6 * np.sign(goal[1])) < 14)
        if not close.any():
            return goal
        dx, dy = nearest(enemy_dx[close], enemy_dy[close])
        return dx * int(ram.facing_left(memory) == (dx > 0)), dy * (abs(dx) > 18)


def nearest(dx: np.ndarray, dy: np.ndarray) -> tuple[int, int]:
    index = np.argmin(abs(dx) + 2 * abs(dy))
    return int(dx[index]), int(dy[index])


def show(frames: np.ndarray, first: bool) -> Step:
    no = np.zeros(len(frames), bool)
    return Step(frames, np.zeros(len(frames)), no, no, np.full(len(frames), first))


@dataclass
class Record:
    """One game, with a row for each frame that the plugin was shown."""

    memory: np.ndarray
    rewards: np.ndarray
    facts: dict[str, np.ndarray]
    inputs: np.ndarray
    boxes: list[dict[str, list[geometry.Box]]]


def record(game: Game, actions: Iterable[int | None] | None = None) -> Record:
    """Play to the game's end, or that of `actions`. None is the scripted player's choice."""
    plugin, memory, rewards, facts, inputs, boxes = Seaquest(), [], [], [], [], []

    def look(reward: int) -> None:
        frame = game.ale.getScreenRGB()
        facts.append(plugin.extract_facts(show(frame[None], first=not facts)))
        inputs.append(plugin.extract_objects())
        boxes.append(find_boxes(frame))
        memory.append(game.ale.getRAM())
        rewards.append(reward)

    look(0)
    for action in itertools.repeat(None) if actions is None else actions:
        look(game.step(game.choose() if action is None else action))
        if game.ale.game_over():
            break
    columns = {name: np.concatenate([row[name] for row in facts]) for name in facts[0]}
    return Record(np.array(memory), np.array(rewards), columns, np.concatenate(inputs), boxes)


def true_events(played: Record) -> dict[str, np.ndarray]:
    """The number of each event at each step. A rescue is one that the game's own counter confirms, dated
    from the first points paid during that stay at the surface."""
    held, dying = ram.divers_held(played.memory), ram.dying(played.memory)
    gained = np.diff(held, prepend=held[0])
    rescue, paying = np.zeros(len(held), int), np.zeros(len(held), bool)
    submerged = np.flatnonzero(~ram.at_surface(played.memory))
    for end in np.flatnonzero(np.diff(played.memory[:, ram.RESCUES])) + 1:
        arrival = submerged[submerged < end][-1] + 1
        start = arrival + np.flatnonzero(played.rewards[arrival:end])[0]
        rescue[start], paying[start:end] = 1, True
    return {
        "pickup": np.maximum(gained, 0),
        "rescue": rescue,
        "death": np.diff(dying.astype(int), prepend=0) > 0,
        "diver_lost": (gained < 0) & ~paying,
    }


def match(true: Iterable[int], found: Iterable[int], tolerance: int) -> Counter[str]:
    """Pair points on a line one to one, in order, where they are within `tolerance`."""
    waiting, reports = sorted(true), sorted(found)
    tally = Counter(true=len(waiting), found=len(reports))
    for point in reports:
        while waiting and waiting[0] < point - tolerance:
            waiting.pop(0)
        if waiting and waiting[0] <= point + tolerance:
            tally["matched"] += 1
            tally["exact"] += int(waiting.pop(0) == point)
    return tally


def score_events(played: Record) -> dict[str, Counter[str]]:
    def steps(counts: np.ndarray) -> np.ndarray:
        return np.repeat(np.arange(len(counts)), counts.astype(int))

    return {
        name: match(steps(counts), steps(played.facts[name]), TOLERANCE)
        for name, counts in true_events(played).items()
    }


def score_frames(played: Record) -> dict[str, np.ndarray]:
    """For each check, whether each frame that it applies to passes."""
    memory, facts, submarine = played.memory, played.facts, ram.submarine(played.memory)
    placed = (facts["submarine_x"] == submarine.x) & (facts["submarine_y"] == submarine.y)
    # On a game's last frame the death timer has run out, and no submarine comes back.
    alive = submarine.visible[:-1]
    return {
        "divers": facts["divers"] == ram.divers_held(memory),
        "divers_shown": facts["divers_shown"] == ram.divers_held(memory),
        "oxygen_exact": facts["oxygen"] == ram.oxygen(memory),
        "oxygen_within_one_unit": abs(facts["oxygen"] - ram.oxygen(memory)) <= 1 / geometry.FULL_OXYGEN,
        "dying": facts["dying"][:-1] == ~alive,
        "submarine": placed[:-1][alive],
    }


def score_objects(played: Record) -> dict[str, Counter[str]]:
    """A box is right when it is of the right kind, in the right lane, and within a pixel across."""
    memory = played.memory
    enemies, grey = ram.enemies(memory), ram.enemy_is_submarine(memory)[..., None]
    truth = {
        "sharks": enemies._replace(visible=enemies.visible & ~grey),
        "enemy_submarines": enemies._replace(visible=enemies.visible & grey),
        "divers": ram.divers(memory),
        "missiles": ram.missiles(memory),
        "patrol": ram.patrol(memory),
    }

    def place(x: Any, y: Any) -> Any:
        """Lay the lanes end to end, far apart."""
        return np.rint((geometry.BOTTOM_LANE_ROW - y) / geometry.LANE_SPACING) * 1000 + x

    tallies: dict[str, Counter[str]] = {}
    for kind, sprites in truth.items():
        places, tallies[kind] = place(sprites.x, sprites.y), Counter()
        for step in np.flatnonzero(~ram.dying(memory)):
            found = [place(box.x, box.y) for box in played.boxes[step][kind]]
            tallies[kind].update(match(places[step, ...][sprites.visible[step]], found, 1))
    return tallies


def causes_of_death(played: Record) -> Iterator[str]:
    memory = played.memory
    for step in np.flatnonzero(true_events(played)["death"]):
        if ram.at_surface(memory[step]):
            yield "at_the_surface"
        else:
            yield "suffocation" if ram.oxygen(memory[step]) == 0 else "collision"


def summarise(tally: Counter[str]) -> dict[str, float | None]:
    return {
        **{name: tally[name] for name in ("true", "found", "matched", "exact")},
        "precision": tally["matched"] / tally["found"] if tally["found"] else None,
        "recall": tally["matched"] / tally["true"] if tally["true"] else None,
    }


def accuracy(frames: int, first_seed: int) -> dict[str, Any]:
    events, objects, checks = (defaultdict[str, Counter[str]](Counter) for _ in range(3))
    levels, deaths, metrics = Counter[int](), Counter[str](), Counter[str]()
    games = 0
    while levels.total() < frames:
        level, style = LEVELS[games % len(LEVELS)], STYLES[games % len(STYLES)]
        played = record(Game(first_seed + games, level, style, sticky=0.25 if games % 4 else 0.0))
        games += 1
        for name, tally in score_events(played).items():
            events[name].update(tally)
        for name, tally in score_objects(played).items():
            objects[name].update(tally)
        for name, passed in score_frames(played).items():
            checks[name].update(frames=len(passed), right=int(passed.sum()))
        levels.update(played.memory[:, ram.RESCUES].tolist())
        deaths.update(causes_of_death(played))
        measured = Seaquest().measure_game(GameTrace(np.empty(0), played.rewards[1:], {}, played.memory))
        metrics.update({name: int(measured[name]) for name in ("total_divers", "rescues", "deaths")})
    return {
        "seeds": [first_seed, first_seed + games - 1],
        "games": games,
        "frames": levels.total(),
        "frames_by_level": dict(sorted(levels.items())),
        "deaths_by_cause": deaths,
        "measure_game_totals": metrics,
        "agreement": {name: {**n, "share": n["right"] / n["frames"]} for name, n in checks.items()},
        "events": {name: summarise(tally) for name, tally in events.items()},
        "objects": {name: summarise(tally) for name, tally in objects.items()},
    }


def speed(frames: int, first_seed: int) -> dict[str, Any]:
    """Both hooks on each batch of frames as it leaves the emulators, beside the time of those emulators."""
    batches = {}
    for size in (1, 16, 64):
        games = [Game(first_seed + index, LEVELS[index % len(LEVELS)]) for index in range(size)]
        plugin, steps, emulating, reading = Seaquest(), frames // size, 0.0, 0.0
        for count in range(-1, steps):
            actions = [game.choose() for game in games]
            start = time.perf_counter()
            for game, action in zip(games, actions, strict=True):
                game.step(action)
            step = show(np.stack([game.ale.getScreenRGB() for game in games]), first=count < 0)
            middle = time.perf_counter()
            plugin.extract_facts(step)
            plugin.extract_objects()
            # The first call loads the kernels.
            if count >= 0:
                emulating, reading = emulating + middle - start, reading + time.perf_counter() - middle
            for game in games:
                if game.ale.game_over():
                    game.ale.reset_game()
        batches[size] = {
            "frames": steps * size,
            "reader_microseconds_a_frame": round(reading / (steps * size) * 1e6, 2),
            "emulator_microseconds_a_step": round(emulating / (steps * size) * 1e6, 1),
            "reader_over_emulator": round(reading / emulating, 4),
        }
    return {"first_seed": first_seed, "batches": batches}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=["accuracy", "speed"])
    parser.add_argument("--frames", type=int, help="by default 250,000 for accuracy and 12,800 for speed")
    parser.add_argument("--first-seed", type=int, default=10_000)
    parser.add_argument("--out", type=Path, help="a JSON file to write")
    arguments = parser.parse_args()
    measure, frames = {"accuracy": (accuracy, 250_000), "speed": (speed, 12_800)}[arguments.measure]
    result = {
        "version": 1,
        "ale_py": ale_py.__version__,
        "machine": f"{platform.machine()}, {psutil.cpu_count()} cores",
        **measure(arguments.frames or frames, arguments.first_seed),
    }
    text = json.dumps(result, indent=2)
    print(text)
    if arguments.out:
        arguments.out.parent.mkdir(parents=True, exist_ok=True)
        arguments.out.write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
