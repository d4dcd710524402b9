"""The sweep files behind the manual's figures and examples."""

from pathlib import Path

import pytest

from tidqn.evaluation.results import check_goal
from tidqn.settings.variants import read_variant
from tidqn.sweeps.options import read_request
from tidqn.sweeps.plan import plan

ROOT = Path(__file__).parents[3]
FOLDERS = ("examples/sweeps", "benchmarks/sweeps", "benchmarks/sweeps/suite")
EXTRAS = {"highway": "highway_env", "lunar-lander": "Box2D"}
# test_plan.py checks the thesis's sweep in full.
SWEEPS = [path for name in FOLDERS for path in sorted((ROOT / name).glob("*.yaml")) if path.stem != "thesis"]


@pytest.mark.filterwarnings("ignore:Plugin .* is left out")
@pytest.mark.parametrize("path", SWEEPS, ids=lambda path: str(path.relative_to(ROOT)))
def test_every_shipped_sweep_plans(path, tmp_path, monkeypatch):
    for name in ("office", "crafting"):
        monkeypatch.syspath_prepend(ROOT / "examples" / name)
    options, shared = read_request(path, {}, {})
    if extra := EXTRAS.get(path.stem):
        pytest.importorskip(extra, reason="needs the extra `examples`")
    jobs = plan(options, shared, tmp_path)
    check_goal(options.goal, all(job.config.settings.eval_every for job in jobs))
    assert {job.config.label.partition(" (")[0] for job in jobs} >= {Path(v).stem for v in options.variants}
    assert f"tidqn sweep --config {path.relative_to(ROOT).as_posix()} " in path.read_text()


@pytest.mark.parametrize("part", ["milestones", "novelty", "rehearsal", "practice", "targets"])
def test_an_ablation_is_guided_but_for_one_component(part):
    expected = read_variant("guided") | {"variant": f"no-{part}"}
    for key in ("plugins", "optional_plugins"):
        expected[key] = [name for name in expected[key] if name != part]
    if part == "targets":
        expected |= {"munchausen": 0, "clipped_double": False, "cut_returns": False}
    assert read_variant(ROOT / "benchmarks" / "sweeps" / "variants" / f"no-{part}.yaml") == expected
