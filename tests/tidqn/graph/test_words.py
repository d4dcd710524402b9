import numpy as np
import pytest
from hypothesis import given, strategies as st

from tidqn import UserError
from tidqn.graph.expressions import Scope, parse_expression
from tidqn.graph.linking import load_graph
from tidqn.graph.tracker import GraphTracker

COLOURS = ["red", "green", "blue"]


def values(expression, *texts, info=None, **facts):
    facts = {name: np.array(numbers) for name, numbers in facts.items()}
    observation = {"mission": np.array(texts), "image": np.zeros((len(texts), 2))}
    scope = Scope(facts, observation, info or {}, np.ones(len(texts), bool))
    return parse_expression(expression, "here").numbers(scope).tolist()


@given(
    st.lists(st.sampled_from([*COLOURS, "bored", "reds", "red_", "2blue", "évergreen", "door"]), max_size=7),
    st.permutations(COLOURS),
    st.integers(1, 4),
    st.sampled_from([" ", ", ", "\n", "-", ". '"]),
    st.sampled_from([str.lower, str.upper, str.title]),
    st.sampled_from([str.lower, str.upper, str.title]),
)
def test_it_is_the_place_of_the_nth_whole_word(said, listed, n, gap, text_case, list_case):
    places = [listed.index(word) for word in said if word in listed] + [-1] * n
    arguments, text = f"obs['mission'], {[*map(list_case, listed)]}", gap.join(map(text_case, said))
    assert values(f"word({arguments}, {n})", text, "") == [places[n - 1], -1]
    assert values(f"word({arguments})", text) == places[:1]


@pytest.mark.parametrize(
    ("words", "text", "place"),
    [
        (["pick", "pick up"], "Pick  up a key", 1),
        (["pick", "pick up"], "pick upper keys", 0),
        (["a.c", "c++"], "abc, in C++", 1),
        (["straße", "près"], "STRASSE", 0),
        (["straße", "près"], "pre\N{COMBINING GRAVE ACCENT}s", 1),
    ],
)
def test_phrases_signs_and_accents(words, text, place):
    assert values(f"word(obs.mission, {words})", text) == [place]


def test_each_environment_has_its_own_n():
    n = [2, 1, 0, 1.5, np.nan]
    assert values(f"word(obs.mission, {COLOURS}, n)", *["blue, then red"] * 5, n=n) == [0, 2, -1, -1, -1]


def test_it_reads_info_which_a_reset_may_leave_empty():
    expression = f"word(info['order'], {COLOURS})"
    assert values(expression, "", info={"order": np.array(["green"])}) == [1]
    assert values(expression, "", "") == [-1, -1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("obs.mission", "must have the form"),
        ("obs.mission, 'red', 'green'", "must have the form"),
        ("obs.mission, []", "must have the form"),
        ("obs.mission, ['red'], 1, 2", "must have the form"),
        ("obs.mission, [red]", "'red' must be a word in quotes"),
        ("obs.mission, ['red', ' ']", "must be a word in quotes"),
        ("obs.mission, ['red', 'Red']", "is listed twice"),
        ("obs.mission, ['red'], 0", "counts words from 1"),
        ("obs.mission, ['red'], -1", "counts words from 1"),
        ("obs.mission, ['red'], 1.5", "counts words from 1"),
        ("obs.mission, ['red'], obs.image", "one text and one number"),
        ("mission, ['red']", "'mission' is not text"),
        ("obs.image, ['red']", "holds numbers, not text"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(UserError, match=f"^here: .*{message}"):
        values(f"word({arguments})", "red")


def test_a_fact_may_still_be_called_word(step_of):
    graph = load_graph("facts:\n  word: 3\n  both: word + word(obs, ['a', 'b'])\ntasks: {t: {}}", "g.yaml")
    state = GraphTracker(graph, 1).update(step_of("b", first=True), np.zeros(1, int), {})
    assert state.values["both"].tolist() == [4]
