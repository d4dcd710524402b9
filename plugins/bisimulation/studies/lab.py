"""Trains what a study asks for, under the user's choice of seeds and settings, and measures the result."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from pydantic import ValidationError

from tidqn import UserError, suggest
from tidqn.plugins.bisimulation.correlation import COEFFICIENTS, Correlator, q_errors, state_distances
from tidqn.plugins.bisimulation.domains import Domain, make_domain
from tidqn.plugins.bisimulation.measures import optimal_q
from tidqn.plugins.bisimulation.studies.dense import activations
from tidqn.plugins.bisimulation.studies.dqn import Runs, TransferMode, train
from tidqn.plugins.bisimulation.studies.evidence import ends_before
from tidqn.plugins.bisimulation.studies.recipes import Auxiliary, Learning, Recipe, thesis_recipe

MAX_SEEDS = 256
CONVERGED = 0.02
"""The L1 error below which Q has converged."""
EXACT_COEFFICIENTS = ("c_K(d_fix)", "c_Rew", "c_TV", "c_E", "c_Q*")
LAYERS = {"hidden": 0, "output": -1}
Settings = TypeVar("Settings", bound=Learning)


@dataclass
class Trial:
    """One recipe's runs on one domain. Each curve is [seeds, snapshots]."""

    domain: Domain
    recipe: Recipe
    runs: Runs
    _layers: dict[int, np.ndarray] = field(default_factory=dict)

    @property
    def episodes(self) -> np.ndarray:
        return self.runs.episodes

    @property
    def error(self) -> np.ndarray:
        return self._errors[0]

    @property
    def optimal(self) -> np.ndarray:
        """The share of non-terminal states whose greedy action is optimal."""
        return self._errors[1] / np.sum(~self.domain.terminal)

    def curve(self, coefficient: str, layer: int = 0) -> np.ndarray:
        """Layer 0 is the first hidden layer, and -1 the output."""
        if layer not in self._layers:
            by_seed = (self.layers(seed)[layer] for seed in self.runs.parameters)
            self._layers[layer] = np.array([[self._correlate(points) for points in seed] for seed in by_seed])
        return self._layers[layer][..., EXACT_COEFFICIENTS.index(coefficient)]

    def of_input(self, coefficient: str) -> float:
        return float(self._correlate(self.domain.features)[EXACT_COEFFICIENTS.index(coefficient)])

    def layers(self, parameters: np.ndarray) -> list[np.ndarray]:
        return activations(parameters, self.runs.sizes, self.domain.features)

    def at(self, episode: float) -> int:
        """The snapshot nearest to an episode."""
        return int(np.abs(self.episodes - episode).argmin())

    def copy(self, number: int) -> tuple[int, str]:
        """The snapshot at a copy of the target network, and what a test lacks if training ended first."""
        episode = number * self.recipe.target_update
        return self.at(episode), ends_before(self.episodes, episode)

    def unconverged(self, error: float = CONVERGED) -> str:
        """What a test lacks that needs the episode of convergence."""
        return "most seeds never converged" if (self.error < error).any(axis=1).mean() < 0.5 else ""

    def speed_up(self, slow: "Trial", error: float = CONVERGED) -> tuple[np.ndarray, str]:
        """How many times sooner each seed converges than in `slow`, and what a test of that lacks."""
        lacks = self.unconverged(error) and slow.unconverged(error)
        return slow.converged_at(error) / self.converged_at(error), lacks

    def converged_at(self, error: float = CONVERGED) -> np.ndarray:
        """Each seed's first episode with a lower error, or its last."""
        return np.where(self.error < error, self.episodes, self.episodes[-1]).min(axis=1)

    def mean_error(self, until: float = np.inf) -> np.ndarray:
        """Each seed's error, averaged over the episodes up to `until`."""
        end = max(2, int(np.sum(self.episodes <= until)))
        return np.trapezoid(self.error[:, :end], self.episodes[:end]) / self.episodes[end - 1]

    @cached_property
    def _errors(self) -> tuple[np.ndarray, np.ndarray]:
        q = np.array([self.layers(seed)[-1] for seed in self.runs.parameters])
        return q_errors(q, optimal_q(self.domain.mdp, self.recipe.gamma), self.domain.terminal)

    @cached_property
    def _correlate(self) -> Correlator:
        task = (self.domain.mdp, self.domain.features, self.recipe.gamma)
        return Correlator({name: state_distances(COEFFICIENTS[name], *task) for name in EXACT_COEFFICIENTS})


