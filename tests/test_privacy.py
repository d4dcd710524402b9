"""Nothing leaves the machine unasked, and nobody is sent to a stranger's package. No test connects."""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SOURCE = ("tidqn", "cli", "models", "plugins")
SWITCHES = {"ORT_DISABLE_TELEMETRY": "1", "RAY_USAGE_STATS_ENABLED": "0"}

BY_NAME = re.compile(r"(?:pip\w? install|uv add|uv tool install|uvx) [^\n`#&;]*(?<![\w./])tidqn\b|\btidqn\[")
"""tidqn is on no package index, so that name there could be anyone's."""
REMOTE = re.compile(r"(?:https?:|wss?:|(?<=[\"'(]))//(?!127\.0\.0\.1|www\.w3\.org/2000/svg|\{)[\w.-]+")


def matches(pattern, *places):
    kinds = {".py", ".md", ".html", ".j2", ".css", ".js", ".yaml"}
    paths = [path for place in places for path in (ROOT / place, *(ROOT / place).rglob("*"))]
    texts = {path: path.read_text() for path in paths if path.suffix in kinds}
    assert len(texts) > 100
    return [(str(path), found) for path, text in texts.items() for found in pattern.findall(text)]


def test_importing_tidqn_turns_telemetry_off_before_any_library_loads():
    program = f"import os, sys, tidqn; print(*map(os.getenv, {[*SWITCHES]}), "
    program += "*{'ray', 'onnxruntime'} & {*sys.modules})"
    clean = {name: value for name, value in os.environ.items() if name not in SWITCHES}
    done = subprocess.run([sys.executable, "-c", program], env=clean, capture_output=True, check=True)
    assert done.stdout.decode().split() == [*SWITCHES.values()]


@pytest.mark.parametrize(
    ("name", "file", "words"),
    [
        ("onnxruntime", "Privacy.md", "ORT_DISABLE_TELEMETRY=1"),
        ("ray", "_common/usage/usage_constants.py", '"RAY_USAGE_STATS_ENABLED"'),
    ],
)
def test_the_installed_library_still_has_its_switch(name, file, words):
    if (spec := importlib.util.find_spec(name)) is None:
        pytest.skip(f"needs {name}")
    assert words in (Path(spec.origin).parent / file).read_text()


def test_no_source_or_page_names_a_remote_address():
    for remote in ('<script src="https://cdn.example/a.js">', "@import url(//fonts.example/a.css)"):
        assert REMOTE.search(remote)
    assert matches(REMOTE, *SOURCE) == []


def test_no_message_or_page_says_to_install_tidqn_by_name():
    for advice in ("pip install 'tidqn[onnx]'", "pip install -U tidqn", "uv add tidqn", "needs tidqn[ray]"):
        assert BY_NAME.search(advice)
    assert matches(BY_NAME, *SOURCE, "docs", "examples", "benchmarks", "README.md", "CHANGELOG.md") == []
