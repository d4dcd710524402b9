import numpy as np
import pytest

import tidqn
from tidqn.explain.audit import audit
from tidqn.explain.recording import Witness, record
from tidqn.runs.rollout import Decision, Policy
from tidqn.teaching.pipeline import Pipeline

RIGHT, LEFT = 0, 2


class Walker(Policy):
    def __init__(self, config, move):
        super().__init__(Pipeline(config, 1, training=False))
        self.move = move

    def choose(self, percept, epsilon, draws):
        return Decision(percept, np.zeros(percept.mask.shape), np.array([self.move(percept.moment.facts)]))


def played(graph, move, **settings):
    config = tidqn.configure(env="Rain-v0", graph=graph, **settings)
    return record(Walker(config, move), Witness(config, list(config.plugins)), 2, 300, 0, filming=False)


def test_objects_that_are_never_seen_or_often_lost(rain):
    rain["objects"]["coin"]["colours"] = [0, 0, 199]
    rain["objects"]["player"]["columns"] = [20, 70]
    lost, unseen = played(rain, lambda facts: LEFT).ask(np.zeros((302, 1), bool))
    assert (unseen.task, unseen.text) == ("live", "The object 'coin' was found in none of 302 frames.")
    assert (lost.kind, lost.moment) == ("lost_object", 6)
    assert 0 < lost.line < unseen.line


@pytest.mark.parametrize(("move", "kind"), [(LEFT, "moving_away"), (RIGHT, "stall")])
def test_a_stall_beside_what_is_sought_gets_rules_that_steer(rain, tmp_path, move, kind):
    (tmp_path / "rain.yaml").write_text(
        f"actions: [right, stay, left]\nobjects: {rain['objects']}\ntasks:\n  live:\n    seek: [coin]"
    )
    recording = played(tmp_path / "rain.yaml", lambda facts: move)
    assert recording.ask(np.zeros((302, 1), bool)) == []
    (found,) = recording.ask(np.ones((302, 1), bool))
    assert (found.kind, found.task, found.line) == (kind, "live", 5)
    with (tmp_path / "rain.yaml").open("a") as file:
        file.write(f"\n    {found.remedy.split('`')[1]}")
    steered = played(tmp_path / "rain.yaml", lambda facts: LEFT, plugins=["masking"])
    assert not steered.mask[:, LEFT].any() and steered.mask[:, RIGHT].all()


def test_seek_is_a_potential_and_so_is_never_farming(rain):
    recording = played(rain, lambda facts: RIGHT, plugins=["shaping"], objects={"seek": 100}, gamma=1)
    assert recording.trace.shaping["seek"].sum() > 5
    assert "farming" not in audit(recording.trace).checked
