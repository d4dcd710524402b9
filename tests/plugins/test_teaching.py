"""The four teaching plugins, seen through the pipeline."""

import gymnasium
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings, strategies as st

import tidqn
from tidqn import UserError
from tidqn.backend import compile_function
from tidqn.dqn.replay import Replay
from tidqn.runs.folder import Run
from tidqn.runs.player import Actor
from tidqn.teaching.pipeline import Pipeline

GRAPH = """
conditions:
  far: obs >= 2
  edge: obs == 3
tasks:
  leave:
    needs: [not far]
    done: far
    reward: 2
    progress: obs + 1
    prefer: [{when: obs == 1, actions: [1], reward: 0.25}]
  arrive:
    needs: [far]
    progress: 10 * obs
    forbid: [0]
  hurry:
    priority: 1
    needs: [edge]
    prefer: [0]
"""
MOODS = "tasks: {zero: {needs: [info.mood == 0]}, one: {needs: [info.mood == 1]}}"


@pytest.fixture
def walk(tiny, step_of):
    """The percepts of a walk over these cells of the corridor."""

    def run(cells, graph=GRAPH, training=True, last=None, **options):
        pipeline = Pipeline(tiny(graph=graph, gamma=0.5, **options), 1, training=training)
        percepts = [pipeline.process(step_of(cells[0], first=True), np.zeros(1, int))]
        for time, cell in enumerate(cells[1:], start=1):
            ending = last if last and time == len(cells) - 1 else {}
            percepts.append(
                pipeline.process(step_of(cell, 7.0, **ending), np.array([cell > cells[time - 1]], int))
            )
        return percepts

    return run


def paid(percepts, source):
    return [percept.shaping[source][0] for percept in percepts]


def masks(percepts):
    return [percept.mask[0].astype(int).tolist() for percept in percepts]


class TestShaping:
    def test_each_source_by_hand(self, walk):
        percepts = walk([0, 1, 0, 1, 2], plugins="shaping")
        assert paid(percepts, "events") == [0, 0, 0, 0, 2]
        assert paid(percepts, "prefer") == [0, 0, 0, 0, 0.25]
        assert paid(percepts, "progress") == [0, 0.5 * 2 - 1, 0.5 * 1 - 2, 0.5 * 2 - 1, 0.5 * 20 - 2]
        assert percepts[-1].reward == [7 + 2 + 0.25 + 8]

    def test_the_potential_is_zero_at_a_real_ending_but_not_at_a_time_limit(self, walk):
        assert paid(walk([1, 2], plugins="shaping", last={"terminated": True}), "progress")[1] == -2
        assert paid(walk([1, 2], plugins="shaping", last={"truncated": True}), "progress")[1] == 8

    @settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
    @given(st.lists(st.integers(0, 4), min_size=1, max_size=12))
    def test_progress_cannot_be_farmed(self, walk, cells):
        rewards = paid(walk([0, *cells], plugins="shaping", last={"terminated": True}), "progress")[1:]
        assert np.polyval(rewards[::-1], 0.5) == pytest.approx(-1)

    def test_the_environments_reward_is_clipped_or_removed(self, walk):
        assert walk([0, 1], plugins="shaping", clip_rewards=True)[1].env_reward == [1]
        assert walk([0, 1], plugins="shaping", shaping={"env_reward": False})[1].env_reward == [0]

    def test_a_death_ends_the_return_and_not_the_episode(self, walk):
        percepts = walk(
            [0, 1, 0], GRAPH + "facts: {death: obs == 1}", plugins="shaping", death_ends_return=True
        )
        assert [(percept.moment.terminal[0], percept.stopped[0]) for percept in percepts] == [
            (0, 0),
            (1, 0),
            (0, 0),
        ]
        assert paid(percepts, "progress") == [0, -1, 0.5 - 2]

    def test_soft_constraints_cost_and_hard_ones_end_training_episodes(self, walk):
        graph = GRAPH + "constraints: {soft: {never: obs == 1, penalty: 3}, hard: {never: far, hard: true}}"
        percepts = walk([0, 1, 2], graph, plugins="shaping")
        # The last step gives back its 7 + 2 + 0.25, and loses twice the largest reward so far, 7 - 3.
        assert paid(percepts, "constraints") == [0, -3, -9.25 - 2 * 4]
        assert [(percept.moment.terminal[0], percept.stopped[0]) for percept in percepts] == [
            (0, 0),
            (0, 0),
            (1, 1),
        ]
        assert not walk([0, 1, 2], graph, training=False, plugins="shaping")[2].stopped[0]

    def test_a_hard_constraint_restarts_the_environment(self, tiny, tmp_path):
        graph = "tasks: {go: {forbid: [0]}}\nconstraints: {near: {never: obs == 2, hard: true}}"
        run = tidqn.train(
            tiny(graph=graph, plugins="shaping,masking", steps=40), tmp_path / "run", progress=False
        )
        assert np.genfromtxt(run / "episodes.csv", delimiter=",", names=True)["steps"].tolist() == [2] * 20


