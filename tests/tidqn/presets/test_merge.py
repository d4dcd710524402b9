import dataclasses
from pathlib import Path

import pytest
import yaml
from hypothesis import given, strategies as st

import tidqn
from tidqn.presets import merge as merging
from tidqn.presets.merge import Layer, Traits, merge
from tidqn.settings.schema import Settings
from tidqn.settings.stored import ADDED_SETTINGS

FOLDER = Path(merging.__file__).parent


@given(st.lists(st.dictionaries(st.sampled_from("abc"), st.integers()), max_size=5))
def test_the_last_layer_that_has_a_setting_gives_it_and_is_named_for_it(dicts):
    values, origins = merge(Layer(str(number), one) for number, one in enumerate(dicts))
    assert origins.keys() == {key for one in dicts for key in one}
    for key, origin in origins.items():
        assert values[key] == dicts[int(origin)][key]
        assert not any(key in later for later in dicts[int(origin) + 1 :])


def test_plugins_add_up_and_another_graph_drops_the_stored_text():
    stored = Layer("stored", {"plugins": ["a"], "graph": "old", "graph_text": "tasks:"})
    values, origins = merge([stored, Layer("given", {"plugins": "b, c", "graph": Path("new")})])
    assert values == {"plugins": ["a", "b", "c"], "graph": "new"}
    assert origins["plugins"] == "stored + given"


@pytest.mark.parametrize("file", ["common", "fast", "thesis"])
def test_a_preset_names_only_traits_and_settings_that_exist(file):
    for block in yaml.safe_load((FOLDER / f"{file}.yaml").read_text()).values():
        assert block.keys() <= {"when", "set"}
        assert block.get("when", {}).keys() <= {field.name for field in dataclasses.fields(Traits)}
        assert block["set"].keys() <= Settings.model_fields.keys()


def test_every_setting_is_in_the_oldest_stored_run_or_in_its_upgrade():
    oldest = yaml.safe_load((Path(__file__).parents[2] / "release/v1/runs/plain/config.yaml").read_text())
    assert Settings.model_fields.keys() - oldest.keys() == ADDED_SETTINGS.keys()


def test_settings_shows_what_train_would_use_and_where_it_comes_from(command, tmp_path):
    (tmp_path / "graph.yaml").write_text("tasks: {a: }")
    (file := tmp_path / "mine.yaml").write_text("gamma: 0.5\nn_step: 2\ngraph: graph.yaml")
    flags = ["--env", "MountainCar-v0", "--variant", "taught", "--config", file, "--set", "n_step=4"]
    lines = {" ".join(line.split()) for line in command("settings", *flags).stdout.splitlines()}
    assert lines >= {
        f"gamma = 0.5 # {file}",
        "n_step = 4 # given",
        "network = fourier # preset fast: a few bounded numbers",
        "observe = vector # the environment",
        "shaping.prefer = false # variant taught",
        "adam_epsilon = 1e-07 # default",
    }


def test_settings_shows_what_a_resumed_run_would_use(command):
    shown = " ".join(command("settings", "--resume", "seaquest-pixels", "--steps", 7).stdout.split())
    assert "steps = 7 # given" in shown
    assert "network = fovea # " in shown and "seaquest-pixels/config.yaml" in shown


def test_a_run_takes_the_network_of_its_source_unless_it_is_given_another():
    settings = tidqn.configure(init_from="seaquest-pixels", frame_stack=2).settings
    assert (settings.observe, settings.network, settings.frame_stack) == ("pixels", "fovea", 2)


def test_version(command):
    assert command("--version").stdout == f"tidqn {tidqn.__version__}\n"
