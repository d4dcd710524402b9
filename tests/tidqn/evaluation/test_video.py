import shutil
from dataclasses import replace
from unittest import mock

import gymnasium
import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image

import tidqn
from tidqn import UserError
from tidqn.evaluation import video


def shown_score(env):
    """Seaquest keeps the score on its screen in three bytes of decimal digits."""
    return int(bytes(env.ale.getRAM()[56:59]).hex())


@pytest.mark.parametrize("pick", video.PICKS)
def test_a_replay_ends_on_the_recorded_score(seaquest_games, games_in, pick):
    scores = sorted(int(row["score"]) for row in games_in(seaquest_games))
    game = video.find_game(seaquest_games, pick=pick)
    *_, env = video.replay(game)
    assert (
        shown_score(env) == game.score == {"worst": scores[0], "median": scores[8], "best": scores[-1]}[pick]
    )


def test_the_video_shows_each_step_of_that_game(seaquest_games, tmp_path, command):
    ended = command("video", seaquest_games, "--out", tmp_path / "best.mp4")
    game = video.find_game(seaquest_games)
    assert f"score {game.score:g}" in ended.stdout
    reader = imageio_ffmpeg.read_frames(tmp_path / "best.mp4")
    assert next(reader)["size"] == (320, 420)
    filmed = [np.frombuffer(frame, np.uint8).reshape(420, 320, 3)[::2, ::2] for frame in reader]
    played = [env.render().astype(int) for env in video.replay(game)]
    assert len(filmed) == len(played) == 251
    errors = [np.abs(filmed[200] - played[step]).mean() for step in range(150, 251)]
    assert np.argmin(errors) == 50


def test_a_replay_that_goes_another_way_leaves_no_video(seaquest_games, tmp_path):
    game = video.find_game(seaquest_games)
    with pytest.raises(UserError, match="not the recorded game"):
        video.film(replace(game, actions=game.actions * 0), tmp_path / "wrong.mp4")
    assert not list(tmp_path.iterdir())


@pytest.mark.usefixtures("undrawn")
def test_any_environment_that_draws_itself_is_filmed_without_its_run(train, tmp_path, games_in):
    run = train(env="CartPole-v1")
    out = tidqn.evaluate(run, tmp_path, test_seeds=4, episodes=2, protocol="thesis", progress=False)
    shutil.rmtree(run)
    path = video.film(video.find_game(out, episode=1), tmp_path / "pole.gif")
    with Image.open(path) as picture:
        assert picture.n_frames == int(games_in(out)[1]["steps"]) + 1


@pytest.fixture(scope="module")
def pole(train, tmp_path_factory):
    options = {"test_seeds": 4, "episodes": 1, "protocol": "thesis", "progress": False}
    with mock.patch("matplotlib.figure.Figure.savefig"):
        games = tidqn.evaluate(train(env="CartPole-v1"), tmp_path_factory.mktemp("pole"), **options)
    return video.find_game(games)


def render_with(monkeypatch, render):
    monkeypatch.setattr(type(gymnasium.make("CartPole-v1").unwrapped), "render", render)


def test_grey_floats_that_grow_are_filmed_whole(pole, tmp_path, monkeypatch):
    def render(env):
        env.drawn = getattr(env, "drawn", 0) + 1
        return [np.ones((10 + env.drawn, 20))]

    render_with(monkeypatch, render)
    with Image.open(video.film(pole, tmp_path / "grows.gif")) as image:
        assert image.size == (20, 11 + len(pole.actions))
        assert (np.array(image.convert("L"))[:, 0] > 250).sum() == 11
        image.seek(len(pole.actions))
        assert np.array(image.convert("L")).min() > 250


@pytest.mark.parametrize(
    ("render", "cause"),
    [(lambda env: None, "gave None, not an image"), (lambda env: 1 / 0, 'the error "division by zero"')],
)
def test_a_render_without_an_image_is_named(pole, tmp_path, monkeypatch, render, cause):
    render_with(monkeypatch, render)
    with pytest.raises(UserError, match=f"CartPole-v1 cannot be filmed: its render.*{cause}"):
        video.film(pole, tmp_path / "none.mp4")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--variant", "tought"], "Did you mean 'taught'?"),
        (["--test-seed", "99"], "No game has those seeds"),
        (["--pick", "beast"], "Did you mean 'best'?"),
        (["--out", "game.avi"], "must end in .mp4 or .gif"),
    ],
)
def test_mistakes(seaquest_games, command, arguments, cause):
    ended = command("video", seaquest_games, *arguments)
    assert (ended.returncode, cause in ended.stderr) == (2, True)


def test_a_damaged_recording_is_named(seaquest_games, tmp_path):
    copy = shutil.copytree(seaquest_games, tmp_path / "copy")
    [recording] = (copy / "actions").iterdir()
    recording.write_bytes(recording.read_bytes()[:100])
    with pytest.raises(UserError, match="is damaged"):
        video.find_game(copy)
