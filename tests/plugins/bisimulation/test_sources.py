import gymnasium
import numpy as np
import pytest

from tidqn import UserError
from tidqn.plugins.bisimulation import load_mdp, optimal_q
from tidqn.plugins.bisimulation.sources import domain_of

MACHINE = """\
# A machine that wears out.
discount: 0.8
values: reward
states: new worn broken
actions: run mend
observations: quiet loud
start: 1 0 0

T: run
0.7 0.3 0
0 0.5 0.5
0 0 1
T: mend : * : new 1.0
O: * uniform
O: run : broken
0.25 0.75
R: * : * : * : * -1
R: run : new : * : * 2
R: run : worn : worn : * 4
R: run : * : broken : loud -5
"""
TRANSITIONS = [[[0.7, 0.3, 0], [1, 0, 0]], [[0, 0.5, 0.5], [1, 0, 0]], [[0, 0, 1], [1, 0, 0]]]
REWARDS = [[2, -1], [0, -1], [-4, -1]]


@pytest.fixture
def read(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "model.POMDP").write_bytes(text.encode(encoding))
        return load_mdp(tmp_path / "model.POMDP")

    return load


@pytest.mark.parametrize(
    "text",
    [
        MACHINE,
        "\ufeff" + MACHINE.replace("\n", "\r\n"),
        MACHINE.replace("\n", "\r"),
        MACHINE.upper(),
        MACHINE.replace("T: run", "t :Run").replace(" : ", ":").replace("0.3 0\n", "3e-1\t+0 # wear\n\n"),
        MACHINE.partition("\n")[2].replace("\n", " "),
        MACHINE.replace("worn", "r").replace("mend", "T"),
        MACHINE.replace("T: mend : * : new 1.0", "T: 1 : * reset"),
        MACHINE.replace("start: 1 0 0", "start exclude: worn 2").replace(" : new 1.0", " reset"),
        MACHINE.replace("T: mend", "T: mend identity\nT: mend : * : * 0\nT: mend"),
        MACHINE.replace("R: run : worn : worn : * 4", "R: run : worn\n0 0\n4 4\n-1 9"),
        MACHINE.replace("R: run : * : broken : loud -5", "R: run : * : broken\n-1 -5"),
    ],
)
def test_the_same_model_however_it_is_written(read, text):
    mdp = read(text)
    np.testing.assert_allclose(mdp.dense(), TRANSITIONS)
    np.testing.assert_allclose(mdp.rewards, REWARDS)
    assert mdp.gamma == 0.8


@pytest.mark.parametrize(
    "rewards", ["R: 0 : 0 : 1 6\nR: 0 : 1 : * 1", "R: 0\n0 6\n1 1", "R: * : 0\n0 6\nR: 0 : 1 : * : * 1"]
)
def test_an_mdp_file_with_costs(read, rewards):
    mdp = read(f"discount: 0.5\nvalues: cost\nstates: 2\nactions: 1\nT: 0 uniform\n{rewards}")
    np.testing.assert_array_equal(mdp.rewards, [[-3], [-1]])


@pytest.mark.parametrize("row", ["0.33 0.33 0.33", "0.333 0.333 0.333", "0.333334 0.333334 0.333334"])
def test_rounded_rows_are_scaled_to_one(read, row):
    np.testing.assert_allclose(read(MACHINE.replace("0.7 0.3 0", row)).dense()[0, 0], 1 / 3)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0 0.5 0.5", "0 0.5 0.4", "line 11: the probabilities of state worn, action run sum to 0.9"),
        ("0 0.5 0.5", "0 0.80 0.19", "line 11.*sum to 0.99"),
        ("0 0.5 0.5", "0 nan 0.5", "line 11: expected a finite number"),
        ("0 0.5 0.5", "0 0,5 0,5", "line 11.*with a point"),
        ("0 0.5 0.5", "0 1.5 -0.5", "line 11: the probability 1.5"),
        ("0 0.5 0.5", "0 1", "line 9: this statement needs 9 number.*the 3 states declared.*has 8"),
        ("T: mend : *", "T: mend : new", "probabilities of state worn, action mend"),
        ("run : new", "run : neww", "line 18: 'neww' is not one of the states. Did you mean 'new'"),
        ("run : new", "run : 3", "line 18.*There are 3"),
        ("values:", "valeus:", "line 3: 'valeus:' is not a statement.*Did you mean 'values:'"),
        ("T: mend", "OO: run uniform\nT: mend", "'OO:' is not a statement of Cassandra's format. Only these"),
        ("values:", "horizon: 5\nvalues:", "line 3: 'horizon:' is not .* start: T: O: R:$"),
        ("values: reward", "values: profit", "line 3.*reward or cost"),
        ("actions: run mend\n", "", "no 'actions:' line"),
        ("new worn broken", "new worn new", "line 4: 'new' is repeated"),
        ("new worn broken", "999999999999", "limit is 10,000"),
        ("# A machine", "A machine", "line 1.*A comment starts with #"),
        ("start:", "discount: 0.5\nstart:", "line 7.*already given on line 2"),
        (" : loud -5", " :", "line 20: expected 'R:"),
    ],
)
def test_a_mistake_names_its_line(read, old, new, message):
    with pytest.raises(UserError, match=message):
        read(MACHINE.replace(old, new))


