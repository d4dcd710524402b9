import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROGRAM = """
from tidqn.models.compiling import cached_njit

@cached_njit(nogil=True)
def double(x):
    return 2 * x

@cached_njit("int64(int64)")
def quadruple(x):
    return double(double(x))

print(quadruple(5), double.targetoptions["nogil"])
"""


def run_in(folder):
    """Its home is below a file, where not even root can make a folder."""
    (folder / "program.py").write_text(PROGRAM)
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(folder / "program.py/home"))
    return subprocess.run(
        [sys.executable, folder / "program.py"], env=os.environ | nowhere, capture_output=True, text=True
    )


def test_code_is_cached_where_a_folder_is_writable(tmp_path):
    ended = run_in(tmp_path)
    assert (ended.stdout, ended.stderr) == ("20 True\n", "")
    assert len(list(tmp_path.glob("__pycache__/*.nbi"))) == 2


@pytest.mark.parametrize(("kind", "content"), [("nbi", b""), ("nbc", bytes(64))])
def test_a_damaged_cache_is_written_anew(tmp_path, kind, content):
    def compile_anew():
        double = runpy.run_path(tmp_path / "program.py", run_name="__main__")["double"]
        assert double(2) == 4
        return sum(double.stats.cache_hits.values())

    (tmp_path / "program.py").write_text(PROGRAM.partition('@cached_njit("')[0])
    compile_anew()
    for path in tmp_path.glob(f"__pycache__/*.{kind}"):
        path.write_bytes(content)
    assert (compile_anew(), compile_anew()) == (0, 1)


def test_code_runs_where_no_folder_is_writable_and_says_so_once(tmp_path):
    (tmp_path / "__pycache__").touch()
    ended = run_in(tmp_path)
    assert (ended.stdout, ended.stderr.count("NUMBA_CACHE_DIR")) == ("20 True\n", 1), ended.stderr


def test_no_other_module_asks_numba_for_a_cache():
    sources = [path for folder in ("tidqn", "models", "plugins") for path in (ROOT / folder).rglob("*.py")]
    assert [path.name for path in sources if "cache=True" in path.read_text()] == ["compiling.py"]
