"""Reading a local Minari data set, and refusing one that does not fit a run."""

import contextlib
import importlib.util
import json
import math
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from unittest import mock

import gymnasium
import numpy as np
from gymnasium import spaces
from PIL import Image

from tidqn.envs import actions, statistics
from tidqn.envs.catalogue import make_gymnasium
from tidqn.envs.scores import layers_of
from tidqn.envs.steps import is_text
from tidqn.errors import UserError, suggest
from tidqn.teaching.config import Config
from tidqn.teaching.images import WIDEST_BOUND
from tidqn.teaching.observations import parts_of

MOST_STEPS = 200_000
MOST_BYTES = 2 * 10**9
_BYSTANDERS = {"OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics", "RecordVideo", "TimeLimit"}
"""Wrappers that change no observation, action or reward."""

Episode = dict[str, Any]
"""`observations` and `infos` with T + 1 rows, `actions` (as indices) and `rewards` with T, `terminated`."""


def read_episodes(name: str, config: Config) -> list[Episode]:
    if not importlib.util.find_spec("minari"):
        raise UserError("Demonstrations need an extra. In your clone of tidqn, run: pip install '.[demos]'")
    import minari

    folder = _find(name)
    with _reading(name):
        metadata = json.loads((folder / "metadata.json").read_bytes())
        if not {"observation_space", "action_space"} <= metadata.keys():
            raise UserError(
                "It does not state its spaces, so Minari would run the code that it names to find them. "
                "Save it again with a current Minari."
            )
        _check_size(max(metadata["total_steps"], metadata["total_episodes"]), config)
        data = minari.MinariDataset(folder)
        stated = [one for one in metadata.get("wrappers", ()) if one not in _BYSTANDERS]
    with about(name):
        _check_space(data.observation_space, config.env.observation_space, "obs")
        _check_space(data.action_space, config.env.action_space, "actions")
        _check_wrappers(name, data.env_spec, stated, config)
        _check_jpeg(name, data.storage, config)
    episodes, steps = [], 0
    Image.init()
    # Pillow would hand a frame in PostScript to an interpreter.
    with _reading(name), mock.patch.object(Image, "ID", ["JPEG"]):
        for number, episode in enumerate(data):
            _check_size(steps := steps + len(episode.rewards), config)
            episodes.append(_episode(episode, config, f"In episode {number},"))
        if not episodes:
            raise UserError("It has no episodes.")
    return episodes


@contextlib.contextmanager
def about(name: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"The data set {name} cannot be used. {error}") from None


@contextlib.contextmanager
def _reading(name: str) -> Iterator[None]:
    with about(name):
        try:
            yield
        except UserError:
            raise
        except Exception as error:  # Minari checks a file with assertions, or not at all.
            raise UserError(f"Minari cannot read it: {error!r:.300}") from None


def _find(name: str) -> Path:
    """The folder that has its `metadata.json`."""
    from minari.storage.datasets_root_dir import get_dataset_path

    own, root = Path(name).expanduser(), get_dataset_path()
    for folder in (own / "data", own, root / name / "data"):
        if (folder / "metadata.json").is_file():
            return folder
    local = [path.parents[1].relative_to(root).as_posix() for path in root.rglob("data/metadata.json")]
    raise UserError(
        f"There is no Minari data set '{name}', as a folder or in {root}, and tidqn downloads none. "
        f"{suggest(name, local)}"
    )


