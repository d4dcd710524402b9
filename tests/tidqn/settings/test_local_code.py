import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import tidqn
from tidqn import UserError
from tidqn.settings import local_code

MARK = "open({marker!r}, 'a').close()\n"
CODE = {
    "plugins": ("extra.py", "extra.py", "import tidqn\nclass Extra(tidqn.Plugin):\n    pass\n"),
    "env": ("their_env.py", "their_env:CartPole-v1", ""),
    "wrappers": ("their_wrapper.py", "their_wrapper.same", "def same(env):\n    return env\n"),
}


@pytest.fixture
def strangers(tmp_path, monkeypatch):
    """Writes code that leaves a mark, and a stored config.yaml that names it, in the working folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for module in ("their_env", "their_wrapper"):
        monkeypatch.delitem(sys.modules, module, raising=False)

    def write(setting):
        file, name, text = CODE[setting]
        (tmp_path / file).write_text(MARK.format(marker=str(tmp_path / "ran")) + text)
        values = yaml.safe_load(tidqn.configure(env="CartPole-v1").to_yaml())
        (tmp_path / "config.yaml").write_text(
            json.dumps(values | {setting: name if setting == "env" else [name]})
        )
        return file if setting == "plugins" else file.removesuffix(".py")

    return write


@pytest.mark.parametrize("setting", CODE)
def test_no_command_runs_what_a_stored_file_names_until_it_is_trusted(setting, strangers, command, tmp_path):
    name = strangers(setting)
    for line in (
        "train --config config.yaml --out mine",
        "train --variant config.yaml --out mine",
        "train --resume .",
        "train --env CartPole-v1 --init-from . --out mine",
        "sweep --config config.yaml --variants baseline --out mine --dry-run",
        "sweep --variants config.yaml --out mine --dry-run",
        "evaluate .",
        "explain .",
    ):
        done = command(*line.split())
        assert (done.returncode, (tmp_path / "ran").exists()) == (2, False), line
        assert "tidqn trust" in done.stderr or "no checkpoint" in done.stderr, line
    command("trust", name)
    assert tidqn.configure(config="config.yaml").env.action_names == ("0", "1")
    assert (tmp_path / "ran").exists()


def test_a_run_cannot_pass_for_the_users_own_file(strangers, tmp_path):
    strangers("plugins")
    (tmp_path / "config.yaml").write_text("format: 1\nsweep: {grid: {plugins: [extra.py]}}")
    with pytest.raises(UserError, match="belongs to a run"):
        tidqn.sweep("mine", config="config.yaml", dry_run=True)
    (tmp_path / "config.yaml").write_text("env: CartPole-v1\noptional_plugins: [extra.py]")
    (tmp_path / "checkpoints").mkdir()
    (tmp_path / "checkpoints" / "state-1.npz").touch()
    with pytest.raises(UserError, match="tidqn trust"):
        tidqn.configure(config="config.yaml")
    assert not (tmp_path / "ran").exists()


def test_the_users_own_file_works_and_says_what_it_loads(strangers, tmp_path, capsys):
    strangers("plugins")
    (tmp_path / "mine.yaml").write_text("env: CartPole-v1\nplugins: [extra.py]")
    assert "extra" in tidqn.configure(config="mine.yaml").plugins
    assert capsys.readouterr().err == "mine.yaml loads the Python code: extra.py\n"


def test_the_loaders_themselves_refuse_what_is_not_trusted(strangers, tmp_path):
    strangers("plugins"), strangers("env")
    with pytest.raises(UserError, match="tidqn trust"):
        local_code.import_plugin_file(tmp_path / "extra.py")
    with pytest.raises(UserError, match="tidqn trust"):
        local_code.import_module("their_env", "environment")
    assert not (tmp_path / "ran").exists()


def test_a_file_named_like_an_installed_module_does_not_open_the_folder(strangers, tmp_path):
    (tmp_path / "gymnasium.py").write_text(MARK.format(marker=str(tmp_path / "ran")))
    tidqn.configure(env="gymnasium:CartPole-v1")
    assert str(tmp_path) not in sys.path


def test_trust_in_a_module_does_not_reach_what_it_imports(strangers, tmp_path):
    (tmp_path / "their_wrapper.py").write_text("from os import system")
    with pytest.raises(UserError, match="has no wrapper 'system'"):
        tidqn.configure(env="CartPole-v1", wrappers=["their_wrapper.system"])


def test_a_read_only_home_is_no_reason_not_to_train(strangers, tmp_path, monkeypatch):
    strangers("plugins")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "extra.py"))
    assert "extra" in tidqn.configure(env="CartPole-v1", plugins="extra.py").plugins


def test_workers_import_nothing_from_the_working_folder(tiny, tmp_path):
    run = tidqn.train(tiny("CartPole-v1", steps=8), tmp_path / "run", progress=False)
    for module in ("joblib", "numpy", "pickle", "multiprocessing", "jax"):
        (run / f"{module}.py").write_text(MARK.format(marker=str(tmp_path / "ran")))
    program = Path(sys.executable).with_name("tidqn")
    # One game goes to a worker too, and starts no second one.
    line = [program, "evaluate", ".", "--workers=2", "--test-seeds=1", "--episodes=1", "--out=../games"]
    done = subprocess.run(line, cwd=run, capture_output=True, text=True)
    assert (done.returncode, (tmp_path / "ran").exists()) == (0, False), done.stderr
