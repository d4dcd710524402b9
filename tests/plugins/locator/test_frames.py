import cv2
import numpy as np
import pytest

from tidqn.plugins.locator.frames import WATER_ROWS, crop_water


def test_every_colour_gets_the_grey_that_the_shipped_weights_were_trained_on():
    colours = np.arange(2**24, dtype="<u4").view(np.uint8).reshape(-1, 4)[:, :3]
    water = np.resize(colours, (2**24 // (112 * 160) + 1, 112, 160, 3))
    screens = np.zeros((len(water), 210, 160, 3), np.uint8)
    screens[:, WATER_ROWS] = water
    greys = cv2.cvtColor(water.reshape(-1, 160, 3), cv2.COLOR_RGB2GRAY).reshape(-1, 112, 160)
    assert np.array_equal(crop_water(screens), greys)
    assert np.array_equal(crop_water(screens[:9:2, :, ::-1]), greys[:9:2, :, ::-1])


def test_a_picture_of_another_size_is_refused_and_not_read_past_its_end():
    with pytest.raises(ValueError, match="reshape"):
        crop_water(np.zeros((2, 84, 84, 3), np.uint8))