def test_other_encodings(read):
    np.testing.assert_allclose(read("# Café\n" + MACHINE, "cp1252").rewards, REWARDS)
    with pytest.raises(UserError, match="Save it as UTF-8"):
        read(MACHINE, "utf-16")


def test_npz_files(tmp_path):
    path = tmp_path / "model.npz"
    np.savez(path, P=np.float32(TRANSITIONS), R=REWARDS, gamma=0.8)
    np.testing.assert_allclose(load_mdp(path).dense(), TRANSITIONS, atol=1e-7)
    assert load_mdp(str(path)).gamma == 0.8
    np.savez(path, next_states=[[1], [1]], rewards=[[1], [0]], state_names=["a", "b"])
    assert load_mdp(path).state_names == ("a", "b")
    np.savez(path, TRANSITIONS, REWARDS)
    with pytest.raises(UserError, match="holds arr_0, arr_1"):
        load_mdp(path)
    np.savez(path, transitions=np.array([None]), rewards=REWARDS)
    with pytest.raises(UserError, match="plain arrays"):
        load_mdp(path)
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(UserError, match="plain arrays"):
        load_mdp(path)


def test_npz_names_may_be_bytes_or_a_column_and_other_arrays_are_ignored(tmp_path):
    names = {"state_names": [b"a", b"b", b"c"], "action_names": [["x"], ["y"]]}
    np.savez(tmp_path / "m.npz", P=TRANSITIONS, R=REWARDS, start=[1, 0, 0], states=3, actions=2, **names)
    mdp = load_mdp(tmp_path / "m.npz")
    assert (mdp.state_names, mdp.action_names) == (("a", "b", "c"), ("x", "y"))


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"gama": 0.5}, "Did you mean 'gamma'"),
        ({"T": TRANSITIONS}, "'P' and 'T' both name the transitions"),
        ({"discount": [0.5, 0.6]}, "'discount' must be one number"),
        ({"state_names": "abc"}, "1 state names for 3 states"),
    ],
)
def test_an_ambiguous_npz_is_refused(tmp_path, more, message):
    np.savez(tmp_path / "m.npz", P=TRANSITIONS, R=REWARDS, **more)
    with pytest.raises(UserError, match=message):
        load_mdp(tmp_path / "m.npz")


def test_a_lone_array_is_refused(tmp_path):
    np.save(tmp_path / "m.npy", TRANSITIONS)
    with pytest.raises(UserError, match="holds one array"):
        load_mdp(tmp_path / "m.npy")


def test_an_undiscounted_file_names_its_line_unless_a_gamma_is_given(read):
    mdp = read(MACHINE.replace("discount: 0.8", "discount: 1"))
    with pytest.raises(UserError, match="discount on line 2 is 1"):
        optimal_q(mdp)
    np.testing.assert_array_equal(optimal_q(mdp, 0), mdp.rewards)


@pytest.mark.parametrize(("name", "states", "acted_in"), [("Taxi-v4", 500, 400), ("CliffWalking-v1", 48, 37)])
def test_a_toy_text_value_is_the_return_of_play(name, states, acted_in):
    env = gymnasium.make(name)
    q = optimal_q(load_mdp(env), 0.9)
    state = first = env.reset(seed=1)[0]
    rewards, ended = [], False
    while not ended:
        state, reward, ended, _, _ = env.step(q[state].argmax())
        rewards.append(reward)
    assert (len(q), len(domain_of(env).acted_in())) == (states, acted_in)
    assert q[first].max() == pytest.approx(np.polyval(rewards[::-1], 0.9))


def test_a_state_entered_with_and_without_an_ending_gets_an_extra_end():
    env = gymnasium.Env()
    env.observation_space, env.action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(1)
    env.P = {0: {0: [(0.5, 0, 1, False), (0.5, 0, 1, True)]}}
    np.testing.assert_allclose(optimal_q(load_mdp(env), 0.5), [[4 / 3], [0]])
