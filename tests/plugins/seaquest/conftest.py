import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="session")
def bench():
    """The benchmark's scripted players and its comparison with RAM."""
    script = Path(__file__).parents[3] / "benchmarks" / "seaquest_reader.py"
    return SimpleNamespace(**runpy.run_path(str(script)))


@pytest.fixture(scope="session")
def played(bench):
    """Real play with a rescue, a death and six divers held. Level 2 has formations and the patrol."""
    return bench.record(bench.Game(seed=7, level=2), [None] * 700)


@pytest.fixture
def afloat(bench):
    """Makes a game that is ready to dive, with a full tank, no sticky actions and some divers aboard."""

    def make(divers, level=0, seed=0):
        game = bench.Game(seed, level, sticky=0.0)
        for _ in range(36):
            game.step(0)
        game.ale.setRAM(bench.ram.DIVERS_HELD, divers)
        # The plugin's first frame must not fall in the blink of a full load.
        game.step(0)
        while divers and not (game.ale.getScreenRGB()[178:187] == (24, 26, 167)).all(axis=-1).any():
            game.step(0)
        return game

    return make
