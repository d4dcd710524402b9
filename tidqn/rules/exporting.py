"""`tidqn.export`: a run's policy as rules that a person can read, or as a network for other programs."""

import json
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tabulate import tabulate

from tidqn.errors import UserError
from tidqn.evaluation.advice_alone import config_of_advice
from tidqn.files import write_file
from tidqn.files.claims import new_output
from tidqn.rules.search import FEW, OVER_ADVICE, OVER_CHANCE, Search, Yardstick, play, standard_error
from tidqn.rules.terms import MOST_NUMBERS, Terms
from tidqn.rules.trees import SIZES
from tidqn.rules.writing import as_graph
from tidqn.runs.exporting import export_network
from tidqn.runs.folder import Run
from tidqn.runs.player import PLAYING_STATE, Actor
from tidqn.runs.rollout import AdvicePolicy
from tidqn.teaching import registry
from tidqn.teaching.config import Config
from tidqn.teaching.pipeline import Pipeline

REPORTING_SEED = 1
MOST_LEAVES = 64


@dataclass(frozen=True)
class Rules:
    """A file of rules, and how it played in episodes that had no part in choosing it."""

    text: str
    """The graph, without the comments at the head of its file."""
    leaves: int
    scores: dict[str, np.ndarray]
    """Each episode's, for `rules`, `network`, `chance`, and `advice` if the run has any."""
    keeps_score: bool
    verdict: str

    def summary(self) -> list[str]:
        rows = [(name, one.mean(), standard_error(one), len(one)) for name, one in self.scores.items()]
        table = tabulate(rows, ("", "Score", "Standard error", "Episodes"), floatfmt=("", ".5g", ".3g"))
        return [*table.splitlines(), *self.verdict.splitlines()]


def export(
    run: str | Path,
    out: str | Path,
    *,
    leaves: int | None = None,
    checkpoint: str = "last",
    env: Any = None,
    plugins: Iterable[Any] = (),
    advice: Any = None,
) -> Path | Rules:
    """Write a run's policy to `out`. `env`, `plugins` and `advice` are what Python gave the run.

    A `.yaml` file gets the smallest tree that keeps the score, or the best with at most so many `leaves`.
    It warns if the score is not kept, and returns the `Rules`.

    A `.keras` or `.onnx` file gets the network. It warns if that needs plugins or wrappers to play, and
    returns the path of its description.
    """
    path = Path(out)
    if path.suffix.lower() in (".keras", ".onnx"):
        if leaves is not None:
            raise UserError(f"--leaves is for rules, and {path.name} is a network. Give --out rules.yaml.")
        return export_network(Run.open(run, env, plugins, advice), path, checkpoint)
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise UserError(f"--out must end in .keras or .onnx, or for rules in .yaml, not '{path.name}'.")
    if leaves is not None and leaves not in range(1, MOST_LEAVES + 1):
        raise UserError(f"--leaves must be a whole number from 1 to {MOST_LEAVES}, not {leaves}.")
    with new_output(path) as draft:
        rules = _write(Run.open(run, env, plugins, advice), checkpoint, leaves and int(leaves), draft)
    if not rules.keeps_score:
        warnings.warn(f"{path} does not keep the network's score.", stacklevel=2)
    return rules


def readable_terms(config: Config, state: Mapping[str, Any]) -> Terms:
    """Refuses a run for which no file of rules could stand."""
    if not (terms := Terms(config)).names:
        raise UserError(
            f"No rule can read the observations of {config.env.id}: they are pictures, text or more than "
            f"{MOST_NUMBERS:,} numbers, and the run has no facts. Train with a graph of facts or objects."
        )
    # The statistics of a reward are single numbers.
    if any(np.ndim(one["mean"]) for one in (state.get("environment") or {}).get("statistics") or ()):
        raise UserError(
            "This run's observations pass through NormalizeObservation, whose statistics a file of rules "
            "cannot hold. Train without that wrapper, or export the network."
        )
    return terms


def _write(stored: Run, checkpoint: str, leaves: int | None, path: Path) -> Rules:
    config, state = stored.config, stored.checkpoints.read(checkpoint, PLAYING_STATE)
    terms = readable_terms(config, state)
    actor = Actor(stored, FEW, state)
    search = Search(actor, terms)
    (tree, passed), episodes = search.run(leaves), range(search.episodes)
    text = as_graph(tree, config)
    write_file(path, text.encode())

    alone = AdvicePolicy(Pipeline(config_of_advice(path, config), FEW, training=False))
    scores = play(alone, REPORTING_SEED, episodes)[0]
    yardstick = Yardstick.measure(actor, REPORTING_SEED, play(actor, REPORTING_SEED, episodes)[0])
    loss = float(yardstick.network.mean() - scores.mean())
    others = {name: one for name, one in vars(yardstick).items() if one is not None}
    verdict = "\n".join(_verdict(yardstick, loss, len(tree.leaves), leaves or SIZES[-1], passed))
    if actor.follows and yardstick.advice is not None:
        verdict += "\nThis checkpoint still plays its advice, so `network` and the rules do too."
    rules = Rules(text, len(tree.leaves), {"rules": scores} | others, loss <= yardstick.tolerance, verdict)
    head = [f"Rules for {_setting(config)}.", "The first that holds gives the action.", *rules.summary()]
    write_file(path, "".join([*(f"# {line}\n" for line in head), text]).encode())
    return rules


def _verdict(yardstick: Yardstick, loss: float, leaves: int, most: int, passed: bool) -> Iterable[str]:
    gains = {"chance": (yardstick.gain, OVER_CHANCE), "the advice": (yardstick.gain_over_advice, OVER_ADVICE)}
    size, kept = f"{leaves} {'leaf' if leaves == 1 else 'leaves'}", loss <= yardstick.tolerance
    if kept:
        yield f"This tree of {size} keeps the score."
    elif passed:
        yield f"This tree of {size} kept the score in the episodes that chose it, but not in these."
        yield f"Try --leaves {most}, which gives the best tree in place of the smallest."
    else:
        yield f"No tree with at most {most} leaves was found that keeps the score. The best has {size}."
    for name, (gain, share) in gains.items():
        if gain > 0:
            yield f"It has {1 - loss / gain:.1%} of the network's gain over {name}, and needs {share:.1%}."
        elif name == "chance" or yardstick.advice is not None:
            yield f"The network has not been shown to beat {name}, so there is no gain over it to keep."


def _setting(config: Config) -> str:
    """What a graph cannot say for itself. As JSON, nobody's text can end the comment that holds it."""
    keys = {"env", "env_options", "wrappers", "max_episode_steps"}
    found = config.settings.model_dump(mode="json", include=keys)
    found["plugins"] = sorted(set(registry.suppliers(config.plugins).values()))
    return ", ".join(f"{key} {json.dumps(value)}" for key, value in found.items() if value)
