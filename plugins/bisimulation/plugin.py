"""The training plugin. Importing this module registers the built-in domains with Gymnasium."""

import warnings
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from pydantic import Field

from tidqn import AgentDesign, Context, Play, Plugin, PluginSettings, StateMaps, Training, UserError, hookimpl
from tidqn.plugins.bisimulation import records
from tidqn.plugins.bisimulation.auxiliary import BisimulationLoss, Schedule
from tidqn.plugins.bisimulation.mico import MicoLoss
from tidqn.plugins.bisimulation.registry import register_environments

register_environments()

MAX_STATES = 2000
_GROWTH = 0.05


class Bisimulation(Plugin):
    """Records how closely each layer follows the bisimulation metric, and can train towards it."""

    class Settings(PluginSettings):
        every: int | None = Field(default=None, ge=1)
        """Episodes between records. By default, whenever their number has grown by 5%."""
        neural_updates: int = Field(default=15_000, ge=0)
        """Updates of the network behind d'_fix. With 0, c_d'fix is undefined."""
        weight: float = Field(default=0, ge=0)
        """The weight of the auxiliary loss. With 0 there is none."""
        decay: float = Field(default=0.9999, gt=0, le=1)
        """The factor on the weight after each update."""
        stop_episode: int | None = Field(default=1000, ge=0)
        """The episode at which the auxiliary loss ends; null for never."""
        d_e_max: float | None = Field(default=None, gt=0)
        """The distance between activations for a measure of 1. By default sqrt(128 x the layer's width)."""
        measure: Literal["d_fix", "neural", "d_tv", "t_tv", "mico"] = "d_fix"
        """What the last hidden layer is pulled towards. mico needs no model, and stands in for d_fix where
        there is none."""
        beta: float = Field(default=1.0, gt=0, exclude_if=lambda beta: beta == 1)
        """For mico, the distance that an angle of one radian between activations stands for."""
        sample: int = Field(default=256, ge=2)
        """States in the auxiliary loss. Where there are more, each update draws this many."""

    def __init__(self, settings: Any = None) -> None:
        super().__init__(settings)
        self._records: list[np.ndarray] = []

    @hookimpl
    def setup(self, context: Context) -> None:
        settings, self._gamma = self.settings, context.settings.gamma
        self._schedule, self._is_sampled = Schedule(settings), settings.measure == "mico"
        self._seed = context.settings.seed
        try:
            self._domain = _known_domain(context)
        except UserError as lack:
            if not settings.weight or settings.measure not in ("d_fix", "mico"):
                raise UserError(f"{lack} With a bisimulation.weight, the MICo loss needs no model.") from None
            if context.training and not context.restored and not self._is_sampled:
                warnings.warn(
                    f"bisimulation has no model of {context.env.id}, so it trains with the MICo loss and "
                    "keeps no records. bisimulation.measure=mico asks for that outright.",
                    stacklevel=1,
                )
            self._domain, self._is_sampled = None, True
        if self._gamma >= 1:
            raise UserError(f"bisimulation needs a gamma below 1, not {self._gamma:g}.")
        if self._is_sampled and settings.d_e_max:
            raise UserError(
                "bisimulation.d_e_max is not for the MICo loss, whose scale is bisimulation.beta."
            )
        if settings.weight and settings.measure == "neural" and not settings.neural_updates:
            raise UserError("bisimulation.measure=neural needs bisimulation.neural_updates above 0.")

    @hookimpl
    def design_agent(self, design: AgentDesign) -> None:
        if self.settings.weight and self._is_sampled:
            design.losses.append(MicoLoss(self.settings, self._schedule, self._gamma))
        elif self.settings.weight:
            self._exact_loss = BisimulationLoss(self.settings, self._schedule, self._seed)
            design.losses.append(self._exact_loss)

    @hookimpl
    def start_training(self, training: Training) -> None:
        from tidqn.plugins.bisimulation.correlation import COEFFICIENTS, Correlator
        from tidqn.plugins.bisimulation.measures import optimal_q

        self._schedule.training = training
        if self._domain is None:
            return
        self._inputs = training.encode(self._domain.features)
        # The network never learns about other states, so its values there would only blur each record.
        self._scored = self._domain.acted_in()
        self._optimal = optimal_q(self._domain.mdp, self._gamma)[self._scored]
        measures = [COEFFICIENTS[name] for name in records.COEFFICIENTS]
        followed = [self.settings.measure] * (not self._is_sampled)
        distances = {measure: self._distances(measure) for measure in {*measures, *followed}}
        pairs = np.ix_(self._scored, self._scored)
        self._correlate = Correlator({measure: distances[measure][pairs] for measure in measures})
        if self.settings.weight and followed:
            self._exact_loss.start(training, self._inputs, distances[self.settings.measure])
        self._layers = list(training.network.activations(self._inputs))
        # Rows from after the checkpoint are dropped, since training takes those steps again.
        records.write_table(training.folder, self._layers, self._records)
        self._record(training)

    @hookimpl
    def after_episodes(self, training: Training) -> None:
        if self._domain is None:
            return
        last, every = self._records[-1][0, 1], self.settings.every
        if training.episodes // every > last // every if every else training.episodes > last * (1 + _GROWTH):
            self._record(training)

    @hookimpl
    def finish_training(self, training: Training) -> None:
        if self._domain is not None:
            self._record(training)
            records.draw_records(training.folder, self._layers, self._records)

    @hookimpl
    def get_state(self) -> Mapping[str, Any]:
        return {"records": np.array(self._records), "applications": self._schedule.applications}

    @hookimpl
    def set_state(self, state: Mapping[str, Any]) -> None:
        self._records, self._schedule.applications = list(state["records"]), int(state["applications"])

    @hookimpl
    def map_states(self, play: Play) -> StateMaps:
        from tidqn.plugins.bisimulation.correlation import distance_correlations
        from tidqn.plugins.bisimulation.sampled import sampled_on_policy_metric, tsne_map

        gamma = min(play.gamma, 0.999)  # The metric needs a discount below 1.
        steps, distance = sampled_on_policy_metric(
            play.states, play.rewards, play.terminal, gamma, truncated=play.cut, samples=300
        )
        layers = play.activations(steps)
        text = (
            f"A t-SNE map of each layer's activations in {len(steps)} sampled states. The on-policy "
            "bisimulation distance of two states is how much the agent's rewards differ from there on, "
            f"discounted by {gamma:g}. Each figure is its correlation with the distance between activations."
        )
        points = {name: tsne_map(layer) for name, layer in layers.items()}
        scores = distance_correlations(layers, distance)
        return StateMaps("Layers and bisimulation", text, steps, points, "correlation", scores)

    def _distances(self, measure: str) -> np.ndarray:
        """Between the states that can be observed: a toy-text model may have an extra one for its endings."""
        from tidqn.plugins.bisimulation.correlation import state_distances
        from tidqn.plugins.bisimulation.neural import neural_metric

        mdp, seen = self._domain.mdp, len(self._domain.features)
        features = np.pad(self._inputs["observation"].reshape(seen, -1), ((0, mdp.states - seen), (0, 0)))
        if measure != "neural":
            return state_distances(measure, mdp, features, self._gamma)[:seen, :seen]
        if updates := self.settings.neural_updates:
            return neural_metric(mdp, self._gamma, features=features, updates=updates)[:seen, :seen]
        return np.zeros((seen, seen))

    def _record(self, training: Training) -> None:
        from tidqn.backend import to_numpy
        from tidqn.plugins.bisimulation.correlation import q_errors

        if self._records and self._records[-1][0, 0] == training.steps:
            return
        outputs = training.network.activations(self._inputs).values()
        layers = [to_numpy(layer)[self._scored] for layer in outputs]
        errors = q_errors(layers[-1], self._optimal, self._domain.terminal[self._scored])
        record = np.array(
            [[training.steps, training.episodes, *self._correlate(layer), *errors] for layer in layers]
        )
        self._records.append(record)
        records.append_record(training.folder, self._layers, record)


def _known_domain(context: Context) -> Any:
    from tidqn.plugins.bisimulation.envs import HallwayEnv
    from tidqn.plugins.bisimulation.sources import domain_of, make_env

    name = context.env.id
    if context.env.game:
        raise UserError(f"bisimulation needs a known model, unlike {name}. Try --env tidqn/Gridworld3x3-v0.")
    with make_env(name, context.settings.env_options) as env:
        if isinstance(env.unwrapped, HallwayEnv):
            raise UserError(
                f"bisimulation needs to see the state, unlike {name}. Use tidqn/HallwayBelief-v0."
            )
        domain = domain_of(env)
    if domain.mdp.states > MAX_STATES:
        raise UserError(
            f"{name} has {domain.mdp.states:,} states. bisimulation records at most {MAX_STATES:,}."
        )
    return domain
