import csv

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import tidqn
from tidqn.rules import exporting
from tidqn.rules.search import FEW, Search, Yardstick
from tidqn.rules.terms import Terms
from tidqn.runs.rollout import Decision, Policy
from tidqn.teaching.pipeline import Pipeline


class Dial(gymnasium.Env):
    """Shows a number from 0 to 9, and pays 1 for the right action. Action 3 costs `ruin`."""

    observation_space = spaces.Box(0, 9, (1,))
    action_space = spaces.Discrete(4)

    def __init__(self, ruin=0.0, note=""):
        self.ruin = ruin

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.shown = self.np_random.integers(10, size=1).astype(np.float32)
        return self.shown, {}

    def step(self, action):
        reward = float(action == right(self.shown[0])) - self.ruin * (action == 3)
        return self.reset()[0], reward, False, False, {}


class Screen(Dial):
    observation_space = spaces.Box(0, 255, (32, 32, 3), np.uint8)


def right(shown):
    return np.digitize(shown, [3, 7])


gymnasium.register("RulesDial-v0", Dial, max_episode_steps=4)
GRAPH = """
actions: [low, middle, high, ruin]
facts: {shown: "obs[0]"}
advice:
  - {when: shown < 3, action: low}
  - {action: middle}
"""
NOTE = "\nadvice: [ruin]\u2028tasks: {}"


class Knowing(Policy):
    def choose(self, percept, epsilon, draws):
        action = right(percept.moment.step.observation[:, 0])
        return Decision(percept, np.eye(4)[action], action)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dial")
    (folder / "graph.yaml").write_text(GRAPH)
    small = {"hidden": (32,), "warmup": 100, "steps": 3000, "gamma": 0.0, "n_step": 1, "threads": 1}
    config = tidqn.configure(
        env="RulesDial-v0",
        env_options={"note": NOTE},
        graph=folder / "graph.yaml",
        variant="baseline",
        **small,
    )
    return tidqn.train(config, folder / "run", progress=False)


def test_a_run_becomes_the_rules_that_it_learned_and_they_score_as_was_printed(
    run, command, tmp_path, undrawn
):
    out = tmp_path / "rules.yaml"
    done = command("export", run, "--out", out)
    assert done.returncode == 0, done.stderr
    assert "This tree of 3 leaves keeps the score." in done.stdout
    text = out.read_text()
    assert text[text.index("\nactions") :].strip().splitlines() == [
        "actions: [low, middle, high, ruin]",
        "facts:",
        "  shown: obs[0]",
        "advice:",
        "- {when: shown <= 2, action: low}",
        "- {when: shown <= 6, action: middle}",
        "- {action: high}",
    ]
    assert all(line.startswith("# ") for line in text[: text.index("\nactions")].splitlines())
    printed = float(next(line for line in done.stdout.splitlines() if line.startswith("rules ")).split()[1])
    assert 3.9 < printed < 4
    same = ("--test-seeds", 1, "--episodes", 100, "--workers", 1, "--out", tmp_path / "tested")
    assert command("evaluate", out, "--env", "RulesDial-v0", *same).returncode == 0
    with (tmp_path / "tested" / "episodes.csv").open() as file:
        assert np.mean([float(row["score"]) for row in csv.DictReader(file)]) == pytest.approx(printed)
    assert len(tidqn.configure(env="RulesDial-v0", graph=out, variant="taught").graph.advice) == 3


def test_a_tree_that_is_too_small_says_so_and_the_score_is_the_written_files(run, tmp_path, monkeypatch):
    with pytest.warns(UserWarning, match="does not keep the network's score"):
        rules = tidqn.export(run, tmp_path / "two.yaml", leaves=2)
    assert (rules.leaves, rules.keeps_score) == (2, False)
    assert "No tree with at most 2 leaves" in (tmp_path / "two.yaml").read_text()
    means = {name: scores.mean() for name, scores in rules.scores.items()}
    assert means == pytest.approx({"rules": 2.8, "network": 4, "chance": 1}, abs=0.5)

    monkeypatch.setattr(exporting, "as_graph", lambda *_: "advice: [3]\n")
    with pytest.warns(UserWarning, match="does not keep"):
        rules = tidqn.export(run, tmp_path / "wrong.yaml")
    assert rules.scores["rules"].mean() < 0.1
    assert "in the episodes that chose it, but not in these" in rules.verdict


@pytest.mark.parametrize(("variant", "leaves"), [("baseline", 1), ("taught", 3)])
def test_a_tree_must_also_keep_the_gain_over_the_advice(tiny, variant, leaves):
    """Chance is so ruinous that any sane action has 95% of the gain over it."""
    config = tiny("RulesDial-v0", GRAPH, env_options={"ruin": 200}, variant=variant)
    search = Search(Knowing(Pipeline(config, FEW, training=False)), Terms(config))
    assert len(search.run(None)[0].leaves) == leaves


def test_a_checkpoint_that_still_plays_its_advice_says_so(tiny, tmp_path):
    def advice(observation):
        return int(right(observation[0]))

    run = tidqn.train(tiny("RulesDial-v0", advice=advice, steps=8), tmp_path / "run", progress=False)
    rules = tidqn.export(run, tmp_path / "rules.yaml", advice=advice)
    assert "still plays its advice" in rules.verdict
    assert (rules.scores["rules"] == rules.scores["advice"]).all()
    with pytest.warns(UserWarning, match="still plays its advice"):
        assert '"follows_advice": true' in tidqn.export(run, tmp_path / "a.keras", advice=advice).read_text()


def test_a_gain_over_the_advice_counts_only_beyond_its_noise():
    network, chance = np.array([100.0, 110, 90, 100]), np.zeros(2)
    assert Yardstick(network, chance, network - 6).tolerance == pytest.approx(2)
    assert Yardstick(network, chance, network - [30, -24, 30, -24]).tolerance == pytest.approx(5)


def test_refusals_name_the_cause_and_leave_no_file(run, tmp_path, monkeypatch):
    (tmp_path / "mine.yaml").write_text("mine")
    for name, leaves, cause in [
        ("mine.yaml", None, "never overwritten"),
        ("a.yaml", 0, "from 1 to 64, not 0"),
        ("a.yaml", 2.5, "whole number"),
        ("a.keras", 4, "--leaves is for rules"),
        ("a.txt", None, "for rules in .yaml"),
    ]:
        with pytest.raises(tidqn.UserError, match=cause):
            tidqn.export(run, tmp_path / name, leaves=leaves)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(exporting, "config_of_advice", interrupt)
    with pytest.raises(KeyboardInterrupt):
        tidqn.export(run, tmp_path / "a.yaml")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"mine.yaml": "mine"}


def test_observations_that_a_file_cannot_read_are_refused_by_name(tmp_path, tiny):
    with pytest.raises(tidqn.UserError, match=r"No rule can read the observations of .*Screen.*pictures"):
        exporting.readable_terms(tidqn.configure(env=Screen), {})
    config = tiny("RulesDial-v0", wrappers=["gymnasium.wrappers.NormalizeObservation"], steps=8)
    with pytest.raises(tidqn.UserError, match="NormalizeObservation"):
        tidqn.export(tidqn.train(config, tmp_path / "run", progress=False), tmp_path / "a.yaml")
