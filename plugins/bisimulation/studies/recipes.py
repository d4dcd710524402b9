"""The training settings of the thesis's tables."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class _Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Learning(_Settings):
    """What the DQN and the DRQN share. The target network is copied every `target_update` episodes."""

    width: int = Field(default=50, ge=1, le=512)
    episodes: int = Field(default=4000, ge=1, le=1_000_000)
    batch_size: int = Field(default=128, ge=1, le=4096)
    learning_rate: float = Field(default=0.005, gt=0)
    gamma: float = Field(default=0.85, ge=0, lt=1)
    target_update: int = Field(default=50, ge=1)
    replay_size: int = Field(default=50_000, ge=4096, le=1_000_000)
    max_steps: int = Field(default=100, ge=1)
    min_epsilon: float = Field(default=0.1, ge=0, le=1)


class Recipe(Learning):
    """A DQN of `depth` hidden layers. The defaults are table D.2's for Gridworld 3x3 (OH)."""

    depth: int = Field(default=1, ge=1, le=8)
    epsilon_decay: float = Field(default=1e-4, ge=0)


class RecurrentRecipe(Learning):
    """A DRQN, which learns from its last `history` observations once in `update_every` steps."""

    history: int = Field(default=7, ge=1, le=32)
    update_every: int = Field(default=1, ge=1)
    epsilon_factor: float = Field(default=0.999995, gt=0, le=1)
    learning_rate_factor: float = Field(default=0.99995, gt=0, le=1)
    goal_weight: float = Field(default=10, ge=1, le=1000)


class Auxiliary(_Settings):
    """The auxiliary loss, with d_E max = sqrt(spread x width) and d_B max = 1."""

    weight: float
    spread: float
    stop_episode: int
    decay: float = 0.9999
    measure: Literal["d_fix", "neural", "t_tv"] = "d_fix"


HALLWAY = RecurrentRecipe(
    width=32, episodes=30_000, learning_rate=5e-5, gamma=0.95, target_update=150, min_epsilon=0.35
)
"""Table B.1."""


def thesis_recipe(domain: str, encoding: str) -> Recipe:
    """The rows of tables D.1 and D.2 that the studies use. A related domain trains as its original does."""
    if domain.startswith("frozenlake-4x4"):
        return Recipe(
            batch_size=10, gamma=0.9, learning_rate=1e-4, max_steps=200, min_epsilon=0.01, target_update=10
        )
    if domain == "gridworld-3x3-aug":
        slow = {"epsilon_decay": 1e-5, "learning_rate": 1e-5, "episodes": 30_000}
        return Recipe(gamma=0.99, min_epsilon=0.3, target_update=150).model_copy(update=slow)
    if domain == "gridworld-5x5":
        return Recipe(min_epsilon=0.01, target_update=100)
    if encoding.startswith("F"):
        return Recipe(gamma=0.75, learning_rate=0.001, min_epsilon=0.2, target_update=150)
    return Recipe()


def thesis_auxiliary(domain: str, width: int) -> Auxiliary:
    """Tables A.1 to A.3."""
    if domain.startswith("frozenlake"):
        return Auxiliary(weight=0.01 if width <= 3 else 0.1, spread=8, stop_episode=2000)
    if width <= 5:
        return Auxiliary(weight=1e-4 if width <= 3 else 0.1, spread=32, stop_episode=500)
    return Auxiliary(weight=0.2, spread=128, stop_episode=1000)
