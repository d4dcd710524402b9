import subprocess
import sys

import pytest

from tidqn import UserError
from tidqn.files import write_file
from tidqn.files.claims import claim, new_output


def names(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*"))


@pytest.mark.parametrize("take", [claim, new_output])
def test_a_second_command_is_refused_and_leaves_the_first_its_output(tmp_path, take):
    out = tmp_path / "out"
    with take(out) as draft:
        write_file(draft / "scores", b"first")
        for _ in range(2):
            with pytest.raises(UserError, match=f"{out} is in use"), take(out):
                pass
    assert names(tmp_path) == ["out", "out/scores"]


@pytest.mark.parametrize("take", [claim, new_output])
def test_a_command_that_fails_before_it_writes_leaves_nothing(tmp_path, take):
    with pytest.raises(KeyError), take(tmp_path / "new" / "out"):
        raise KeyError
    assert names(tmp_path) == []


def test_files_appear_together_or_not_at_all_and_are_never_replaced(tmp_path):
    out = tmp_path / "agent.keras"
    with pytest.raises(FileNotFoundError), new_output(out, "agent.json") as draft:
        draft.with_name("agent.json").write_text("described")
    assert names(tmp_path) == []
    with new_output(out, "agent.json") as draft:
        draft.with_name("agent.json").write_text("described")
        draft.write_text("weights")
    for again in (new_output(out), new_output(tmp_path / "other.keras", "agent.json")):
        with pytest.raises(UserError, match="already exists"), again:
            pass
    assert (names(tmp_path), out.read_text()) == (["agent.json", "agent.keras"], "weights")


def test_the_retry_clears_what_a_kill_left(tmp_path):
    killed = (
        "import os, pathlib; from tidqn.files import atomic_write, claims\n"
        "with claims.new_output(pathlib.Path('new')) as draft, atomic_write(pathlib.Path('log[1]')):\n"
        "    draft.mkdir(); (draft / 'half').touch(); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", killed], cwd=tmp_path).returncode == 9
    assert len(list(tmp_path.glob(".*.partial"))) == 2
    with new_output(tmp_path / "new") as draft:
        draft.mkdir()
    write_file(tmp_path / "log[1]", b"")
    assert names(tmp_path) == ["log[1]", "new"]
