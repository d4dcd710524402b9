import numpy as np
import pytest

from tidqn.backend import compile_function, keras, value_and_gradients
from tidqn.models.fovea import Retina


def dots(places, stack=2, colours=1):
    """A bright square of 4 x 4 around each row and column, on a striped background."""
    frames = np.zeros((len(places), stack, 84, 84, colours), np.uint8)
    frames[:, :, ::7] = 40
    for frame, (row, column) in zip(frames, places, strict=True):
        frame[:, row - 2 : row + 2, column - 2 : column + 2] = 200
    return frames


def looking_at(row, column, shape):
    retina = Retina()
    retina.build(shape)
    retina.habit.assign(np.eye(400)[(row // 4 - 1) * 20 + column // 4 - 1])
    return retina


@pytest.mark.parametrize(
    ("row", "column", "stack", "colours"), [(4, 80, 4, 1), (40, 12, 2, 3), (80, 4, 1, 1)]
)
def test_its_windows_are_the_picture_around_the_gaze(row, column, stack, colours):
    random = np.random.default_rng(row)
    frames = random.integers(0, 120, (3, stack, 84, 84, colours), np.uint8)
    retina, background = looking_at(row, column, frames.shape), random.uniform(0, 120, frames.shape[2:])
    retina.background.assign(background)
    seen = np.clip((frames - background) / 32, -1.5, 1.5).transpose(0, 1, 4, 2, 3)
    padded = np.pad(seen, [(0, 0)] * 3 + [(84, 84)] * 2)[..., row:, column:]
    sharp, wide = padded[..., 76:92, 70:98], padded[:, sorted({0, stack - 1}), :, 54:114, 36:132]
    wide = wide.reshape(3, -1, 20, 3, 24, 4).sum(axis=(3, 5)) / 12**0.5
    whole = seen.mean(axis=1).reshape(3, -1, 21, 4, 21, 4).sum(axis=(3, 5)) / 4
    right = np.hstack([part.reshape(3, -1) for part in (sharp, wide, whole)])
    np.testing.assert_allclose(retina(frames)[:, :-42], right, atol=1e-4)


def test_the_gaze_starts_at_the_centre_and_learns_to_follow_the_player():
    keras.utils.set_random_seed(0)
    random, retina, adam = np.random.default_rng(0), Retina(), keras.optimizers.Adam(0.02)
    unseen = random.integers(4, 80, (50, 2))
    retina(dots(unseen), training=True)
    assert np.abs(retina.gaze(dots(unseen)) - 42).max() == 2
    adam.build(retina.trainable_variables)

    @compile_function
    def learn(frames, places):
        loss, _, slopes = value_and_gradients(
            lambda: (retina.gaze_loss(frames, places), None), retina.trainable_variables
        )
        adam.apply(slopes)
        return loss

    for places in random.integers(4, 80, (300, 16, 2)):
        learn(dots(places), (places[:, ::-1] / 84).astype(np.float32))
    assert np.mean(np.abs(retina.gaze(dots(unseen)) - unseen).max(axis=1) < 1.5) > 0.9
    assert retina.gaze_loss(dots(unseen[:4]), np.full((4, 2), -1, np.float32)) == 0


def test_the_background_is_the_mean_of_training_and_play_leaves_it():
    retina = Retina()
    for level, training in ((10, True), (200, False), (30, True)):
        retina(np.full((2, 1, 84, 84, 1), level, np.uint8), training=training)
    np.testing.assert_allclose(retina.background.numpy(), 20)
