"""Video of an evaluated game, made on demand by playing its seed and actions again."""

import contextlib
import math
import re
import tempfile
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import Any

import gymnasium
import imageio_ffmpeg
import numpy as np

from tidqn.envs.atari_options import read_options
from tidqn.envs.catalogue import describe, make_single
from tidqn.envs.frames import NO_RENDER_MODE, NoFrameError, declares_frames, render_frame
from tidqn.envs.scores import LEARNING_REWARD
from tidqn.errors import UserError, suggest
from tidqn.evaluation import storage
from tidqn.evaluation.games import under
from tidqn.evaluation.protocol import game_randomness
from tidqn.evaluation.recordings import load_actions, recording_file
from tidqn.evaluation.results import Conditions, RunRecord
from tidqn.files import atomic_write
from tidqn.settings import local_code
from tidqn.teaching import registry
from tidqn.teaching.validation import plain_settings

PICKS = {"best": 1.0, "median": 0.5, "worst": 0.0}
_ATARI_FRAMES_A_SECOND = 60
_LEAST_HEIGHT = 400
_GIF_PALETTE = "split[a][b];[a]palettegen[colours];[b][colours]paletteuse=dither=none"


@dataclass(frozen=True)
class RecordedGame:
    folder: Path
    conditions: Conditions
    run: RunRecord
    test_seed: int
    episode: int
    score: float
    actions: np.ndarray

    def __str__(self) -> str:
        return (
            f"{self.run.variant!r}, training seed {self.run.train_seed}, test seed {self.test_seed}, "
            f"episode {self.episode}: {len(self.actions):,} steps, score {self.score:,g}"
        )


def find_game(
    folder: Path,
    variant: str | None = None,
    train_seed: int | None = None,
    test_seed: int | None = None,
    episode: int | None = None,
    pick: str = "best",
) -> RecordedGame:
    if pick.lower() not in PICKS:
        raise UserError(f"Unknown --pick '{pick}'. {suggest(pick, PICKS)}")
    evaluation = storage.load(folder)
    played = [one for one in evaluation.played if one.games]
    if variant is not None and variant not in (names := {one.run.variant for one in played}):
        raise UserError(f"{folder} has no variant '{variant}'. {suggest(variant, names)}")
    games = [
        (float(score), number, int(seed), int(index))
        for number, one in enumerate(played)
        if variant in (None, one.run.variant) and train_seed in (None, one.run.train_seed)
        for score, seed, index in zip(*itemgetter("score", "test_seed", "episode")(one.games), strict=True)
        if test_seed in (None, seed) and episode in (None, index)
    ]
    if not games:
        raise UserError(f"No game has those seeds and that episode. {folder / storage.EPISODES} lists them.")
    score, number, seed, index = sorted(games)[int(PICKS[pick.lower()] * (len(games) - 1))]
    run, conditions = played[number].run, evaluation.conditions
    if conditions is None or not (path := recording_file(folder, run.digest)).exists():
        raise UserError(
            f"{folder} does not hold the actions of '{run.variant}'. Name the folder that `tidqn evaluate` "
            "or `tidqn sweep` wrote."
        )
    actions = load_actions(path, seed, index, conditions.protocol.max_steps or 0)
    return RecordedGame(folder, conditions, run, seed, index, score, actions)


