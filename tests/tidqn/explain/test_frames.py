import io

import numpy as np
from PIL import Image

from tidqn.explain.frames import Film


def film_of(frames):
    film = Film()
    for frame in frames:
        film.add(frame)
    return film


def unpack(film):
    images = (np.array(Image.open(io.BytesIO(sheet.webp)).convert("RGB")) for sheet in film.sheets)
    return np.concatenate(
        [np.split(image, sheet.count) for image, sheet in zip(images, film.sheets, strict=True)]
    )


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
    assert sum(len(sheet.webp) for sheet in film.sheets) <= 40 * 500
    np.testing.assert_allclose(unpack(film).mean(axis=(1, 2, 3)), brightness + 60, atol=8)
