import numpy as np
import pytest

from tidqn.backend import keras
from tidqn.models import locator, locator_losses
from tidqn.models.locator_layout import COLUMNS, KERNELS, ROWS


@pytest.mark.parametrize("classifier", KERNELS)
def test_a_network_has_the_weights_that_its_layout_promises(classifier):
    model = locator.build(classifier)
    shapes = [tuple(variable.shape) for variable in locator.variables(model)]
    assert shapes == [shape for kernel in KERNELS[classifier] for shape in (kernel, kernel[-1:])]
    assert len(shapes) == len(model.trainable_weights)
    assert model.output["logits"].shape == (None, 5)


def test_the_pointwise_layer_is_a_convolution():
    x = np.random.default_rng(0).normal(size=(2, 3, 4, 5)).astype(np.float32)
    ours, theirs = locator.PointwiseConv2D(6, 1), keras.layers.Conv2D(6, 1)
    expected = theirs(x)
    ours.build(x.shape)
    ours.set_weights(theirs.get_weights())
    np.testing.assert_allclose(ours(x), expected, atol=1e-5)


def test_the_chances_of_the_labels_match_a_hand_calculation():
    cells = np.zeros((1, ROWS, COLUMNS), np.float32)
    cells[0, 8, 10] = 1  # Between the second lane and the third.
    lanes = np.zeros((1, 4, COLUMNS + 1), np.float32)
    lanes[0, [0, 1, 3], [2, 5, 15]] = 0.5, 0.5, 0.2
    lanes[..., -1] = 1 - lanes.sum(axis=-1)
    np.testing.assert_allclose(locator_losses._chances(cells, lanes), [[0.2, 0.75, 0, 0, 0.2]], atol=1e-6)
