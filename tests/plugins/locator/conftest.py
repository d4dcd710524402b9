import shutil

import pytest

from tidqn.plugins.locator.collecting import collect
from tidqn.plugins.locator.dataset import load_examples


@pytest.fixture(scope="session")
def collected(tmp_path_factory):
    """Games at levels 0 to 6, from a seed that the shipped weights have not seen. Do not edit it."""
    folder = tmp_path_factory.mktemp("locator") / "data"
    collect(folder, frames=600, seed=7)
    return folder


@pytest.fixture(scope="session")
def examples(collected):
    return load_examples([collected])


@pytest.fixture
def editable(collected, tmp_path):
    return shutil.copytree(collected, tmp_path / "data")
