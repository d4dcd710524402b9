import numpy as np
import pytest

import tidqn
from tidqn import UserError

GRAPH = """
conditions: {far: obs > 1}
tasks:
  leave: {needs: [not far], done: far}
  arrive: {needs: [far, leave]}
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    config = tidqn.configure(env="Corridor-v0", steps=300, warmup=100, hidden=(32, 16))
    return tidqn.train(config, tmp_path_factory.mktemp("runs") / "source", progress=False)


def walk(run):
    player = tidqn.load_player(run)
    return np.array([(player.act(cell), player.q_values)[1] for cell in range(4)])


@pytest.mark.parametrize("join", ["concatenate", "hidden", "subnetwork", "direct", "adjacency"])
def test_q_values_equal_the_sources_before_training(source, tiny, tmp_path, capsys, join):
    settings = {"hidden": (32, 16), "steps": 10, "seed": 5, "completion": {"join": join}}
    config = tiny(graph=GRAPH, plugins="options,completion", init_from=source, **settings)
    run = tidqn.train(config, tmp_path / "run")
    np.testing.assert_allclose(walk(run), walk(source), atol=1e-5)
    said = capsys.readouterr().out
    assert "Carried over: dense1" in said
    assert "Copied from head0: head1.hidden" in said
    assert ".from.completion" in said.partition("Zero:")[2]
    assert config.settings.epsilon_start == 0.1


@pytest.mark.parametrize(
    ("settings", "reason"),
    [({}, r"it has hidden=\(32, 16\)"), ({"env": "CartPole-v1"}, "other actions or observations")],
)
def test_a_source_that_does_not_fit_is_refused(source, tiny, tmp_path, settings, reason):
    with pytest.raises(UserError, match=reason):
        tidqn.train(tiny(init_from=source, **settings), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_no_layer_of_the_source_is_dropped(tiny, tmp_path):
    source = tidqn.train(
        tiny(graph=GRAPH, plugins="completion", steps=4), tmp_path / "source", progress=False
    )
    with pytest.raises(UserError, match=r"no place for its layer head0\.output\.from\.completion"):
        tidqn.train(tiny(init_from=source), tmp_path / "run")
    assert not (tmp_path / "run").exists()
