import unicodedata
from pathlib import Path

import pytest

GRAPH = """\
facts:
  élan: abs(obs[1])
conditions:
  près: obs[0] > 0.3
tasks:
  côte:
    needs: [not près]
    progress: élan
"""


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my.yaml").write_text(GRAPH, encoding="utf-8")


@pytest.mark.parametrize(
    ("added", "message"),
    [
        ("  a: {needs: [b]}\n  b: {needs: [a]}", "line 9: a cycle: a -> b -> a"),
        ("    done: élen > 1", "line 9: unknown fact or condition 'élen'. Did you mean 'élan'?"),
        ("    forbid: [{when: max(1, 2), actions: [0]}]", "line 9: inside { }, a comma ends a value."),
        ("    forbids: [0]", "line 9: unknown key 'forbids' in a task. Did you mean 'forbid'?"),
        ("    progress: 1", "line 9: duplicate key 'progress', first given on line 8"),
        ("    forbid: [lfet]\nactions: [left, right]", "line 9: unknown action 'lfet'. Did you mean 'left'?"),
    ],
)
def test_check_names_the_file_the_line_and_the_mend(command, added, message):
    Path("my.yaml").write_text(GRAPH + added, encoding="utf-8")
    result = command("graph", "check", "my.yaml")
    assert result.returncode == 2
    assert result.stderr.startswith(f"Error: my.yaml, {message}")


def test_check_with_an_environment_warns_and_succeeds(command):
    result = command("graph", "check", "my.yaml", "--env", "MountainCar-v0", "--steps", 100)
    assert result.returncode == 0
    assert "Warning: my.yaml, line 4: condition 'près' never changed: always false." in result.stdout


def test_a_misspelt_shipped_graph_gets_its_nearest_match(command):
    assert "Did you mean 'seaquest'?" in command("graph", "draw", "seaqest").stderr


def test_draw_goes_by_the_ending_or_the_format(command, monkeypatch):
    monkeypatch.setenv("PATH", "")
    command("graph", "draw", "my.yaml")
    command("graph", "draw", "my.yaml", "--format", "Mermaid")
    command("graph", "draw", "my.yaml", "--out", "new/a.PNG", "--out", "a.dot")
    starts = {"my.svg": b"<svg", "my.mmd": b"flowchart", "new/a.PNG": b"\x89PNG", "a.dot": b"digraph"}
    assert all(Path(name).read_bytes().startswith(start) for name, start in starts.items())
    refused = command("graph", "draw", "my.yaml", "--out", "a.pdf")
    assert refused.returncode == 2
    assert "Cannot draw 'a.pdf' as 'pdf'" in refused.stderr


def test_a_dash_prints_the_drawing(command):
    command("graph", "draw", "my.yaml", "--format", "dot")
    printed = command("graph", "draw", "my.yaml", "--format", "dot", "--out", "-").stdout
    assert printed == Path("my.dot").read_text(encoding="utf-8")
    assert not Path("-").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_another_system_draws_the_same(command, encoding):
    Path("other.yaml").write_bytes(unicodedata.normalize("NFD", GRAPH).replace("\n", "\r\n").encode(encoding))
    command("graph", "draw", "my.yaml")
    command("graph", "draw", "other.yaml")
    assert Path("other.svg").read_bytes() == Path("my.svg").read_bytes()
    assert "côte" in Path("my.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("rule", "note"),
    [
        ("forbid: [abs(action - q) > 1]", "reads `action`, which is the last action taken"),
        ("forbid: [{when: action > q, actions: ['*']}]", "It is not the action being judged"),
        ("prefer: [{when: far, actions: [<a>]}, {when: far and <a>, actions: [0]}]", "(through 'far')"),
        ("forbid: [{when: steps > 0, actions: [action]}]", None),
        ("forbid: [{when: abs(<a> - q) > 1, actions: [<a>]}]", None),
        ("done: far and action == 1", None),
    ],
)
def test_check_says_what_action_means_in_a_rule(command, rule, note):
    start = "for_each: {a: [0, 1, 2]}\nfacts: {q: 2, gap: action - q}\nconditions: {far: abs(gap) > 1}\n"
    Path("my.yaml").write_text(f"{start}tasks:\n  stock:\n    {rule}")
    result = command("graph", "check", "my.yaml")
    notes = [line for line in result.stdout.splitlines() if line.startswith("Note: my.yaml, line 6: ")]
    assert result.returncode == 0
    assert [note in line for line in notes] == [True] * bool(note)


def test_check_counts_the_copies_of_for_each_and_notes_its_absence(command):
    tasks = "tasks:\n  open_<door>: {done: \"'<door>' in obs\"}\n"
    Path("my.yaml").write_text(tasks)
    assert "line 2: <door> is plain text in 'open_<door>'" in command("graph", "check", "my.yaml").stdout
    Path("my.yaml").write_text(tasks + "for_each: {door: [red, blue]}")
    assert "is valid (tasks: 2," in command("graph", "check", "my.yaml").stdout