def replay(game: RecordedGame, **options: Any) -> Generator[Any, None, None]:
    """Yields the environment at the opening and after each step. Raises if the game goes another way."""
    conditions = game.conditions
    played = {key: game.run.settings[key] for key in ("wrappers", "noop_max") if key in game.run.settings}
    settings = plain_settings(played | {"env": conditions.env, "env_options": conditions.env_options})
    local_code.require_trust(local_code.code_named(settings.env, [], settings.wrappers), game.folder)
    registry.discover()
    spec = describe(settings.env, settings.env_options, settings.wrappers)
    if (game.actions >= len(spec.action_names)).any():
        raise UserError(f"This game's recording is damaged: it has actions that {spec.id} lacks.")
    with contextlib.closing(make_single(spec, under(conditions.protocol, settings), **options)) as env:
        env.reset(seed=game_randomness(game.test_seed, game.episode)[0])
        yield env
        rewards, wrapped, over = [], [], False
        for action in game.actions.tolist():
            _, reward, terminated, truncated, info = env.step(action)
            rewards.append(float(np.asarray(reward).item()))
            wrapped.append(info.get(LEARNING_REWARD, rewards[-1]))
            yield env
            if over := terminated or truncated:
                break
    score = math.fsum(rewards)
    # Evaluations of earlier releases recorded what the wrappers paid.
    same = any(math.isclose(total, game.score, abs_tol=1e-9) for total in (score, math.fsum(wrapped)))
    if not (over and len(rewards) == len(game.actions) and same):
        raise UserError(
            f"The replay scored {score:g} in {len(rewards):,} steps, and so is not the recorded game. "
            f"{conditions.env} has changed since, or draws random numbers that its seed does not set."
        )


def film(game: RecordedGame, out: Path | None = None) -> Path:
    name = f"{game.run.variant[:60]} {game.run.train_seed} {game.test_seed} {game.episode}"
    name = re.sub(r"\W+", "-", name).strip("-")
    path = out or game.folder / "videos" / f"{name}-{game.run.digest[:6]}.mp4"
    suffix = path.suffix.lower()
    if suffix not in (".mp4", ".gif"):
        raise UserError(f"--out must end in .mp4 or .gif, and {path} does not.")
    if out is not None and out.exists():
        raise UserError(f"{out} already exists, and is never overwritten. Choose another --out.")
    with tempfile.TemporaryDirectory(prefix="tidqn-") as scratch:
        try:
            _encode(game, Path(scratch, f"video{suffix}"))
        except (NoFrameError, gymnasium.error.DependencyNotInstalled) as error:
            raise UserError(f"{game.conditions.env} cannot be filmed: {str(error).rstrip('.')}.") from None
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            file.write(Path(scratch, f"video{suffix}").read_bytes())
    return path


def _encode(game: RecordedGame, path: Path) -> None:
    atari = game.conditions.game is not None
    with contextlib.closing(replay(game)) as steps:
        env = next(steps)
        if atari:
            rate = _ATARI_FRAMES_A_SECOND / float(np.mean(read_options(game.conditions.env_options).skips))
        elif declares_frames(env):
            rate = env.metadata.get("render_fps") or 10
        else:
            raise NoFrameError(NO_RENDER_MODE)

    def frames() -> Iterator[np.ndarray]:
        return map(render_frame, replay(game, **({} if atari else {"render_mode": "rgb_array"})))

    height, width, _ = next(frames()).shape
    # A video has one size, so frames that outgrow the first are written again with room for all.
    if (largest := _write(frames(), path, rate, height, width)) != (height, width):
        _write(frames(), path, rate, *largest)


def _write(frames: Iterator[np.ndarray], path: Path, rate: float, height: int, width: int) -> tuple[int, int]:
    """Each frame goes at the top left, on black. Returns the height and width that would hold them all."""
    gif = path.suffix == ".gif"
    # Players blur a small picture, and H.264 needs even sides.
    scale = 1 if gif else math.ceil(_LEAST_HEIGHT / height)
    enlarge = f"scale=iw*{scale}:ih*{scale}:flags=neighbor,pad=ceil(iw/2)*2:ceil(ih/2)*2"
    writer = imageio_ffmpeg.write_frames(
        path,
        (width, height),
        fps=rate,
        codec="gif" if gif else "libx264",
        pix_fmt_out="pal8" if gif else "yuv420p",
        quality=None,
        macro_block_size=1,
        ffmpeg_log_level="error",
        output_params=["-vf", _GIF_PALETTE] if gif else ["-vf", enlarge, "-preset", "veryfast"],
    )
    largest = height, width
    with contextlib.closing(writer):
        writer.send(None)
        for frame in frames:
            largest = max(largest[0], frame.shape[0]), max(largest[1], frame.shape[1])
            canvas, shown = np.zeros((height, width, 3), np.uint8), frame[:height, :width]
            canvas[: shown.shape[0], : shown.shape[1]] = shown
            writer.send(canvas)
    return largest
