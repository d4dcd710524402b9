import itertools

import numpy as np
from hypothesis import given, settings, strategies as st

from tidqn.models.bayesian import BayesianNetwork


def fit(values, labels, weights=None):
    weights = np.ones(len(labels)) if weights is None else weights
    return BayesianNetwork(np.array(values, float), np.array(labels, int), weights, 3)


def test_a_link_lets_it_learn_what_no_variable_shows_alone():
    bits = np.array(list(itertools.product([0, 1], repeat=3)) * 20)
    network = fit(bits, bits[:, 0] ^ bits[:, 2])
    assert network.parents == {2: 0}
    assert network.posterior(bits).argmax(axis=1).tolist() == (bits[:, 0] ^ bits[:, 2]).tolist()


def test_the_posterior_is_bayess_rule_over_weighted_counts():
    network = fit([[0], [1], [0], [1]], [0, 0, 1, 1], np.array([300, 100, 100, 500]))
    np.testing.assert_allclose(
        network.posterior(np.array([[0], [1]])), [[3 / 4, 1 / 4, 0], [1 / 6, 5 / 6, 0]], atol=1e-4
    )


def test_a_number_is_cut_where_the_class_changes():
    values = 1e9 + np.arange(100.0)
    network = fit(values[:, None], np.digitize(values - 1e9, [25, 90]))
    assert (network.cuts[0] - 1e9).tolist() == [24.5, 89.5]


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 9), st.booleans()), min_size=1, max_size=40))
def test_any_state_gets_a_distribution_over_the_classes_that_were_seen(rows):
    labels, *columns = np.array(rows).T
    found = fit(np.column_stack(columns), labels).posterior(np.array([[-5, 0], [4, 1], [99, 7]]))
    np.testing.assert_allclose(found[:, np.unique(labels)].sum(axis=1), 1)
