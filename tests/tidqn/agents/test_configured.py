import numpy as np
import pytest

import tidqn
from tidqn.agents.configured import learns_beside
from tidqn.files import archive
from tidqn.teaching.pipeline import Pipeline

WATCHER = """
from tidqn import Plugin, hookimpl

class Watcher(Plugin):
    @hookimpl
    def {hook}(self, training):
        self.network = training.network
"""


def overlaps(**settings):
    return learns_beside(Pipeline(tidqn.configure(**settings), 2, training=True))


def test_an_update_runs_beside_the_pipeline_only_with_a_core_to_spare():
    assert overlaps(plugins="shaping", threads=2)
    assert not overlaps(plugins="shaping", threads=1)
    assert overlaps(env="CartPole-v1", threads=2)


@pytest.mark.parametrize("hook", ["start_training", "after_episodes"])
def test_no_update_runs_beside_a_plugin_that_holds_the_network(hook, tmp_path):
    plugin = tmp_path / f"watch_{hook}.py"
    plugin.write_text(WATCHER.format(hook=hook))
    assert not overlaps(plugins=[str(plugin)], threads=2)


def test_updates_beside_the_environments_change_no_result(tiny, tmp_path):
    runs = [tidqn.train(tiny("CartPole-v1", threads=n), tmp_path / str(n), progress=False) for n in (1, 2)]
    one, two = (archive.load(max(run.glob("checkpoints/state-*")), ["weights", "episodes"]) for run in runs)
    np.testing.assert_equal(one, two)
