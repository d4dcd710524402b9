"""Some of one player's games, as one process plays them: each is kept as it ends, and steps are counted."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tidqn.evaluation.advice_alone import STATE
from tidqn.evaluation.entrants import Plays
from tidqn.evaluation.games import BATCH, Outcome, play
from tidqn.evaluation.journal import Journal, as_line
from tidqn.evaluation.results import Conditions
from tidqn.runs.folder import Run
from tidqn.runs.player import Actor
from tidqn.runs.rollout import AdvicePolicy, Decision, Policy, RandomPolicy
from tidqn.teaching.pipeline import Percept, Pipeline

Tell = Callable[[int, int], None]
"""Is told of so many more games and steps."""


@dataclass(frozen=True, eq=False)
class Share:
    """It holds only what can be sent to another process."""

    snapshot: Path
    plays: Plays
    factory: Any
    advice: Any
    conditions: Conditions
    games: Sequence[tuple[int, int]]
    journal: Journal
    may_fail: bool
    """True of a control, since a rule may forbid the very action that keeps an environment from raising."""

    def outcomes(self, tell: Tell) -> Iterator[Outcome]:
        policy = self._policy()
        own = policy.pipeline.config.settings.model_dump(mode="json")["env_options"]
        changed = {k: v for k, v in self.conditions.env_options.items() if (k, v) not in own.items()}
        return play(_Counted(policy, tell), self.conditions.protocol, self.games, changed)

    def _policy(self) -> Policy:
        run = Run(self.snapshot, self.factory, self.advice)
        if self.plays != "advice":
            actor = Actor(run, BATCH)
            return RandomPolicy(actor.pipeline, actor.statistics) if self.plays == "chance" else actor
        state = run.checkpoints.read_newest(STATE)
        pipeline = Pipeline(
            run.config, BATCH, training=False, restored=bool(state["plugins"]), observes=False
        )
        pipeline.chain.set_state(state["plugins"])
        environment = state.get("environment") or {}
        pipeline.legal.seen = environment.get("masked", False)
        return AdvicePolicy(pipeline, environment.get("statistics"))

    def play(self, tell: Tell) -> str:
        """Play its games into the journal. Returns the fault that stopped it, if it may fail and did."""
        path = self.journal.new_file()
        try:
            for game in self.outcomes(tell):
                with path.open("ab") as file:
                    file.write(as_line(game))
                tell(1, 0)
        except (MemoryError, OSError):
            raise  # The machine's fault is no finding about a control.
        except Exception as error:
            if not self.may_fail:
                raise
            return describe_fault(error)
        return ""


def describe_fault(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


class _Counted(Policy):
    def __init__(self, policy: Policy, tell: Tell) -> None:
        super().__init__(policy.pipeline, policy.statistics)
        self._policy, self._tell = policy, tell

    def choose(self, percept: Percept, epsilon: float, draws: np.ndarray) -> Decision:
        self._tell(0, int(np.count_nonzero(~percept.moment.step.first)))
        return self._policy.choose(percept, epsilon, draws)