class TestMasking:
    def test_forbid_and_prefer(self, walk):
        assert masks(walk([0, 1, 2, 3], plugins="masking")) == [[1, 1], [1, 1], [0, 1], [0, 1]]
        both = walk([0, 1, 2, 3], plugins="masking", masking={"prefer": True})
        assert masks(both) == [[1, 1], [0, 1], [0, 1], [0, 1]]
        preferred = walk([0, 1, 2, 3], plugins="masking", masking={"prefer": True, "forbid": False})
        assert masks(preferred) == [[1, 1], [0, 1], [1, 1], [1, 0]]

    def test_never_leaves_no_action(self, walk):
        assert masks(walk([0], "tasks: {a: {forbid: [0, 1]}}", plugins="masking")) == [[1, 1]]

    def test_own_head(self, walk):
        assert masks(walk([2, 3], plugins="masking,options", masking={"own_head": True})) == [[0, 1], [1, 1]]
        with pytest.raises(UserError, match="Add 'options'"):
            walk([0], plugins="masking", masking={"own_head": True})

    @pytest.mark.parametrize(
        ("form", "actions", "stored"), [("exclude", {1}, [0, 1]), ("product", {0, 1}, [1, 1])]
    )
    def test_reaches_exploration_and_targets(self, tiny, tmp_path, form, actions, stored):
        config = tiny(graph="tasks: {a: {forbid: [0]}}", plugins="masking", steps=60, masking={"form": form})
        run = Run(tidqn.train(config, tmp_path / "run", progress=False))
        _, replay = run.checkpoints.restore(lambda: Replay(1000, 4, gamma=1), print)
        batch = replay.transitions(replay.cells(0))
        assert set(batch.action) == actions
        assert (batch.next_mask == stored).all()
        player = tidqn.load_player(run.folder, epsilon=1)
        assert {player.act(0) for _ in range(30)} == actions


class TestCompletion:
    def test_one_bit_for_each_condition_or_those_listed(self, walk):
        def bits(graph, **options):
            return [
                percept.frame["completion"][0].tolist()
                for percept in walk([1, 3, 0], graph, plugins="completion", **options)
            ]

        assert bits(GRAPH) == [[0, 0], [1, 1], [0, 0]]
        assert bits(GRAPH + "completion: [leave, far]") == [[0, 0], [1, 1], [1, 0]]
        # Two bits, the three edges, and the three tasks' eligibility.
        assert bits(GRAPH, completion={"join": "adjacency"})[:2] == [
            [0, 0, 1, 0, 0, 1, 0, 0],
            [1, 1, 0, 1, 1, 0, 1, 1],
        ]

    @pytest.mark.parametrize("join", ["concatenate", "subnetwork", "direct"])
    def test_lets_the_agent_act_on_what_only_the_graph_sees(self, tiny, tmp_path, join):
        config = tiny("Moods-v0", MOODS, plugins="completion", completion={"join": join}, **QUICK)
        assert follows_moods(tidqn.train(config, tmp_path / "run", progress=False))


