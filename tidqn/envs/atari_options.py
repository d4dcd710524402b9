"""The options of an Atari game, which mean what they mean in Gymnasium."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tidqn.errors import UserError, suggest
from tidqn.settings.arguments import from_stored

FRAME_SKIP = 4
STICKINESS = "repeat_action_probability"

Frames = Annotated[int, Field(ge=1, le=10**9)]


class AtariOptions(BaseModel):
    """The defaults are those of the `ALE/...-v5` ids."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    mode: int | None = None
    difficulty: int | None = None
    obs_type: Literal["rgb", "grayscale", "ram"] = "rgb"
    frameskip: Frames | tuple[Frames, Frames] = FRAME_SKIP
    """A pair is a half-open range, from which each step draws."""
    repeat_action_probability: Annotated[float, Field(ge=0, le=1)] = 0.25
    """It stands for the setting `sticky_actions`, which is what the emulator is given."""
    full_action_space: bool = False
    max_num_frames_per_episode: Frames | None = 108_000
    render_mode: Literal["rgb_array"] | None = None
    continuous: Literal[False] = False
    sound_obs: Literal[False] = False

    @property
    def skips(self) -> range:
        pair = self.frameskip if isinstance(self.frameskip, tuple) else (self.frameskip, self.frameskip + 1)
        return range(*pair)

    @property
    def time_limit(self) -> int:
        return min(-(-(self.max_num_frames_per_episode or 10**9) // self.skips[0]), 10**8)


def read_options(options: Mapping[str, Any]) -> AtariOptions:
    for key in options.keys() - AtariOptions.model_fields.keys():
        raise UserError(f"Atari games have no option '{key}'. {suggest(key, AtariOptions.model_fields)}")
    try:
        parsed = AtariOptions.model_validate(from_stored(options))
    except ValidationError as error:
        fault = error.errors()[0]
        key = str(fault["loc"][0])
        raise UserError(f"env_options.{key} cannot be {options[key]!r:.40}. {fault['msg']}.") from None
    if not parsed.skips:
        raise UserError(f"env_options.frameskip must go from low to high, not {parsed.frameskip}.")
    return parsed


def options_of_id(kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """Where a registered id departs from the defaults, as JSON values."""
    given = {key: value for key, value in kwargs.items() if key != "game"}
    return read_options(given).model_dump(mode="json", exclude_defaults=True)
