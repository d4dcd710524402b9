import io
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from tidqn.envs.frames import NoFrameError, as_frame, render_frame

RGB = np.random.default_rng(0).integers(256, size=(8, 10, 3), dtype=np.uint8)
GREY = RGB[..., 0]
FORMS = {
    "bytes": RGB,
    "wide integers": RGB.astype(int),
    "floats to 1": RGB.astype(np.float32) / 255,
    "floats to 255": RGB.astype(float),
    "channels first": RGB.transpose(2, 0, 1),
    "opaque": np.dstack([RGB, np.full_like(GREY, 255)]),
    "padded": np.dstack([RGB, 0 * GREY]),
    "a list of frames": [0 * RGB[:4], RGB],
    "an array of frames": np.stack([0 * RGB, RGB]),
    "a list of rows": list(RGB),
    "nested lists": RGB.tolist(),
    "Pillow": Image.fromarray(RGB),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_an_image_gives_the_same_frame(form):
    np.testing.assert_array_equal(as_frame(FORMS[form]), RGB, strict=True)


@pytest.mark.parametrize("grey", [GREY, GREY[..., None], GREY[None], GREY / 255, [0 * GREY, GREY]])
def test_grey_fills_each_channel(grey):
    np.testing.assert_array_equal(as_frame(grey), np.dstack([GREY] * 3), strict=True)


def test_truth_is_white_and_so_is_what_lies_behind_a_transparent_pixel():
    assert as_frame(np.array([[True, False]])).tolist() == [[[255] * 3, [0] * 3]]
    pixels = np.array([[[0, 0, 0, 0], [255, 0, 0, 51]]], np.uint8)
    assert as_frame(pixels).tolist() == [[[255, 255, 255], [255, 204, 204]]]


@pytest.mark.parametrize(
    ("rendering", "cause"),
    [
        (None, "gave None"),
        ("+--+", "gave text"),
        (["+--+", "|  |"], "gave text"),
        (io.StringIO("+--+"), "gave text"),
        ([], "an empty list"),
        ({"rgb": RGB}, "of type dict"),
        ((RGB, {}), "of type tuple"),
        (np.zeros(4), r"shape \(4,\)"),
        (np.zeros((8, 9, 7)), r"shape \(8, 9, 7\)"),
        (RGB[:0], r"shape \(0, 10, 3\)"),
        (RGB * np.nan, "not finite"),
        (np.array([[-1.0, 1.0]]), "values from -1 to 1"),
        (np.array([[0, 256]]), "values from 0 to 256"),
    ],
)
def test_anything_else_is_refused_by_its_cause(rendering, cause):
    with pytest.raises(NoFrameError, match=cause):
        render_frame(SimpleNamespace(render=lambda: rendering))
