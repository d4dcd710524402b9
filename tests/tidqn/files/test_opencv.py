"""Each case is what pip leaves behind, laid out in a folder at the front of the import path."""

import os
import subprocess
import sys

import pytest

BOTH = "pip uninstall -y opencv-python opencv-python-headless && pip install"


def load(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return subprocess.run(
        [sys.executable, "-c", "from tidqn.files.opencv import cv2; print(cv2.INTER_AREA)"],
        env=os.environ | {"PYTHONPATH": str(folder)},
        capture_output=True,
        text=True,
    )


WINDOWED = {"opencv_python-4.10.0.dist-info/METADATA": "Name: opencv-python\nVersion: 4.10.0\n"}


def test_one_distribution_loads_in_silence(tmp_path):
    ended = load(tmp_path, {})
    assert (ended.stdout, ended.stderr) == ("3\n", "")


def test_a_build_that_is_not_pips_loads_in_silence(tmp_path):
    ended = load(tmp_path, WINDOWED | {"cv2/__init__.py": "resize, INTER_AREA = None, 7"})
    assert (ended.stdout, ended.stderr) == ("7\n", "")


def test_an_overwritten_distribution_works_and_is_named(tmp_path):
    ended = load(tmp_path, WINDOWED)
    assert ended.stdout == "3\n"
    assert ended.stderr.endswith(f"To get them back: {BOTH} opencv-python\n")


@pytest.mark.parametrize("remains", ["", "raise ImportError('libGL.so.1: cannot open shared object file')"])
def test_a_broken_opencv_is_refused_with_the_command_that_mends_it(tmp_path, remains):
    ended = load(tmp_path, WINDOWED | {"cv2/__init__.py": remains})
    assert "UserError: OpenCV does not load" in ended.stderr
    assert ended.stderr.endswith(f"Mend it with: {BOTH} opencv-python-headless\n")
