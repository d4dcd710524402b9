import io

import numpy as np
import pytest
from PIL import Image

from tidqn.explain.frames import Film, as_frame


def film_of(frames):
    film = Film()
    for frame in frames:
        film.add(frame)
    return film


def unpack(film):
    rows = np.concatenate([Image.open(io.BytesIO(sheet)).convert("RGB") for sheet in film.sheets])
    return rows.reshape(-1, film.size[1], film.size[0], 3)


def test_frames_that_fit_are_kept_exactly():
    frames = np.random.default_rng(0).integers(256, size=(20, 21, 16, 3), dtype=np.uint8)
    film = film_of(frames)
    film.fit(10**6)
    assert not film.reduced
    np.testing.assert_array_equal(unpack(film), frames)


def test_noise_shrinks_to_its_budget_and_keeps_every_frame_in_place():
    brightness = np.arange(40) % 2 * 120
    noise = np.random.default_rng(0).integers(120, size=(40, 96, 96, 3))
    film = film_of((noise + brightness[:, None, None, None]).astype(np.uint8))
    film.fit(40 * 500)
    assert film.reduced
    assert sum(map(len, film.sheets)) <= 40 * 500
    np.testing.assert_allclose(unpack(film).mean(axis=(1, 2, 3)), brightness + 60, atol=8)


@pytest.mark.parametrize(
    "picture", [np.ones((40, 50)), np.ones((3, 40, 50)), np.full((40, 50, 4), 255, np.uint8)]
)
def test_any_picture_becomes_rgb_bytes(picture):
    np.testing.assert_array_equal(as_frame(picture), np.full((40, 50, 3), 255, np.uint8))


@pytest.mark.parametrize("rendering", [None, "text", np.zeros(4)])
def test_other_renderings_are_no_frame(rendering):
    assert as_frame(rendering) is None
