import numpy as np
import pytest
from hypothesis import given, strategies as st

from tidqn import UserError
from tidqn.graph.expressions import Scope, parse_expression


def value(text, observation=None, info=None, **facts):
    facts = {name: np.array([number]) for name, number in facts.items()}
    scope = Scope(facts, observation, info or {}, np.array([False]))
    return parse_expression(text, "here").numbers(scope)[0]


def series(text, values, firsts=(0,)):
    expression, memory = parse_expression(text, "here"), {}
    scopes = (
        Scope({"x": np.array([x])}, None, {}, np.array([t in firsts]), memory) for t, x in enumerate(values)
    )
    return [float(expression.numbers(scope)[0]) for scope in scopes]


def combine(parts):
    forms = ["({} + {})", "({} - {})", "({} * {})", "({} < {})", "({} >= {})", "({} == {})", "min({}, {})"]
    forms += ["(not {} or {} > 0)", "abs({} - {})", "({} if a else {})", "({} in (1, {}))", "(0 < {} <= {})"]
    return st.builds(str.format, st.sampled_from(forms), parts, parts)


@given(
    st.recursive(st.sampled_from(["a", "b", "2", "0.5"]), combine, max_leaves=8),
    st.integers(-3, 3),
    st.booleans(),
)
def test_agrees_with_python(text, a, b):
    assert value(text, a=a, b=b) == eval(text, {"a": a, "b": b})


def test_bytes_do_not_wrap_and_truths_add_up():
    assert value("obs[0] - obs[1]", np.array([[1, 3]], np.uint8)) == -2
    assert value("a + a", a=True) == 2


def test_reads_parts_patches_and_info():
    screen = np.zeros((1, 4, 5), np.uint8)
    screen[0, 2, 3] = 9
    observation = {"screen": screen, "pair": (np.array([7]), np.array([8]))}
    assert value("max(obs['screen'][1:3, :]) + obs.pair[1]", observation) == 17
    assert value("sum(obs.screen == a)", observation, a=9) == 1
    assert value("10 * row(obs.screen) + column(obs.screen)", observation) == 23
    assert value("info['x'] + info.get('y', 5)", info={"x": np.array([1])}) == 6


def test_memory_starts_afresh_with_each_episode():
    values = [1, 2, 2, 0, 5, 6]
    assert series("prev(x)", values, (0, 4)) == [1, 1, 2, 2, 5, 5]
    assert series("rose(x)", values, (0, 4)) == [0, 1, 0, 0, 0, 1]
    assert series("fell(x)", values, (0, 4)) == [0, 0, 0, 1, 0, 0]
    assert series("count(x > 1)", values, (0, 4)) == [0, 1, 2, 2, 1, 2]
    assert series("count(x > 1, x == 0)", values) == [0, 1, 2, 0, 1, 2]
    assert series("since(x == 2)", values, (0, 5)) == [0, 0, 0, 1, 2, 0]


def test_memory_sees_steps_that_logic_would_skip():
    assert series("x == 3 and count(x > 0) == 3", [1, 2, 3]) == [0, 0, 1]


def test_keywords_take_any_letter_case():
    assert value("NOT a AND TRUE", a=0) == 1


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os')",
        "obs.__class__",
        "(lambda: 1)()",
        "[x for x in obs]",
        "a.b.real",
        "a.__class__",
        "'a' * 3",
        "obs[a]",
        "(a := 1)",
    ],
)
def test_anything_but_arithmetic_is_refused(text):
    with pytest.raises(UserError, match="here"):
        parse_expression(text, "here")


@pytest.mark.parametrize("text", ["-" * 1500 + "1", "(" * 900 + "1" + ")" * 900, "1+" * 5000 + "1"])
def test_size_is_limited(text):
    with pytest.raises(UserError, match=r"limit|not an expression"):
        parse_expression(text, "here")


def test_a_value_of_many_numbers_is_refused():
    with pytest.raises(UserError, match="must be one number"):
        value("obs", np.zeros((1, 3)))
    with pytest.raises(UserError, match=r"index 7 does not fit an array of shape \(3,\)"):
        value("obs[7]", np.zeros((1, 3)))
