"""The settings that follow from a run's environment."""

import warnings
from collections.abc import Mapping
from typing import Any

from tidqn.envs import catalogue
from tidqn.envs.atari_options import FRAME_SKIP, STICKINESS, options_of_id, read_options
from tidqn.envs.interface import EnvSpec
from tidqn.envs.steps import is_text
from tidqn.errors import UserError
from tidqn.settings.schema import (
    FAST_SMALL_INPUTS,
    STUDENT,
    STUDENT_ON_OBJECTS,
    TRANSFER_EPSILON,
    Settings,
    preset_values,
)
from tidqn.teaching import images
from tidqn.teaching.observations import holds_numbers, is_a_point, main_part, parts_of


def with_options_of_id(core: Mapping[str, Any], asked: Settings) -> dict[str, Any]:
    """What an Atari id means is written into the run's settings, which alone say how it is played."""
    registration = catalogue.registered(asked.env)
    if not catalogue.is_atari(registration):
        return dict(core)
    sticky_given = "sticky_actions" in asked.model_fields_set
    if sticky_given and asked.env_options.get(STICKINESS, asked.sticky_actions) != asked.sticky_actions:
        raise UserError(f"sticky_actions and env_options.{STICKINESS} differ. Drop one.")
    if asked.wrappers:  # Gymnasium makes it.
        return {
            **core,
            "env_options": asked.env_options | ({STICKINESS: asked.sticky_actions} if sticky_given else {}),
        }
    if registration.additional_wrappers:
        raise UserError(
            f"{asked.env} is an Atari id with wrappers. Use the plain id, and the setting `wrappers`."
        )
    options = options_of_id(registration.kwargs)
    if sticky_given:
        options.pop(STICKINESS, None)
    options |= asked.env_options
    read_options(options)
    implied = {"sticky_actions": options.get(STICKINESS), "max_episode_steps": registration.max_episode_steps}
    return (
        {key: value for key, value in implied.items() if value is not None}
        | dict(core)
        | {"env_options": options}
    )


def shows_the_usual_screen(env: EnvSpec, asked: Settings) -> bool:
    """A game's plugin loads by itself only for the frames that it was written to read."""
    if asked.wrappers:
        return False
    if env.game is None:
        return True
    options = read_options(asked.env_options)
    return (options.obs_type, options.frameskip, asked.max_pool) == ("rgb", FRAME_SKIP, False)


def defaults_for(env: EnvSpec, asked: Settings, has_objects: bool, infer: bool) -> dict[str, Any]:
    space = env.observation_space
    image = main_part(space, "pixels")
    if not infer and image and not images.is_plain_image(image[1]):
        image = None
    if "observe" in asked.model_fields_set:
        observe: str = asked.observe
    elif has_objects and not (asked.preset == "thesis" and image):
        observe = "objects"
    else:
        observe = "pixels" if image else "grid" if infer and main_part(space, "grid") else "vector"
    defaults = preset_values(asked.preset, observe, env.game is not None)
    if asked.init_from is not None:
        defaults["epsilon_start"] = TRANSFER_EPSILON
    if infer:
        if asked.preset == "fast" and env.game is None and observe in ("vector", "facts", "grid"):
            defaults |= FAST_SMALL_INPUTS
            if "double" in asked.model_fields_set:  # These would take its place.
                del defaults["munchausen"], defaults["clipped_double"]
            if observe == "vector" and is_a_point(space):
                defaults["network"] = "fourier"
        defaults["text"] = any(is_text(part) for _, part in parts_of(space))
        if observe == "pixels" and image and images.is_stack(image[1]):
            defaults["frame_stack"] = 1
    if asked.teacher is not None and asked.preset == "fast":
        defaults |= STUDENT | (STUDENT_ON_OBJECTS if observe == "objects" else {})
        if observe == "pixels" and asked.network != "fovea":
            defaults |= {"learning_rate": 5e-4, "differences": env.game is not None}
    return defaults


def warn_of_lost_parts(env: EnvSpec, settings: Settings) -> None:
    if settings.observe in ("objects", "facts"):
        return
    for path, part in parts_of(env.observation_space):
        name = "obs" + "".join(f"[{key!r}]" for key in path)
        if not holds_numbers(part) and not is_text(part):
            fault = "which the network cannot read, and does not get. Turn it into a Box with a wrapper."
        elif images.has_image_shape(part) and not images.is_image(part):
            fault = "a picture with no bounds, so it gets no CNN. Give it as uint8, or bound its Box."
        else:
            continue
        warnings.warn(f"{name} of {env.id} is {part}, {fault}", stacklevel=1)
