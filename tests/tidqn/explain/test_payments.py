import numpy as np
import pytest

from tidqn.explain.payments import finest_payers, payers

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
    (tip,) = finest_payers(scripted(GRAPH, "R", plugins=[str(tmp_path / f"tip{amount}.py")])[0])
    assert (tip.source, tip.node, tip.amounts.sum()) == ("events", None, amount)


def shares(scripted, tmp_path, graph, reward):
    """What each task is found to bring about of a plugin's reward, in a walk down the corridor."""
    path = tmp_path / f"wage{abs(hash(reward))}.py"
    path.write_text(
        "import tidqn\n"
        "class Wage(tidqn.Plugin):\n"
        "    needs, calls = ('graph',), 0\n"
        "    @tidqn.hookimpl\n"
        "    def shape_reward(self, moment):\n"
        "        now, before, self.calls = moment.graph, moment.before, self.calls + 1\n"
        f"        return {{'wage': {reward}}}\n"
    )
    found = finest_payers(scripted(graph, "R", plugins=[str(path)])[0])
    return {payer.node: payer.amounts.tolist() for payer in found}


def test_tasks_that_pay_on_one_step_each_get_their_own_share(scripted, tmp_path):
    graph = "tasks: {a: {needs: [obs < 3]}, idle: {}, b: {done: obs % 2 == 0, times: 2}}"
    reward = "now.eligible @ [1, 0, 0] + (now.stage - before.stage) @ [0, 0, 8] + moment.terminal * 7"
    assert shares(scripted, tmp_path, graph, reward) == {
        "a": [0, 1, 1, 0, 0, 0],
        "b": [0, 0, 4, 0, 4, 0],
        None: [0, 0, 0, 0, 0, 7],
    }


def test_a_reward_that_does_not_come_out_the_same_again_is_not_split(scripted, tmp_path):
    found = shares(scripted, tmp_path, "tasks: {a: {}}", "now.eligible[:, 0] * self.calls")
    assert found == {None: [0, 2, 3, 4, 5, 6]}


def test_each_task_is_named_beside_what_it_paid_for_seeking(scripted):
    graph = """\
        objects:
          player: {colours: [[187, 187, 53]], rows: [24, 150], gap: 2}
          ground: {colours: [[84, 92, 214]], rows: [24, 48]}
        tasks: {early: {needs: [steps < 3], seek: [ground]}, idle: {}, always: {seek: [ground]}}
    """
    options = {"env": "ALE/Asterix-v5", "steps": 5, "plugins": ["shaping"]}
    recording, _ = scripted(graph, "L", gamma=0.5, **options)
    early, always = finest_payers(recording)
    assert [(one.source, one.node) for one in (early, always)] == [("seek", "early"), ("seek", "always")]
    near = 1 - recording.own.state.values["ground.distance"] / np.hypot(210, 160)
    for payer, potential in ((early, near * (np.arange(6) < 3)), (always, near)):
        np.testing.assert_allclose(payer.amounts[1:], 0.5 * potential[1:] - potential[:-1])