QUICK = {"gamma": 0, "n_step": 1, "steps": 1000, "learning_rate": 1e-2}


def follows_moods(run):
    player = tidqn.load_player(run, epsilon=0)
    return [player.act(np.ones(1), info={"mood": mood}) for mood in (0, 1, 1, 0)] == [0, 1, 1, 0]


@pytest.fixture
def without_xla(monkeypatch):
    """XLA takes seconds over each head's update. The test of conflicting tasks keeps it."""
    monkeypatch.setattr("tidqn.dqn.learner.compile_function", lambda f, jit: compile_function(f, jit=False))


class TestOptions:
    def test_the_eligible_task_of_top_priority_acts(self, walk):
        assert [percept.moment.head[0] for percept in walk([0, 2, 3], plugins="options")] == [0, 1, 2]

    def test_at_equal_priority_a_later_step_of_a_chain_comes_first(self, walk):
        graph = "tasks: {key: {done: obs == 1}, door: {needs: [key]}}"
        assert [percept.moment.head[0] for percept in walk([0, 1], graph, plugins="options")] == [0, 1]

    def test_one_task_is_refused(self, walk):
        with pytest.raises(UserError, match="at least two tasks"):
            walk([0], "tasks: {a: }", plugins="options")

    def test_heads_specialise_on_conflicting_tasks(self, tiny, tmp_path):
        assert follows_moods(
            tidqn.train(tiny("Moods-v0", MOODS, plugins="options", **QUICK), tmp_path / "a", progress=False)
        )
        assert not follows_moods(
            tidqn.train(tiny("Moods-v0", MOODS, **QUICK), tmp_path / "b", progress=False)
        )

    @pytest.mark.usefixtures("without_xla")
    def test_an_update_leaves_the_other_heads_layers_untouched(self, tiny, step_of):
        from tidqn.agents.configured import assemble

        pipeline = Pipeline(tiny("Moods-v0", MOODS, plugins="options", hidden=(8, 8)), 1, training=True)
        replay, action = Replay(100, 1, gamma=0.9, heads=2), np.zeros(1, int)
        learner = assemble(pipeline, replay, step_of([1.0], first=True, mood=0)).parts.trainer.learner
        for time in range(6):
            seen = pipeline.process(step_of([1.0], 1.0, first=time == 0, mood=time % 2), action)
            flags = {"first": seen.moment.step.first, "terminal": seen.moment.terminal}
            replay.add(
                seen.frame, action=action, reward=seen.reward, mask=seen.mask, head=seen.moment.head, **flags
            )
        for head in (0, 1, 0):  # By the third, Adam's momentum would move head 1 if it were allowed to.
            before = learner.network.get_weights()
            learner.update(replay.transitions(replay.cells(head)[:2]), head)
            after = learner.network.get_weights()
            moved = {
                name.partition("/")[0].partition(".")[0]
                for name in after
                if (after[name] != before[name]).any()
            }
            assert moved == {"dense1", f"head{head}"}

    @pytest.mark.usefixtures("without_xla")
    def test_a_learned_supervisor_chooses_in_tests(self, tiny, tmp_path):
        def make():
            env = gymnasium.make("Moods-v0")
            return gymnasium.wrappers.TransformObservation(env, lambda seen: seen * env.unwrapped.mood, None)

        gymnasium.register("OpenMoods-v0", make)
        config = tiny("OpenMoods-v0", MOODS, plugins="options", options={"supervisor": "learned"}, **QUICK)
        actor = Actor(Run(tidqn.train(config, tmp_path / "run", progress=False)), 2)
        no = np.zeros(2, bool)
        misleading = tidqn.Step(np.float32([[0], [1]]), np.zeros(2), no, no, ~no, {"mood": np.array([1, 0])})
        decision = actor.decide(misleading, np.zeros(2, int), 0, np.zeros((2, 2)))
        assert decision.percept.moment.head.tolist() == decision.action.tolist() == [0, 1]
