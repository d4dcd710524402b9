"""The work of `tidqn objects`: random play, and a picture and a text of what it shows."""

import contextlib
import functools
import operator
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from tidqn.errors import UserError
from tidqn.plugins.objects import pictures
from tidqn.plugins.objects.deaths import LONGEST_WAIT
from tidqn.plugins.objects.plugin import image_of
from tidqn.plugins.objects.scene import DEATH, PLAYER, read_scene, sections
from tidqn.plugins.objects.survey import Footage, draft, survey
from tidqn.runs.rollout import RandomPolicy, play_batch
from tidqn.teaching.config import Config
from tidqn.teaching.pipeline import Pipeline

MOST_BYTES = 2 * 10**9
"""Of the frames that are looked at."""
HOLD_CHANCE = 0.7
OFTEN_LOST = 0.15


def survey_environment(config: Config, steps: int) -> tuple[Any, str]:
    footage, _ = _play(Pipeline(config, 1, training=False, observes=False), steps)
    with warnings.catch_warnings(action="ignore"):  # A colour that is all over the image is no thing.
        found = survey(footage)
    return pictures.draw_survey(found, footage), draft(found)


def check_graph(config: Config, steps: int) -> tuple[Any, str]:
    pipeline = Pipeline(config, 1, training=True, observes=False)
    footage, by_step = _play(pipeline, steps)
    shown = {
        int(step): footage.frames[step] for step in np.linspace(0, steps, pictures.FRAMES + 1, dtype=int)[1:]
    }
    boxes = [pipeline.chain.call("locate_objects", frame=frame)["objects"] for frame in shown.values()]
    values = {name: np.concatenate([one[name] for one in by_step]) for name in by_step[0]}
    return pictures.draw_findings(shown, boxes), "\n".join(_findings(config, values))


def _findings(config: Config, values: dict[str, Any]) -> Iterator[str]:
    scene = read_scene(config.graph)
    assert scene is not None
    # A player may vanish around its death.
    alive = np.convolve(values[DEATH], np.ones(LONGEST_WAIT // 2))[: len(values[DEATH])] == 0
    for key, name, _ in sections(scene):
        amount = values[f"{name}.count" if key == "objects" else name]
        yield f"{name}: in {np.mean(amount > 0):.0%} of frames, up to {amount.max():.3g}"
        fault = None
        if not amount.any():
            fault = (
                "was never found. Check its colours, region and size, unless it only comes later in a game."
            )
        elif name == PLAYER and (lost := np.mean(amount[alive] == 0)) > OFTEN_LOST:
            fault = f"was lost in {lost:.0%} of frames. It may have more colours or sizes, or need 'flicker'."
        if fault:
            yield "Warning: " + str(config.graph.entries[key].fault(f"'{name}' {fault}", name))


def _play(pipeline: Pipeline, steps: int) -> tuple[Footage, list[Any]]:
    """Random play under the masks: the frames, and the graph's values at each."""
    config, values = pipeline.config, []
    (path, shape), policy = image_of(config.env), RandomPolicy(pipeline, hold=HOLD_CHANCE)
    if steps > (most := MOST_BYTES // np.prod(shape)):
        raise UserError(f"That many frames pass the limit of {MOST_BYTES // 10**9} GB. Give --steps {most}.")
    footage = Footage(
        np.empty((steps + 1, *shape), np.uint8), np.zeros(steps + 1, int), np.zeros(steps + 1, bool)
    )
    with contextlib.closing(play_batch(policy, config.settings.seed)) as decisions:
        for index in range(steps + 1):
            moment = next(decisions).percept.moment
            footage.frames[index] = functools.reduce(operator.getitem, path, moment.step.observation)[0]
            footage.actions[index], footage.first[index] = moment.action[0], moment.step.first[0]
            values.append(moment.graph.values)
    return footage, values
