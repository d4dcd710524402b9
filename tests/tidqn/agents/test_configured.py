import pytest

import tidqn
from tidqn.agents.loop import learns_beside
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


def test_an_update_runs_beside_the_pipeline_only_on_atari_with_a_core_to_spare():
    assert overlaps(plugins="shaping", threads=2)
    assert not overlaps(plugins="shaping", threads=1)
    assert not overlaps(env="CartPole-v1", threads=2)


@pytest.mark.parametrize("hook", ["start_training", "after_episodes"])
def test_no_update_runs_beside_a_plugin_that_holds_the_network(hook, tmp_path):
    plugin = tmp_path / f"watch_{hook}.py"
    plugin.write_text(WATCHER.format(hook=hook))
    assert not overlaps(plugins=[str(plugin)], threads=2)
