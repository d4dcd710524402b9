import subprocess
import sys
from fnmatch import fnmatchcase

import ale_py
import gymnasium
import numpy as np
import pytest

from tidqn import Step
from tidqn.plugins.seaquest.plugin import Seaquest


def test_it_claims_every_seaquest_id_and_no_other():
    gymnasium.register_envs(ale_py)
    claimed = {id for id in gymnasium.registry if any(fnmatchcase(id, p) for p in Seaquest.environments)}
    assert claimed == {id for id in gymnasium.registry if "Seaquest" in id}
    assert "ALE/Seaquest-v5" in claimed


def test_importing_it_loads_neither_numba_nor_tensorflow():
    code = "import sys, tidqn.plugins.seaquest.plugin; print({'numba', 'tensorflow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def read(plugin, frames, first):
    no = np.zeros(len(frames), bool)
    facts = plugin.extract_facts(Step(frames, np.zeros(len(frames)), no, no, np.array(first)))
    assert tuple(facts) == Seaquest.supplies
    return np.column_stack([*facts.values(), plugin.extract_objects()])


@pytest.fixture
def frames(afloat):
    """Two games, [60, 2, 210, 160, 3]. The first holds six divers and the second none."""
    games = [afloat(6, level=4), afloat(0, seed=1)]
    recorded = []
    for _ in range(60):
        recorded.append([game.ale.getScreenRGB() for game in games])
        for game in games:
            game.step(game.choose())
    return np.array(recorded)


def test_games_in_a_batch_are_read_apart_and_forgotten_at_a_restart(frames):
    # Half way, the first row starts over with the second game.
    frames[30:, 0] = frames[:30, 1]
    batch, alone = Seaquest(), Seaquest()
    together = np.array([read(batch, pair, [t in (0, 30), t == 0]) for t, pair in enumerate(frames)])
    second = np.array([read(alone, pair[1:], [t == 0])[0] for t, pair in enumerate(frames)])
    assert together[29, 0, Seaquest.supplies.index("divers")] >= 5
    np.testing.assert_array_equal(together[:, 1], second)
    np.testing.assert_array_equal(together[30:, 0], second[:30])


def test_a_step_does_not_change_the_arrays_of_the_last(bench, frames):
    plugin = Seaquest()
    kept = [*plugin.extract_facts(bench.show(frames[0], True)).values(), plugin.extract_objects()]
    copies = [array.copy() for array in kept]
    read(plugin, frames[40], [False, False])
    for array, copy in zip(kept, copies, strict=True):
        np.testing.assert_array_equal(array, copy)


def test_memory_layout_and_batch_size_do_not_matter(frames):
    plugin = Seaquest()
    expected = read(plugin, frames[40], [True, True])
    np.testing.assert_array_equal(read(plugin, np.asfortranarray(frames[40]), [True, True]), expected)
    np.testing.assert_array_equal(read(plugin, frames[40, 1:], [True]), expected[1:])


def test_it_reads_the_vector_emulator(bench):
    envs = ale_py.AtariVectorEnv(
        "seaquest",
        2,
        num_threads=1,
        grayscale=False,
        stack_num=1,
        maxpool=False,
        img_height=210,
        img_width=160,
    )
    plugin = Seaquest()
    observation, _ = envs.reset(seed=0)
    for step in range(50):
        facts = plugin.extract_facts(bench.show(observation[:, 0], first=step == 0))
        assert not facts["dying"].any()
        observation, *_ = envs.step(np.array([0, 5]))
    envs.close()
    assert facts["at_surface"].tolist() == [1, 0]
    assert facts["oxygen"][0] == 1


def test_the_benchmark_counts_late_missing_and_repeated_reports(bench):
    tally = bench.match(true=[10, 20, 30, 40], found=[10, 11, 23, 34], tolerance=3)
    assert tally == {"true": 4, "found": 4, "matched": 2, "exact": 1}
