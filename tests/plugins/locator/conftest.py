import contextlib
import dataclasses
import shutil
import threading

import pytest

from tidqn.plugins.locator import dataset
from tidqn.plugins.locator.collecting import collect
from tidqn.plugins.locator.dataset import load_examples
from tidqn.plugins.locator.labelling import LabelServer
from tidqn.plugins.locator.queue import Queue
from tidqn.plugins.locator.weights import load_weights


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


@pytest.fixture
def few(collected, tmp_path):
    """Twelve frames. Six have divers up left and down left. The next five have a diver down left, and no
    labels. The last has no diver, and its row says up left."""
    rows = dataset.read_rows(collected)
    two = [row for row in rows if row.labels == (False, True, True, False, False)][:6]
    one = [row for row in rows if row.labels == (False, False, True, False, False)][::9][:5]
    empty = next(row for row in rows if row.labels[0])
    wrong = dataclasses.replace(empty, labels=(False, True, False, False, False), nearest=1)
    chosen = [*two, *(dataset.Row(row.file_name, row.game) for row in one), wrong]
    folder = tmp_path / "few frames"
    for row in chosen:
        (folder / row.file_name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(collected / row.file_name, folder / row.file_name)
    dataset.write_rows(folder, chosen)
    dataset.write_manifest(folder)
    return folder


@pytest.fixture
def serve(few):
    """Starts a labelling server of `few`."""
    with contextlib.ExitStack() as stack:

        def start(port=0):
            server = stack.enter_context(LabelServer(Queue(few, load_weights()), port))
            threading.Thread(target=server.serve_forever, args=(0.01,)).start()
            stack.callback(server.shutdown)
            return server

        yield start
