"""The work of `tidqn objects`: random play, and a picture and a text of what it shows."""

import contextlib
import functools
import operator
from typing import Any

import numpy as np

from tidqn.errors import UserError
from tidqn.plugins.objects import pictures
from tidqn.plugins.objects.checking import findings
from tidqn.plugins.objects.plugin import image_of
from tidqn.plugins.objects.reader import Finder
from tidqn.plugins.objects.scene import read_scene
from tidqn.plugins.objects.survey import Footage, draft, survey
from tidqn.runs.rollout import RandomPolicy, play_batch
from tidqn.teaching.config import Config
from tidqn.teaching.pipeline import Pipeline

MOST_BYTES = 2 * 10**9
"""Of the frames that are looked at."""
HOLD_CHANCE = 0.7


def survey_environment(config: Config, steps: int) -> tuple[Any, str]:
    footage, _ = _play(Pipeline(config, 1, training=False, observes=False), steps)
    found = survey(footage)
    return pictures.draw_survey(found, footage), draft(found)


def check_graph(config: Config, steps: int) -> tuple[Any, str]:
    footage, by_step = _play(Pipeline(config, 1, training=True, observes=False), steps)
    scene = read_scene(config.graph)
    assert scene is not None
    shown = {
        int(step): footage.frames[step] for step in np.linspace(0, steps, pictures.FRAMES + 1, dtype=int)[1:]
    }
    boxes = list(map(Finder(scene, *footage.frames.shape[1:3]).boxes, shown.values()))
    values = {name: np.concatenate([one[name] for one in by_step]) for name in by_step[0]}
    return pictures.draw_findings(shown, boxes), "\n".join(
        findings(scene, config.graph.entries, footage, values)
    )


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
