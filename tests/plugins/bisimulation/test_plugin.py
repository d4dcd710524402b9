import csv
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import tidqn
from tidqn.backend import keras, value_and_gradients
from tidqn.plugins.bisimulation import bisimulation_metric, load_mdp, optimal_q
from tidqn.plugins.bisimulation.auxiliary import BisimulationLoss, Schedule, distance_loss
from tidqn.plugins.bisimulation.plugin import Bisimulation

COEFFICIENTS = ["c_K(d_fix)", "c_Rew", "c_TV", "c_d'fix", "c_E", "c_Q*", "c_K"]


def table(folder):
    with (folder / "bisimulation.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_a_run_records_each_layer_pulls_the_last_and_resumes_without_repeats(tmp_path):
    config = tidqn.configure(
        env="tidqn/Gridworld3x3-v0",
        env_options={"superfluous": 2},
        plugins=["bisimulation"],
        bisimulation={"weight": 0.2, "neural_updates": 0, "sample": 48},
        **{
            "steps": 2400,
            "warmup": 100,
            "hidden": [16],
            "layer_norm": False,
            "gamma": 0.85,
            "batch_size": 16,
        },
        **{"learning_rate": 0.01, "final_learning_rate": 0.01, "update_every": 4},
    )
    run = tidqn.train(config, tmp_path / "run", progress=False)
    before = table(run)
    with (run / "bisimulation.csv").open("a") as file:
        file.write("9999,99,q,written after the last checkpoint")
    tidqn.resume(run, 2800, progress=False)
    rows = table(run)
    hidden = [row for row in rows if row["layer"] != "q"]
    steps = [int(row["step"]) for row in hidden]
    assert list(rows[0]) == ["step", "episode", "layer", *COEFFICIENTS, "l1_error", "optimal_actions"]
    assert rows[: len(before)] == before
    assert (
        steps == sorted(set(steps))
        and (steps[0], steps[-1]) == (0, 2800)
        and len(rows) == 2 * len(steps) > 20
    )
    # Without the loss it ends near 0.5.
    assert float(hidden[0]["c_K(d_fix)"]) < 0.3 and float(hidden[-1]["c_K(d_fix)"]) > 0.8
    assert {row["c_d'fix"] for row in rows} == {"undefined"}
    assert (run / "bisimulation.png").stat().st_size > 10_000


def test_records_match_a_direct_computation_and_a_dead_layer_is_undefined(tmp_path):
    mdp = load_mdp("FrozenLake-v1")
    q = optimal_q(mdp, 0.9)
    live = ~np.isin(np.arange(16), [5, 7, 11, 12, 15])
    learnt = np.where(live[:, None], q + 0.25, 9)  # Nothing trains the values of a hole or the goal.
    layers = {"dead": keras.ops.zeros((16, 3)), "q": keras.ops.convert_to_tensor(learnt)}
    training = tidqn.Training(
        tmp_path,
        SimpleNamespace(activations=lambda _: layers),
        lambda states: {"observation": np.eye(16)[states]},
    )
    plugin = Bisimulation(Bisimulation.Settings(every=10, neural_updates=10))
    settings = SimpleNamespace(gamma=0.9, env_options={}, seed=0)
    plugin.setup(SimpleNamespace(env=SimpleNamespace(id="FrozenLake-v1", game=None), settings=settings))
    plugin.start_training(training)
    for training.episodes in (4, 11, 19, 20):
        training.steps += 50
        plugin.after_episodes(training)
    dead, output, *later = table(tmp_path)
    assert [row["episode"] for row in later[::2]] == ["11", "20"]
    assert {dead[name] for name in COEFFICIENTS} == {"undefined"}
    expected = np.corrcoef(pdist(q[live]), squareform(bisimulation_metric(mdp, 0.9)[live][:, live]))[0, 1]
    assert float(output["c_K(d_fix)"]) == pytest.approx(expected, abs=1e-5)
    assert abs(float(output["c_d'fix"])) <= 1
    assert (output["l1_error"], output["optimal_actions"]) == ("0.25", "11")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"env": "CartPole-v1"}, "no table of transitions"),
        ({"env": "tidqn/Hallway-v0"}, "HallwayBelief"),
        ({"env": "tidqn/Gridworld3x3-v0", "gamma": 1}, "below 1"),
        ({"env": "tidqn/Gridworld-v0", "env_options": {"size": 11}}, "at most 2,000"),
    ],
)
def test_a_task_without_a_usable_model_is_refused(tmp_path, settings, message):
    with pytest.raises(tidqn.UserError, match=message):
        tidqn.train(tidqn.configure(plugins=["bisimulation"], **settings), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_the_loss_follows_equation_4_2_and_stays_finite_where_activations_coincide():
    points = np.float32([[0, 0], [0, 0], [3, 4], [3, 4], [1, 7]])
    targets = np.float32(squareform(np.arange(1, 11)))
    moves = np.zeros_like(points)
    for i, j in np.argwhere(squareform(pdist(points)) > 0):
        apart = np.linalg.norm(points[i] - points[j])
        moves[i] += (targets[i, j] - apart) * (points[i] - points[j]) / apart / 2
    variable = keras.Variable(points)
    loss, _, (gradient,) = value_and_gradients(lambda: (distance_loss(variable, targets), None), [variable])
    assert float(loss) == pytest.approx(np.square(moves).sum(axis=1).mean(), rel=1e-5)
    np.testing.assert_allclose(gradient, -2 * moves / 5, atol=1e-5)


def test_the_weight_decays_with_each_update_and_ends_at_the_stop_episode():
    settings = Bisimulation.Settings(weight=2, decay=0.5, stop_episode=7, d_e_max=3)
    schedule = Schedule(settings)
    loss = BisimulationLoss(settings, schedule, 0)
    schedule.training = training = SimpleNamespace(
        episodes=0, network=SimpleNamespace(activations=lambda _: {"h": None, "q": None})
    )
    loss.start(training, {"observation": np.eye(2)}, 1 - np.eye(2))
    data = [loss.prepare(None) for training.episodes in (0, 3, 6, 7)]
    assert [step["weight"] for step in data] == [2, 1, 0.5, 0]
    assert data[0]["targets"].max() == 3
