import sys

import pytest

from tidqn import UserError
from tidqn.sweeps import parcels
from tidqn.sweeps.options import read_request
from tidqn.sweeps.plan import plan


@pytest.fixture
def jobs_of(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "swept_rule", raising=False)
    (tmp_path / "swept_rule.py").write_text("def lean(obs):\n    return int(obs[2] > 0)\n")
    (tmp_path / "logs" / "data").mkdir(parents=True)
    (tmp_path / "logs" / "data" / "metadata.json").write_text("{}")

    def make(advice="swept_rule:lean", **options):
        settings = {"env": "CartPole-v1", "advice": advice, "demos": "logs"}
        return plan(*read_request(None, settings, {"seeds": "1", **options}), tmp_path / "out")

    return make


def test_advice_and_demos_go_to_the_taught_variants_alone(jobs_of):
    jobs = jobs_of(variants="baseline,taught,guided", base_steps=100)
    taught = "swept_rule:lean", "logs"
    found = {job.config.label: (job.config.settings.advice, job.config.settings.demos) for job in jobs}
    assert found == {"base": (None, None), "baseline": (None, None), "taught": taught, "guided": taught}


def test_advice_that_no_job_would_get_is_refused(jobs_of):
    with pytest.raises(UserError, match="No variant here takes advice"):
        jobs_of(grid={"gamma": [0.9, 0.99]})
    with pytest.raises(UserError, match="advice as module:function"):
        jobs_of(lambda obs: 0, variants="baseline,taught")


def test_a_job_takes_its_advice_and_its_folder_of_demos_to_another_machine(jobs_of):
    parcel = parcels.pack(jobs_of(variants="taught")[0], threads=1)
    assert parcel.code.keys() == {"swept_rule.py", ".demos/data/metadata.json"}
    assert parcel.order.trusted == ("swept_rule",)
    assert b"demos: .demos" in parcel.run["config.yaml"]
