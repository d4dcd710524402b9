import io
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import tidqn
from tidqn import UserError
from tidqn.plugins.locator.classifiers import classify, load_classifier, predict_files
from tidqn.plugins.locator.frames import read_frame
from tidqn.plugins.locator.labels import LABELS, decide
from tidqn.plugins.locator.plugin import Locator
from tidqn.plugins.locator.weights import SHIPPED, Weights, load_weights
from tidqn.runs.folder import Run

BATCH = 75
"""One size for all, since the plugin compiles for each."""


def locator(game="seaquest", restored=False, **settings):
    plugin = Locator(Locator.Settings(**settings))
    plugin.setup(
        SimpleNamespace(
            env=SimpleNamespace(id="Some-v0", game=game),
            restored=restored,
            settings=SimpleNamespace(teacher=None),
        )
    )
    return plugin


def labels_of(plugin, frames):
    facts = plugin.extract_facts(SimpleNamespace(observation=frames))
    assert tuple(facts) == plugin.supplies == LABELS
    assert {(fact.dtype.name, fact.shape) for fact in facts.values()} == {("bool", (len(frames),))}
    return np.stack(list(facts.values()), axis=1)


@pytest.fixture(scope="module")
def frames(examples):
    return np.stack([read_frame(path) for path in examples.path])


@pytest.mark.parametrize(
    ("classifier", "overall", "with_divers"),
    [
        ("default", 0.98, 0.97),
        ("heuristic", 0.75, 0.7),
        ("single-label", 0.7, 0.4),
        ("multi-label", 0.7, 0.4),
    ],
)
def test_each_classifier_drives_the_plugin_on_unseen_games(
    examples, frames, classifier, overall, with_divers
):
    plugin = locator(classifier=classifier)
    said = np.concatenate([labels_of(plugin, batch) for batch in np.split(frames, range(BATCH, 600, BATCH))])
    assert np.array_equal(said, decide(classify(load_weights(classifier), examples.water)))
    right = (said == examples.labels).all(axis=1)
    assert right.mean() >= overall
    assert right[~examples.labels[:, 0]].mean() >= with_divers


def test_a_frames_labels_do_not_depend_on_its_batch(frames):
    plugin = locator()
    alone = [labels_of(plugin, frame[None])[0] for frame in frames[:BATCH]]
    assert np.array_equal(alone, labels_of(plugin, frames[:BATCH]))


@pytest.mark.parametrize(
    ("name", "size", "method", "grey", "least"),
    [
        ("grey.png", (160, 210), cv2.INTER_NEAREST, True, 1),
        ("wide.bmp", (320, 210), cv2.INTER_NEAREST, False, 1),
        ("smooth.png", (512, 512), cv2.INTER_LINEAR, False, 0.95),
        ("photo.jpg", (480, 630), cv2.INTER_CUBIC, False, 0.95),
        ("small.png", (84, 84), cv2.INTER_AREA, True, 0.75),
    ],
)
def test_image_files_may_be_grey_or_scaled(examples, frames, tmp_path, name, size, method, grey, least):
    rows = np.flatnonzero(~examples.labels[:, 0])[::2][:BATCH]
    paths = [tmp_path / f"{row}{name}" for row in rows]
    for path, frame in zip(paths, frames[rows], strict=True):
        image = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY if grey else cv2.COLOR_RGB2BGR)
        cv2.imwrite(path, cv2.resize(image, size, interpolation=method))
    clean = labels_of(locator(), frames[rows])
    assert (predict_files(paths, load_weights()) == clean).all(axis=1).mean() >= least


def test_the_state_carries_the_weights_so_their_file_may_go(frames, tmp_path):
    arrays = list(load_weights().arrays)
    arrays[-1] = arrays[-1] - 1000  # The last bias: this network sees no diver anywhere.
    path = tmp_path / "blind.npz"
    path.write_bytes(Weights.from_arrays("default", arrays).content)
    state = locator(weights=str(path)).get_state()
    path.unlink()

    restored = locator(restored=True, weights=str(path))
    restored.set_state(state)
    assert labels_of(restored, frames[:BATCH])[:, 0].all()
    assert not labels_of(locator(), frames[:BATCH])[:, 0].all()


def test_plugins_share_one_compiled_network():
    assert load_classifier(load_weights()) is load_classifier(load_weights("default"))


def test_shipped_weights_are_small():
    sizes = [path.stat().st_size for path in SHIPPED.glob("locator-*.npz")]
    assert len(sizes) == 3
    assert sum(sizes) < 2_000_000


def edited(**changes):
    file = io.BytesIO()
    np.savez(file, **dict(np.load(SHIPPED / "locator-default.npz")) | changes)
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param(None, "no weights file", id="missing"),
        pytest.param(b"", "damaged", id="empty"),
        pytest.param(edited()[:9000], "damaged", id="cut short"),
        pytest.param(edited(array_0=np.array([{}])), "damaged", id="pickle"),
        pytest.param(edited(format=2), "has format 2", id="newer"),
        pytest.param(edited(array_1=np.zeros(3)), "does not fit", id="shape"),
        pytest.param(edited(array_1=np.full(16, np.nan)), "not finite", id="nan"),
    ],
)
def test_bad_weights_are_refused_at_setup(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "w.npz").write_bytes(content)
    with pytest.raises(UserError, match=cause):
        locator(weights=str(tmp_path / "w.npz"))


def test_settings_that_do_not_go_together_are_refused():
    path = str(SHIPPED / "locator-default.npz")
    with pytest.raises(UserError, match="not of multi-label"):
        locator(classifier="multi-label", weights=path)
    with pytest.raises(UserError, match="takes no weights"):
        locator(classifier="heuristic", weights=path)
    with pytest.raises(UserError, match="Some-v0 has none"):
        locator(game="pong")


def test_setup_does_not_load_tensorflow():
    script = """
import sys
from pathlib import Path
from types import SimpleNamespace as Namespace
from tidqn.plugins.locator.plugin import Locator
Locator().setup(Namespace(env=Namespace(game="seaquest"), restored=False, settings=Namespace(teacher=None)))
print("tensorflow" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


@pytest.mark.filterwarnings("ignore:The teacher also sees")
def test_a_student_takes_its_teachers_copy_of_the_weights(tmp_path):
    teacher = Path(__file__).parents[2] / "release/v1/runs/seaquest"
    assert not Path(Run(teacher).config.plugin_settings["locator"].weights).exists()
    student = tidqn.distil(teacher, tmp_path, steps=4, envs=2, replay_size=1000, progress=False)
    copies = (
        Run(run).checkpoints.read_newest(["plugins"])["plugins"]["locator"] for run in (teacher, student)
    )
    assert len({copy["weights"].tobytes() for copy in copies}) == 1