class Lab:
    """The seeds, widths and changed settings of one study, and a log of what it trained."""

    def __init__(
        self,
        settings: type[Learning],
        seeds: int,
        widths: Sequence[int],
        overrides: Mapping[str, Any],
        progress: Callable[[str], None],
    ) -> None:
        if not 1 <= seeds <= MAX_SEEDS:
            raise UserError(f"A study takes 1 to {MAX_SEEDS} seeds, not {seeds}.")
        free = set(settings.model_fields) - {"width", "depth"}
        for key in overrides:
            if key not in free:
                mend = "Use --widths." if key == "width" else suggest(key, free)
                raise UserError(f"This study has no setting '{key}'. {mend}")
        try:
            checked = [settings(**overrides, width=width) for width in widths]
        except ValidationError as error:
            problem = error.errors()[0]
            raise UserError(f"{problem['loc'][0]}={problem['input']}: {problem['msg']}.") from None
        self.seeds, self.widths, self.progress = range(seeds), sorted(set(widths)), progress
        self.overrides = checked[0].model_dump(include=set(overrides))
        self.log: list[dict[str, Any]] = []
        self.started, self.shortened = time.process_time(), False

    def adjust(self, recipe: Settings, **changes: Any) -> Settings:
        """A recipe with the study's changes, and then the user's."""
        self.shortened |= self.overrides.get("episodes", np.inf) < recipe.episodes
        return recipe.model_copy(update=changes | self.overrides)

    @property
    def periods(self) -> list[int]:
        """The episodes between target copies that the studies of the auxiliary loss compare."""
        return [self.overrides["target_update"]] if "target_update" in self.overrides else [1, 10, 100]

    def train(
        self,
        name: str,
        encoding: str,
        *,
        auxiliary: Auxiliary | None = None,
        transfer: tuple[Trial, TransferMode] | None = None,
        replay_of: Trial | None = None,
        seeds: Sequence[int] | None = None,
        share: float = 1,
        snapshots: int = 60,
        also_at: Sequence[int] = (),
        **changes: Any,
    ) -> Trial:
        """Train for a `share` of the recipe's episodes. Snapshots are denser early on, when most happens."""
        domain, recipe = make_domain(name, encoding), self.adjust(thesis_recipe(name, encoding), **changes)
        recipe = recipe.model_copy(update={"episodes": max(1, round(share * recipe.episodes))})
        entry: dict[str, Any] = {"domain": name, "encoding": encoding, **recipe.model_dump()}
        entry |= {"auxiliary": auxiliary and auxiliary.model_dump(), "transfer": transfer and transfer[1]}
        entry["fixed_replay"] = replay_of is not None
        self.log.append(entry | ({"seeds": [*seeds]} if seeds else {}))
        self.progress(f"Run {len(self.log)}: {name} ({encoding}), {recipe.depth} x {recipe.width} units")
        runs = train(
            domain,
            recipe,
            seeds or self.seeds,
            schedule(recipe.episodes, snapshots, also_at),
            auxiliary=(auxiliary, _followed(auxiliary, domain, recipe.gamma)) if auxiliary else None,
            transfer=(transfer[0].runs, transfer[1]) if transfer else None,
            replays=replay_of.runs.replays if replay_of else None,
        )
        return Trial(domain, recipe, runs)


def schedule(episodes: int, snapshots: int, also_at: Sequence[int] = ()) -> np.ndarray:
    spaced = np.round(episodes * np.linspace(0, 1, snapshots + 1) ** 2)
    return np.unique(np.minimum(np.r_[spaced, also_at], episodes)).astype(np.int64)


def _followed(auxiliary: Auxiliary, domain: Domain, gamma: float) -> np.ndarray:
    distances = state_distances(auxiliary.measure, domain.mdp, domain.features, gamma)
    if auxiliary.measure == "neural":  # The thesis compares the two at equal largest distances (A.2.3).
        distances *= state_distances("d_fix", domain.mdp, domain.features, gamma).max() / distances.max()
    return distances
