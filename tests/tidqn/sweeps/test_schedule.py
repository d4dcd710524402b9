import pytest

import tidqn
from tidqn.runs.progress import Progress
from tidqn.sweeps.jobs import Ending, Job
from tidqn.sweeps.schedule import run_jobs


class Unlucky:
    """A pool in which every job ends in one way."""

    capacity, retries = 1, 2

    def __init__(self, lost):
        self.lost, self.started = lost, []

    def start(self, job):
        self.started.append(job)

    def wait(self, seconds):
        return [Ending(self.started[-1], "It broke.", self.lost)]


@pytest.mark.parametrize(("lost", "tries"), [(True, 3), (False, 1)])
def test_only_a_lost_job_is_tried_again_and_not_for_ever(tmp_path, monkeypatch, lost, tries):
    monkeypatch.setattr(Job, "done", False)
    jobs = [Job(tidqn.configure(env="Corridor-v0"), tmp_path / name, None) for name in "ab"]
    pool = Unlucky(lost)
    assert run_jobs(jobs, pool, Progress(False)) == dict.fromkeys(jobs, "It broke.")
    assert pool.started == [jobs[0]] * tries + [jobs[1]] * tries
