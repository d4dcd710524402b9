from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from PIL import Image, ImageOps

from tidqn import UserError
from tidqn.plugins.locator.frames import WATER_ROWS, crop_water, read_frame, read_screenshot

SCREENS = sorted(Path(__file__).parents[2].glob("release/v1/locator/data/frames/*/*.png"))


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


@settings(max_examples=25, deadline=None)
@given(
    st.sampled_from(SCREENS),
    st.sampled_from([(1, 1), (2, 1), (4, 2), (3, 3)]),
    st.tuples(*[st.integers(0, 120)] * 4),
    st.sampled_from(["black", "white", "grey", "navy"]),
)
def test_a_border_changes_no_pixel_of_the_water(tmp_path_factory, screen, zoom, border, colour):
    path = tmp_path_factory.getbasetemp() / "bordered.bmp"
    enlarged = Image.open(screen).resize((160 * zoom[0], 210 * zoom[1]), Image.NEAREST)
    ImageOps.expand(enlarged, border, colour).save(path)
    assert np.array_equal(read_screenshot(path)[WATER_ROWS, 8:], read_frame(screen)[WATER_ROWS, 8:])


def test_a_screen_without_its_black_margins_gets_them_back(tmp_path):
    Image.open(SCREENS[5]).crop((8, 7, 160, 188)).save(tmp_path / "cut.png")
    assert np.array_equal(read_screenshot(tmp_path / "cut.png")[:188], read_frame(SCREENS[5])[:188])


@pytest.mark.parametrize("box", [(0, 41, 160, 153), (30, 0, 160, 210), (0, 0, 140, 210), (0, 220, 160, 430)])
def test_a_part_of_the_screen_is_refused(tmp_path, box):
    Image.open(SCREENS[5]).crop(box).save(tmp_path / "cut.png")
    with pytest.raises(UserError, match=r"cut\.png does not show Seaquest's whole screen"):
        read_screenshot(tmp_path / "cut.png")


@pytest.mark.parametrize(
    ("name", "size"), [("a.png", (84, 84)), ("a.png", (512, 512)), ("a.jpg", (160, 210))]
)
def test_a_degraded_screen_with_no_border_is_taken_as_it_is(tmp_path, name, size):
    for screen in SCREENS[::3]:
        Image.open(screen).convert("L").resize(size, Image.BILINEAR).save(tmp_path / name)
        assert np.array_equal(read_screenshot(tmp_path / name), read_frame(tmp_path / name))
