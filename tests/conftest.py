import gc
import os
import shutil
import subprocess
import sys
import tempfile

import gymnasium
import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from matplotlib.figure import Figure

# No test may fail for the machine's load.
settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("quick")

# Keeps the list of trusted code out of the developer's home folder.
_STATE = tempfile.TemporaryDirectory()
os.environ["XDG_STATE_HOME"] = _STATE.name


def pytest_collection_modifyitems(items):
    """The folders with the longest files go first and the shortest last, so that no core idles at the end."""
    ranks = dict.fromkeys(("sweeps", "runs", "evaluation", "cli"), -1)
    ranks |= dict.fromkeys(("files", "graph", "presets", "reports", "teaching"), 1)
    items.sort(key=lambda item: ranks.get(item.path.parent.name, 0))


@pytest.fixture(scope="module", autouse=True)
def frozen_heap():
    """TensorFlow leaves millions of objects, which every full collection would otherwise walk again."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="module", autouse=True)
def unrendered_curves(request):
    """A run's learning curve is built, but rendered only in the tests of a run's folder, which read it."""
    savefig = Figure.savefig

    def unless_a_curve(figure, file, **options):
        if "learning_curve.png" not in str(getattr(file, "name", "")):
            savefig(figure, file, **options)

    with pytest.MonkeyPatch.context() as patch:
        if request.path.name != "test_launch.py":
            patch.setattr(Figure, "savefig", unless_a_curve)
        yield


@pytest.fixture
def undrawn(monkeypatch):
    """Figures are built but not rendered, which is most of a report's time. For tests that read none."""
    monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)


@pytest.fixture
def command(capsys, monkeypatch):
    """Runs `tidqn ARGS...` in this process, which spares each call TensorFlow's start-up."""
    from tidqn.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["tidqn", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        return subprocess.CompletedProcess(arguments, ended.value.code or 0, out, err)

    return run


@pytest.fixture(scope="session")
def chromium():
    """A headless browser: the system's Chromium or Chrome if there is one, else Playwright's own."""
    from playwright.sync_api import sync_playwright

    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, chromium_sandbox=os.geteuid() != 0)
        yield browser
        browser.close()


@pytest.fixture(scope="session")
def firefox(tmp_path_factory):
    """The system's Firefox, headless. Playwright drives only its own build, so Marionette drives it."""
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    if path is None:
        pytest.skip("Firefox is not installed.")
    from marionette_driver.marionette import Marionette

    folder = tmp_path_factory.mktemp("firefox")
    browser = Marionette(
        bin=path, port=0, headless=True, workspace=str(folder), gecko_log=str(folder / "log")
    )
    browser.start_session()
    yield browser
    browser.cleanup()


class Corridor(gymnasium.Env):
    """Five cells. Action 1 goes right and action 0 left; the last cell pays 1 and ends the episode."""

    observation_space = gymnasium.spaces.Discrete(5)
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = 0
        return self.cell, {}

    def step(self, action):
        self.cell = max(0, self.cell + (1 if action else -1))
        return self.cell, float(self.cell == 4), self.cell == 4, False, {"cell": self.cell}


class Moods(gymnasium.Env):
    """Pays 1 for the action that equals a hidden mood, which only `info` shows. It never really ends."""

    observation_space = gymnasium.spaces.Box(0, 1, (1,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.mood = int(self.np_random.integers(2))
        return np.ones(1, np.float32), {"mood": self.mood}

    def step(self, action):
        reward = float(action == self.mood)
        observation, info = self.reset()
        return observation, reward, False, False, info


gymnasium.register("Corridor-v0", Corridor, max_episode_steps=20)
gymnasium.register("Moods-v0", Moods, max_episode_steps=10)

TINY = {"hidden": (32,), "warmup": 100, "batch_size": 32, "target_every": 50, "envs": 4, "update_every": 4}


@pytest.fixture
def tiny(tmp_path):
    """Configures a small, quick agent. `graph` is a graph's text."""
    import tidqn

    def configure(env="Corridor-v0", graph=None, **settings):
        if graph is not None:
            settings["graph"] = tmp_path / "graph.yaml"
            settings["graph"].write_text(graph)
        return tidqn.configure(env=env, **{**TINY, "steps": 300, **settings})

    return configure


@pytest.fixture
def step_of():
    """Makes a `Step` of one environment."""
    from tidqn import Step

    def make(observation, reward=0.0, first=False, terminated=False, truncated=False, **info):
        flags = (np.array([flag]) for flag in (terminated, truncated, first))
        info = {key: np.array([value]) for key, value in info.items()}
        return Step(np.array([observation]), np.array([reward]), *flags, info)

    return make
