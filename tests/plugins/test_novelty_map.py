import numpy as np
import pytest

import tidqn
from tidqn.files import archive
from tidqn.plugins.novelty_map import Map


@pytest.mark.parametrize("seed", range(3))
def test_it_equals_whole_tables_of_cells_by_actions_and_opens_them(seed):
    random, size, rows = np.random.default_rng(seed), (9, 3), 4
    tries, following, allowed = np.zeros(size, np.float32), np.zeros(size, np.int32), np.zeros(size, bool)
    value, sparse = np.float32(np.arange(9) > 0), Map(*size)
    before, masks = sparse.find(np.arange(12))[:rows], np.ones((rows, 3), bool)
    allowed[before] = masks

    def novelty(cells):
        return np.maximum(1 / (1 + tries[cells]), 0.97 * value[following[cells]])

    for step in range(120):
        cells, actions = sparse.find(random.integers(10, size=rows)), random.integers(3, size=rows)
        taken, left = random.random((2, rows)) < [[0.9], [0.3]]
        sparse.record(before, actions, cells, taken, left)
        sparse.allow(before, masks)
        np.add.at(tries, (before[taken], actions[taken]), before[taken] != 0)
        following[before[taken], actions[taken]] = np.where(left, 0, cells)[taken]
        before, masks = cells, random.random((rows, 3)) < 0.7
        sparse.allow(cells, masks)
        allowed[cells] = masks

        sparse.back_up(swept := random.integers(9, size=5))
        value[swept] = (novelty(swept) * allowed[swept]).max(axis=1)
        value[0] = 0
        np.testing.assert_array_equal(sparse.novelty(np.arange(9)), novelty(np.arange(9)))
        if step % 7 == 0:
            tables = {"keys": np.arange(8), "tries": tries, "next": following, "allowed": allowed}
            state, sparse = sparse.get_state() if step % 2 else tables | {"value": value}, Map(*size)
            sparse.set_state(state)


def test_its_state_grows_with_the_steps_and_not_with_the_actions():
    wide, going_on = Map(100_000, 4000), np.ones(1000, bool)
    cells = wide.find(np.arange(1000))
    wide.record(cells, cells, cells, going_on, ~going_on)
    assert sum(table.nbytes for table in wide.get_state().values()) < 40 * 1000


def test_only_checkpoints_to_resume_from_hold_it(tmp_path):
    settings = {"steps": 40, "eval_every": 40, "eval_episodes": 1, "hidden": [8], "replay_size": 1000}
    config = tidqn.configure(env="Corridor-v0", plugins="novelty", **settings)
    run = tidqn.train(config, tmp_path / "run", progress=False)
    student = tidqn.distil(run, tmp_path / "student", steps=8, replay_size=1000, progress=False)
    files = [max(run.glob("*/state-*")), run / "checkpoints/best.npz", *student.glob("teacher/*/*.npz")]
    assert ["novelty" in archive.load(path)["plugins"] for path in files] == [True, False, False]
