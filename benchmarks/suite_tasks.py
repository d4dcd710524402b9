"""The ten tasks of the suite, and the agents that are compared on them."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
sys.path += [str(EXAMPLES / "office"), str(EXAMPLES / "crafting")]


@dataclass(frozen=True)
class Task:
    env: str
    graph: str
    steps: int
    """The budget."""
    test_every: int
    goal: float
    """The mean score of a test that counts as solving it."""
    gives: str = "order"
    """What the graph holds."""
    longest: float = float("inf")
    """The most steps that the episodes of such a test may take on average."""
    test_episodes: int = 10
    final_episodes: int = 30
    """Unseen episodes after training. 1 is for a task with no chance in it, which is played greedily."""
    stop: float | None = None
    """The score of a test at which a run ends before its budget does."""
    hides_stage: bool = False
    """Whether its observation leaves out what has been done."""

    def is_passed(self, test: Sequence[float], score: float | None) -> bool:
        """`test` is the steps of training, the mean score and the mean length."""
        return score is not None and test[1] >= score and test[2] <= self.longest


def minigrid(name: str, graph: str, goal: float, stop: float | None) -> Task:
    return Task(f"minigrid:MiniGrid-{name}-v0", f"minigrid/{graph}.yaml", 100_000, 10_000, goal, stop=stop)


ERRANDS: dict[str, Any] = {"final_episodes": 1, "hides_stage": True}
TASKS = {
    "Office": Task("office:Office-v0", "office/office.yaml", 50_000, 2500, 0.8, longest=36, **ERRANDS),
    "Crafting": Task(
        "crafting:Crafting-v0", "crafting/crafting.yaml", 100_000, 5000, 0.8, longest=84, stop=0.8, **ERRANDS
    ),
    "DoorKey-8x8": minigrid("DoorKey-8x8", "door-key", 0.9, None),
    "UnlockPickup": minigrid("UnlockPickup", "unlock-and-fetch", 0.7, 0.85),
    "KeyCorridorS3R2": minigrid("KeyCorridorS3R2", "unlock-and-fetch", 0.7, 0.85),
    "RedBlueDoors-6x6": minigrid("RedBlueDoors-6x6", "red-blue-doors", 0.7, 0.85),
    "Taxi": Task("Taxi-v4", "taxi/graph.yaml", 20_000, 1000, 7.0, "order, potential, masks"),
    "MountainCar": Task("MountainCar-v0", "mountain-car/graph.yaml", 40_000, 2000, -110, "order, potential"),
    "LunarLander": Task("LunarLander-v3", "lunar-lander/graph.yaml", 80_000, 5000, 200, "order, masks"),
    "highway-fast": Task(
        "highway_env:highway-fast-v0",
        "highway/graph.yaml",
        3000,
        1000,
        20,
        "masks",
        test_episodes=5,
        final_episodes=10,
    ),
}

MEANS: dict[str, dict[str, Any]] = {
    "milestones": {},
    "novelty": {},
    "rehearsal": {},
    "practice": {},
    "targets": {"munchausen": 0, "clipped_double": False, "cut_returns": False},
}
"""What can be left out of `guided`: a plugin, or the defaults that these settings undo."""
ABLATED = ("Office", "Crafting", "DoorKey-8x8")
ABLATION_STEPS = 50_000
"""Such a run ends here, or at the goal. Its schedules are those of the task's whole budget."""
