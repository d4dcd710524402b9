"""Judging classifiers on games that they were not trained on, by the measures of the thesis's appendix A."""

import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, pstdev
from typing import Any

import numpy as np

from tidqn import UserError
from tidqn.plugins.locator.classifiers import classify, load_classifier
from tidqn.plugins.locator.collecting import collect
from tidqn.plugins.locator.dataset import Examples, load_examples
from tidqn.plugins.locator.frames import crop_water, read_frame
from tidqn.plugins.locator.labels import LABELS, decide
from tidqn.plugins.locator.training import Trainer
from tidqn.plugins.locator.weights import Weights, load_weights

TIMED_BATCH = 32
_TIMED_CALLS = 30
FRESH_FRAMES = 700
_FRESH_SEED = 2**40


@dataclass(frozen=True)
class Outcome:
    """What one classifier said of every frame."""

    classifier: str
    method: str
    scores: np.ndarray
    seconds_per_frame: float


def split_by_game(games: np.ndarray, folds: int) -> list[np.ndarray]:
    """The test rows of each fold. With fewer games than `folds`, each game is a fold."""
    from sklearn.model_selection import GroupKFold

    count = len(set(games))
    if count == 1:
        return [np.arange(len(games))]
    return [test for _, test in GroupKFold(min(folds, count)).split(games, groups=games)]


def cross_validate(
    classifier: str,
    examples: Examples,
    folds: Sequence[np.ndarray],
    updates: int,
    seed: int = 0,
    start: Weights | None = None,
    advance: Callable[[], object] = lambda: None,
) -> Outcome:
    """Score each fold with a network that was trained on the others."""
    if len(folds) < 2:
        raise UserError(
            "All frames are from one game, and cross-validation splits by game. Add games (in an imported "
            "CSV, a `game` column), or test trained weights with --trained."
        )
    trainer = Trainer(classifier)
    scores = np.empty(examples.labels.shape, np.float32)
    for number, test in enumerate(folds):
        others = np.setdiff1d(np.arange(len(scores)), test)
        weights = trainer.fit(examples, updates, seed + number, start, others, advance)
        scores[test] = classify(weights, examples.water[test])
    origin = "trained weights" if start else "scratch"
    method = f"{len(folds)}-fold cross-validation, {updates:,} updates a fold from {origin}, seed {seed}"
    return Outcome(classifier, method, scores, _time(weights, examples))


def score_trained(weights: Weights | None, examples: Examples) -> Outcome:
    """Score every frame with trained weights, or with the heuristic for None."""
    name = weights.classifier if weights else "heuristic"
    method = "trained beforehand" if weights else "needs no training"
    return Outcome(name, method, classify(weights, examples.water), _time(weights, examples))


def judge_on_new_games(weights: Weights, trained_on: Examples) -> str:
    """How the weights and the shipped ones do on games that are played now, so no frame need be held back."""
    seed = _FRESH_SEED
    while any(f"s{seed}g" in game for game in set(trained_on.game)):
        seed += 1
    with tempfile.TemporaryDirectory() as scratch:
        collect(Path(scratch, "data"), frames=FRESH_FRAMES, seed=seed)
        fresh = load_examples([Path(scratch, "data")])
    shown = ~fresh.labels[:, 0]
    lines = [
        f"The share of frames with all five labels right, in {len(set(fresh.game))} new games that the "
        f"emulator labelled ({len(shown):,} frames, {shown.sum():,} with divers):"
    ]
    for name, judged in (
        ("these weights", weights),
        ("the shipped weights", load_weights(weights.classifier)),
    ):
        right = (decide(classify(judged, fresh.water)) == fresh.labels).all(axis=1)
        lines.append(f"  {name}: {right.mean():.3f}, and {right[shown].mean():.3f} on frames with divers")
    return "\n".join([*lines, f"  always no_diver: {1 - shown.mean():.3f}"])


def measure(outcome: Outcome, examples: Examples, folds: Sequence[np.ndarray]) -> dict[str, Any]:
    """Table A.1 pools the folds' confusion matrices, and table A.2 spreads over the folds, as in the thesis.

    A rate with nothing to count is None.
    """
    from sklearn import metrics

    truth, said = examples.labels, decide(outcome.scores)
    right = (truth == said).all(axis=1)
    matrices = metrics.multilabel_confusion_matrix(truth, said).tolist()
    result = {
        "method": outcome.method,
        "subset_accuracy": _mean(right),
        "accuracy_with_divers": _mean(right[~truth[:, 0]]),
        "hamming_loss": metrics.hamming_loss(truth, said),
        "microseconds_per_frame": outcome.seconds_per_frame * 1e6,
        "labels": {
            label: {
                "true_positive_rate": _share(tp, tp + fn),
                "true_negative_rate": _share(tn, tn + fp),
                "f1": _share(2 * tp, 2 * tp + fp + fn),
            }
            for label, ((tn, fp), (fn, tp)) in zip(LABELS, matrices, strict=True)
        },
        "folds": {
            "hamming_loss": _spread([metrics.hamming_loss(truth[rows], said[rows]) for rows in folds]),
            "subset_accuracy": _spread([float(right[rows].mean()) for rows in folds]),
        },
        "subset_accuracy_by_level": {
            level: _mean(right[examples.level == level])
            for level in sorted(set(examples.level) - {""}, key=lambda level: (len(level), level))
        },
    }
    if outcome.classifier == "single-label":
        result["nearest_diver_accuracy"] = _mean(said.argmax(axis=1) == examples.nearest)
    return result


def worst_mistakes(outcome: Outcome, examples: Examples, most: int) -> np.ndarray:
    """The rows where the classifier was most wrong and most sure."""
    wrong = np.flatnonzero((decide(outcome.scores) != examples.labels).any(axis=1))
    distance = np.abs(outcome.scores[wrong] - examples.labels[wrong]).sum(axis=1)
    return wrong[np.argsort(-distance, kind="stable")[:most]]


def _time(weights: Weights | None, examples: Examples) -> float:
    """Processor time from RGB frames to labels, which other programs disturb less than the clock's."""
    classifier = load_classifier(weights)
    frames = np.stack([read_frame(path) for path in np.resize(examples.path, TIMED_BATCH)])
    classifier(crop_water(frames))  # The first call compiles.
    start = time.process_time()
    for _ in range(_TIMED_CALLS):
        decide(classifier(crop_water(frames)))
    return (time.process_time() - start) / (_TIMED_CALLS * TIMED_BATCH)


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _mean(flags: np.ndarray) -> float | None:
    return _share(int(flags.sum()), len(flags))


def _spread(values: Sequence[float]) -> dict[str, float]:
    return {"mean": fmean(values), "std": pstdev(values), "min": min(values), "max": max(values)}
