from dataclasses import replace

import numpy as np
import pytest

import tidqn
from tidqn.dqn.network import build_q_model
from tidqn.plugins.seaquest.columns import INPUTS
from tidqn.plugins.seaquest.plugin import Seaquest
from tidqn.teaching.pipeline import Pipeline

WATER, GREY, BLUE = (0, 28, 136), (170, 170, 170), (66, 72, 200)
FACING = INPUTS.index("facing")
SHAPES = {"observation": ((1, len(INPUTS)), "float32")}


@pytest.fixture
def pipeline():
    return Pipeline(tidqn.configure(mirror=True, hidden=[8]), 1, training=True)


@pytest.fixture
def both_sides(bench, afloat):
    """The inputs of a painted chase, and of the same frames turned from left to right."""
    game = afloat(1)
    for _ in range(5):
        game.step(5)
    empty = game.ale.getScreenRGB()
    empty[57:153, 8:76] = empty[57:153, 92:] = WATER
    sides = []
    for direction in (1, -1):
        plugin = Seaquest()
        for step in range(5):
            frame, enemy, diver = empty.copy(), 124 - 2 * step, 30 + step
            frame[68:78, enemy : enemy + 8] = GREY
            frame[90:100, diver : diver + 8] = BLUE
            frame[57:153, 8:152] = frame[57:153, 8:152][:, ::direction]
            plugin.extract_facts(bench.show(frame[None], first=step == 0))
        sides.append(plugin.extract_objects()[0])
    return sides


def test_the_mirror_of_the_inputs_is_what_a_mirrored_screen_gives(pipeline, both_sides):
    mirror, (right, left) = pipeline.design.mirror, both_sides
    image = left[list(mirror.columns)] * mirror.signs
    assert (right[FACING], image[FACING]) == (1, -1)
    assert np.count_nonzero(right != left) > 10
    assert np.delete(image, FACING) == pytest.approx(np.delete(right, FACING), abs=1e-6)


def test_the_network_swaps_left_and_right_with_the_screen(pipeline, both_sides):
    model, random = build_q_model(pipeline, SHAPES), np.random.default_rng(0)
    for weight in model.trainable_variables:
        weight.assign(random.normal(0, 0.3, weight.shape))
    kernel = model.get_layer("head0.hidden").kernel
    kernel.assign(kernel.numpy() * (np.arange(len(INPUTS)) != FACING)[:, None])
    names = pipeline.config.env.action_names
    right, left = (
        dict(zip(names, q, strict=True))
        for q in model({"observation": np.array(both_sides)[:, None]}).numpy()
    )
    for one, other in (("LEFT", "RIGHT"), ("UPRIGHTFIRE", "UPLEFTFIRE"), ("DOWN", "DOWN")):
        assert right[one] == pytest.approx(left[other], abs=1e-5)
    assert right["LEFT"] != pytest.approx(left["LEFT"], abs=1e-3)


@pytest.mark.parametrize(
    "fault", [{"columns": (0, 0)}, {"actions": (0,)}, {"signs": (2,) * 108}, {"when": 0}]
)
def test_a_faulty_mirror_is_refused(pipeline, fault):
    pipeline.design.mirror = replace(pipeline.design.mirror, **fault)
    with pytest.raises(tidqn.UserError, match=f"`{next(iter(fault))}` of a plugin's Mirror"):
        build_q_model(pipeline, SHAPES)