def _check_size(steps: int, config: Config) -> None:
    boxes = [part for _, part in parts_of(config.env.observation_space) if part.shape]
    most = min(MOST_STEPS, MOST_BYTES // (sum(math.prod(b.shape) * b.dtype.itemsize for b in boxes) or 1))
    if steps > most:
        raise UserError(f"It has more than the limit of {most:,} steps. Keep its best episodes.")


def _check_wrappers(name: str, spec: Any, stated: list[str], config: Config) -> None:
    """The steps must have been recorded through the run's own wrappers, which are not applied to them."""
    with contextlib.closing(make_gymnasium(config.env, config.settings)) as env:
        layers = [one for one in reversed(layers_of(env)) if one.class_name() not in _BYSTANDERS]
        own_spec = env.unwrapped.spec
    for one in layers:
        if len(statistics.read(one)) > len(statistics.read(one.env)):
            raise UserError(f"The run's {one.class_name()} shifts as it learns, and records cannot follow.")
        if isinstance(one, gymnasium.RewardWrapper):
            raise UserError(
                f"With {one.class_name()} a step has a score and a reward, and a data set holds only one. "
                "Leave that wrapper out. A graph or clip_rewards can change the reward."
            )
    ours = [_call(one.class_name(), getattr(one, "_saved_kwargs", None)) for one in layers]
    recorded = spec.additional_wrappers if spec else ()
    theirs = [_call(one.name, one.kwargs) for one in recorded if one.name not in _BYSTANDERS]
    names = [one.class_name() for one in layers]
    mend = f" If it was, say so with dataset.storage.update_metadata({{'wrappers': {names}}})."
    if (stated != names) if stated else (theirs != ours):
        raise UserError(
            f"The wrappers that it names are [{', '.join(stated or theirs)}], and the run's are "
            f"[{', '.join(ours)}]. Record it through the run's.{mend * bool(names)}"
        )
    if spec and own_spec:
        there, here = (_call(one.id, one.kwargs) for one in (spec, own_spec))
        if there != here:
            warnings.warn(f"{name} was recorded on {there}, and the run is on {here}.", stacklevel=1)


def _call(name: str, arguments: Mapping[str, Any] | None) -> str:
    given = sorted(pair for pair in (arguments or {}).items() if pair[0] not in ("env", "render_mode"))
    return f"{name}({', '.join(f'{key}={json.dumps(value, default=str)}' for key, value in given)})"


def _check_space(theirs: Any, ours: Any, root: str) -> None:
    their_parts, our_parts = dict(parts_of(theirs)), dict(parts_of(ours))
    for path in our_parts | their_parts:
        their, our = their_parts.get(path, "absent"), our_parts.get(path, "absent")
        if path not in our_parts.keys() & their_parts.keys() or not _fits(their, our):
            name = root + "".join(f"[{key!r}]" for key in path)
            raise UserError(f"Its spaces do not fit: {name} is {their} there, and {our} in the run.")


def _fits(their: Any, our: Any) -> bool:
    """The type of the numbers may differ, and so may a bound that one of the two leaves open."""
    if is_text(our) or not isinstance(our, type(their)) or their.shape != our.shape:
        return is_text(our) and is_text(their)
    if isinstance(our, spaces.Box):
        bounds = np.array([[their.low, their.high], [our.low, our.high]], float)
        return bool((np.isclose(bounds[0], bounds[1]) | (abs(bounds) > WIDEST_BOUND).any(axis=0)).all())
    return all(np.array_equal(getattr(their, key, 0), getattr(our, key, 0)) for key in ("n", "nvec", "start"))


def _check_jpeg(name: str, storage: Any, config: Config) -> None:
    from minari.dataset.minari_storage import is_image_space

    if storage.jpeg_encoding and any(is_image_space(part) for _, part in parts_of(storage.observation_space)):
        fault = "are stored as JPEG, which alters their values"
        mend = "Record it with jpeg_encoding=False."
        if config.settings.observe != "pixels" or config.graph_text:
            raise UserError(f"Its pictures {fault}, and this run reads exact ones. {mend}")
        warnings.warn(f"The pictures of {name} {fault} a little. {mend}", stacklevel=1)


def _episode(episode: Any, config: Config, where: str) -> Episode:
    steps, env, number = len(episode.rewards), config.env, spaces.Box(-np.inf, np.inf, (), np.float64)
    if not steps:
        raise UserError(f"{where} there is no step.")
    terminated, truncated = (
        _checked(spaces.Discrete(2), getattr(episode, key), steps, f"{where} {key}")
        for key in ("terminations", "truncations")
    )
    if (terminated | truncated)[:-1].any():
        raise UserError(f"{where} steps follow the end, at step {(terminated | truncated).argmax() + 1}.")
    taken = _checked(env.action_space, episode.actions, steps, f"{where} actions")
    return {
        "observations": _checked(env.observation_space, episode.observations, steps + 1, f"{where} obs"),
        "actions": actions.to_indices(env.action_space, taken),
        "rewards": _checked(number, episode.rewards, steps, f"{where} rewards"),
        "terminated": bool(terminated[-1]),
        "infos": _infos(episode.infos or {}, steps + 1),
    }


def _checked(space: Any, values: Any, rows: int, name: str) -> Any:
    """As arrays of the space's own type. A Box may overstep its bounds, as an environment's may."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
        own = {key: _checked(part, values[key], rows, f"{name}[{key!r}]") for key, part in parts}
        return own if isinstance(space, spaces.Dict) else list(own.values())
    values, shape = np.asarray(values), (rows, *(space.shape or ()))
    if values.shape != shape:
        raise UserError(f"{name} has shape {values.shape}, where its steps and space make {shape}.")
    if is_text(space):
        return values.astype(str)
    with np.errstate(all="ignore"):
        cast = values.astype(space.dtype)
    if not (np.isfinite(values) & np.isfinite(cast)).all():
        raise UserError(f"{name} has NaN or an infinite value.")
    wrong = [*values[cast != values][:1]] if cast.dtype.kind != "f" else []
    if actions.is_countable(space):
        wrong += [one for one in np.unique(cast, axis=0) if one not in space]
    if wrong:
        raise UserError(f"{name} has {wrong[0]}, which is outside {space}.")
    return cast


def _infos(infos: Mapping[str, Any], rows: int) -> dict[str, Any]:
    """The numbers and texts that have a row for each observation."""
    kept: dict[str, Any] = {}
    for key, value in infos.items():
        if isinstance(value, Mapping):
            kept[key] = _infos(value, rows)
        elif np.shape(value)[:1] == (rows,):
            column = np.array([one.decode() if isinstance(one, bytes) else one for one in value])
            kept |= {key: column} if column.dtype.kind in "biufU" else {}
    return kept
