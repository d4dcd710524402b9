import hashlib

import numpy as np
import pytest

from tidqn.evaluation import storage
from tidqn.evaluation.protocol import Protocol
from tidqn.evaluation.results import Conditions, Evaluation, Played, RunRecord


@pytest.fixture(scope="session")
def played():
    """Makes one run's games. Each column is a list for each test seed, of a number for each episode."""

    def make(variant, seed, score, run=None, **columns):
        columns = {
            name: np.array(cells, float, ndmin=2) for name, cells in {"score": score, **columns}.items()
        }
        test_seed, episode = np.indices(columns["score"].shape, float)
        games = {"test_seed": test_seed + 1, "episode": episode, **columns}
        digest = hashlib.sha256(f"{variant} {seed} {run}".encode()).hexdigest()[:16]
        facts = {"label": variant, "digest": digest, "steps": 500_000, "source": f"run-{seed}"} | (run or {})
        record = RunRecord(variant=variant, train_seed=seed, **facts)
        return Played(record, {name: column.ravel() for name, column in games.items()})

    return make


@pytest.fixture(scope="session")
def stored(tmp_path_factory):
    """Saves runs' games as an evaluation's folder."""

    def save(runs, env="CartPole-v1", game=None, epsilon=0.01, **more):
        conditions = Conditions(env=env, game=game, protocol=Protocol(epsilon=epsilon, max_steps=500))
        folder = tmp_path_factory.mktemp("evaluation")
        storage.save(Evaluation(conditions, runs, **more), folder)
        return folder

    return save
