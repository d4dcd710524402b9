import numpy as np
import pytest

from tidqn.explain.payments import payers

GRAPH = "tasks: {coin: {done: obs == 1, reward: 1}, walk: {progress: obs + 2 * prev(obs)}}"


def test_each_tasks_share_of_the_potential_is_found_across_games(scripted):
    trace = scripted(GRAPH, "R", episodes=2, plugins=["shaping"], gamma=0.5)[0].own
    coin, walk = payers(trace)
    assert [(one.kind, one.node) for one in (coin, walk)] == [("events", "coin"), ("progress", "walk")]
    # The potentials are 0, 1, 4, 7, 10, and 0 in the terminal state.
    np.testing.assert_allclose(walk.amounts, [0, 0.5, 1, -0.5, -2, -10] * 2)


@pytest.mark.parametrize(("needs", "amount"), [("()", 1), ("('graph',)", 2)])
def test_a_plugins_own_reward_is_not_put_down_to_a_task(scripted, tmp_path, needs, amount):
    (tmp_path / f"tip{amount}.py").write_text(
        "import tidqn\n"
        "class Tip(tidqn.Plugin):\n"
        f"    needs = {needs}\n"
        "    @tidqn.hookimpl\n"
        "    def shape_reward(self, moment):\n"
        f"        return {{'events': {amount} * (moment.step.observation == 1)}}\n"
    )
    (tip,) = payers(scripted(GRAPH, "R", plugins=[str(tmp_path / f"tip{amount}.py")])[0].own)
    assert (tip.source, tip.node, tip.amounts.sum()) == ("events", None, amount)
