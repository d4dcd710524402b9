import shutil
from pathlib import Path

import pytest

from tidqn import UserError, __version__
from tidqn.evaluation.protocol import THESIS_TEST_SEEDS, THESIS_TRAIN_SEEDS
from tidqn.plugins.seaquest.published import published
from tidqn.runs import preflight
from tidqn.sweeps.costs import Cost, account, costs_of, fitting_workers
from tidqn.sweeps.jobs import run_folder
from tidqn.sweeps.options import read_request
from tidqn.sweeps.plan import plan

EXAMPLES = Path(__file__).parents[3] / "examples"
CAR = EXAMPLES / "sweeps" / "mountain-car.yaml"


@pytest.fixture
def jobs_of(tmp_path):
    def make(config=CAR, settings=None, **options):
        return plan(*read_request(config, settings or {}, options), tmp_path / "out")

    return make


def test_the_thesis_grid_is_one_config(jobs_of):
    base, *jobs = every = jobs_of(EXAMPLES / "sweeps" / "thesis.yaml")
    assert (base.config.settings.steps, list(base.config.plugins)) == (20_000_000, ["seaquest"])
    expected = [(variant, seed) for seed in THESIS_TRAIN_SEEDS for variant in published()]
    assert [(job.config.label, job.config.settings.seed) for job in jobs] == expected
    starts = {(job.config.settings.steps, job.config.settings.init_from, job.base) for job in jobs}
    assert starts == {(5_000_000, str(base.folder), base)}
    assert (base.test.seeds, base.test.episodes) == (list(THESIS_TEST_SEEDS), 100)
    assert str(base.test.conditions.protocol).startswith("sticky actions 0, epsilon 0, up to 100 random")
    # A million frames of 84 x 84 bytes, and the process that holds them.
    assert 7.1e9 < costs_of(every[:1])[base].memory < 8.5e9


def test_a_grid_crosses_settings_and_a_plugins_axis_is_for_its_users(jobs_of):
    jobs = jobs_of(seeds="1", grid={"hidden": [[8], [8, 8]], "shaping.prefer": [True, False]})
    assert [job.config.label for job in jobs] == [
        "baseline (hidden=8)",
        "baseline (hidden=8+8)",
        *(f"taught (hidden={h}, shaping.prefer={p})" for h in ("8", "8+8") for p in (True, False)),
    ]
    last = jobs[-1].config
    assert (last.settings.hidden, last.plugin_settings["shaping"].prefer) == ((8, 8), False)
    assert jobs[-2].config.plugin_settings["shaping"].prefer


def test_paths_in_a_config_count_from_its_folder(jobs_of, tmp_path):
    for name in ("a.yaml", "b.yaml"):
        shutil.copy(EXAMPLES / "mountain-car" / "graph.yaml", tmp_path / name)
    (tmp_path / "mine.yaml").write_text("plugins: [shaping]")
    config = tmp_path / "sweep.yaml"
    config.write_text(
        "Env: MountainCar-v0\nSweep:\n  Variants: mine.yaml\n  seeds: 3\n  grid: {graph: 'a.yaml, b.yaml'}"
    )
    assert list(map(str, jobs_of(config))) == ["mine (graph=a.yaml), seed 3", "mine (graph=b.yaml), seed 3"]


def test_a_run_with_other_settings_is_never_taken_for_done(jobs_of):
    jobs_of(seeds="1")[0].prepare()
    assert len(jobs_of(seeds="1-2", settings={"threads": 1}, episodes=7)) == 8
    with pytest.raises(UserError, match="trained with n_step=3, and this sweep asks for 5"):
        jobs_of(seeds="1", settings={"n_step": 5})


def test_another_test_is_played_into_another_folder(jobs_of):
    changes = [{}, {"episodes": 4}, {"test_seeds": "1"}, {"epsilon": 0.0}]
    assert len({jobs_of(seeds="1", **change)[0].evaluation for change in changes}) == 4


def test_any_name_gets_its_own_folder_inside_the_sweep(tmp_path):
    folders = [
        run_folder(tmp_path, name, 1) for name in ("a", "A", "a b", "a/b", "../a", "..", "", "x" * 999)
    ]
    assert len({str(folder).lower() for folder in folders}) == len(folders)
    assert {folder.resolve().parent.parent for folder in folders} == {tmp_path / "runs"}


def test_workers_are_sized_to_cores_memory_and_jobs(jobs_of, monkeypatch):
    costs = dict.fromkeys(jobs_of(), Cost(60, 10**9, 0, 0))
    monkeypatch.setattr("tidqn.sweeps.costs.all_cores", lambda: 8)
    for gigabytes, cpus, fitting in ((100, None, 8), (100, 4, 2), (4, None, 3), (1, None, 1)):
        monkeypatch.setattr(preflight, "total_memory", lambda size=gigabytes: size * 10**9)
        assert fitting_workers(costs, cpus) == fitting
    monkeypatch.setattr(preflight, "total_memory", lambda: 10**12)
    assert fitting_workers(dict(list(costs.items())[:2]), None) == 2


def test_the_estimate_adds_up_as_by_hand(jobs_of):
    jobs = jobs_of(seeds="1", base_steps=1000)
    text = account(dict.fromkeys(jobs, Cost(600, 10**9, 5 * 10**6, 10**6)), 3)
    # The base alone, then four jobs in two rounds.
    assert "time: 30.0 min (50.0 min on one core)" in text
    assert "memory: 3.0 GB" in text
    assert "disk: 17 MB at the peak, 5 MB at the end" in text


def test_a_sweep_goes_on_with_its_own_text_of_a_shipped_graph(tmp_path):
    def planned(seeds):
        return plan(*read_request(None, {}, {"variants": "baseline", "seeds": seeds}), tmp_path)

    (first,) = planned("1")
    first.prepare()
    stored = first.folder / "config.yaml"
    text = stored.read_text().replace(f"tidqn: {__version__}", "tidqn: 0.1.0")
    stored.write_text(text.replace("penalty: 2", "penalty: 7"))
    with pytest.warns(UserWarning, match="goes on with their graph_digest"):
        assert ["penalty: 7" in job.config.graph_text for job in planned("1,2")] == [True, True]
