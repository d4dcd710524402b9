"""`tidqn.sweep`: variants by training seeds, then evaluation and the report."""

import contextlib
import json
import platform
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tidqn.errors import UserError, unknown_format
from tidqn.evaluation import recordings, storage
from tidqn.evaluation.entrants import settings_of
from tidqn.evaluation.protocol import check_goal
from tidqn.evaluation.results import Evaluation, Played, without_machine_paths
from tidqn.files import write_file
from tidqn.files.claims import claim
from tidqn.runs.folder import Run
from tidqn.runs.progress import Progress
from tidqn.runs.transfer import steps_behind
from tidqn.sweeps.cluster import RayPool
from tidqn.sweeps.costs import account, costs_of, fitting_workers
from tidqn.sweeps.jobs import Job
from tidqn.sweeps.local import LocalPool
from tidqn.sweeps.options import Options, read_request
from tidqn.sweeps.plan import plan
from tidqn.sweeps.schedule import Pool, run_jobs

FORMAT = 1
_MARKER = storage.SWEEP_MARKER


class FailedJobsError(RuntimeError):
    """Raised once every other job is done and the report is written."""


def sweep(
    out: str | Path,
    *,
    config: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    ray: str | None = None,
    dry_run: bool = False,
    progress: bool = True,
    **options: Any,
) -> Path:
    """Train and evaluate each variant with each seed, and report. Called again, it does only what is left.

    `settings` are for every run, as in `configure`. `options` are the other flags of `tidqn sweep`.
    If jobs fail, the report names them and a `RuntimeError` follows.

        sweep("car", variants=["baseline", "taught"], seeds=[1, 2, 3], settings={"steps": 100_000})
    """
    # Workers are watched with `select` on pipes, and stopped by POSIX signals.
    if platform.system() == "Windows" and not dry_run:
        raise UserError(
            "Sweeps need Linux or macOS. On Windows, use WSL, or run `tidqn train` for each variant and seed "
            "and then `tidqn evaluate` on all the runs."
        )
    folder, display = Path(out), Progress(progress)
    asked, shared = read_request(config, settings or {}, options)
    for flag in ("gpus", "retries"):
        if ray is None and options.get(flag):
            raise UserError(f"--{flag} is for jobs on a Ray cluster. Give --ray too, or drop it.")
    _check_folder(folder)
    jobs = plan(asked, shared, folder)
    check_goal(asked.goal, any(job.config.settings.eval_every for job in jobs))
    costs = costs_of(jobs)
    workers = asked.workers or fitting_workers(costs, asked.cpus)
    if dry_run:
        display.say(account(costs, workers))
        return folder

    left = [job for job in jobs if not job.done]
    pool: Pool = LocalPool(workers, asked.cpus, {job.base for job in left})
    if ray is not None and left:
        pool = RayPool(ray, asked, costs)
    with contextlib.ExitStack() as stack:
        try:
            for job in {job.config.label: job for job in left}.values():
                pool.check(job)
            stack.enter_context(claim(folder))
            _check_folder(folder)  # Another command may have finished in it since the first check.
            write_file(folder / _MARKER, json.dumps({"format": FORMAT}).encode() + b"\n")
            display.say(f"{len(jobs):,} jobs, {len(jobs) - len(left):,} already done, in {folder}")
            failures = run_jobs(jobs, pool, display)
        except KeyboardInterrupt:
            display.say("Stopping. The same command goes on from here. Press Ctrl-C again to stop unsaved.")
            raise
        finally:
            pool.close()
        evaluation = _collect(jobs, failures, folder, asked)
        storage.save(evaluation, folder)

        from tidqn.reports.writer import write_report

        display.say(write_report(evaluation, folder))
    if evaluation.missing:
        raise FailedJobsError(
            f"{len(evaluation.missing):,} of {len(jobs):,} jobs failed. The same command tries those again."
        )
    return folder


def _check_folder(folder: Path) -> None:
    marker = folder / _MARKER
    if not marker.exists():
        names = [path.name for path in folder.glob("*")]
        if folder.is_file() or any(name[0] != "." or name == storage.UNFINISHED for name in names):
            raise UserError(f"{folder} already exists and is not a sweep. Choose another --out.")
        return
    try:
        version = json.loads(marker.read_bytes())["format"]
    except (KeyError, TypeError, ValueError):
        raise UserError(f'{marker} is damaged. It should hold {{"format": {FORMAT}}}.') from None
    if version != FORMAT:
        raise unknown_format(marker, version, FORMAT)


def _collect(jobs: Sequence[Job], failures: Mapping[Job, str], out: Path, asked: Options) -> Evaluation:
    runs, games, missing = [], [], []
    bases = {job.base for job in jobs}
    # A base run goes last, since the first variant is the baseline if none is called so.
    for job in sorted(jobs, key=lambda job: job in bases):
        if job in failures:
            missing.append(f"{job}: {failures[job]}")
            continue
        try:
            [found] = storage.load(job.evaluation).played
            actions = recordings.recording_file(job.evaluation, found.run.digest).read_bytes()
        except (OSError, ValueError) as error:
            missing.append(f"{job}: {error} Delete {job.evaluation} to have it played again.")
            continue
        write_file(recordings.recording_file(out, found.run.digest), actions)
        # The job knew these by their paths on the machine where it ran.
        settings = settings_of(job.config)
        if job.base is not None:
            settings["init_from"] = job.base.folder.relative_to(out).as_posix()
        here = {
            "source": job.folder.relative_to(out).as_posix(),
            "settings": settings,
            "base_steps": steps_behind(job.config, Run(job.folder)),
        }
        runs.append(found.run.model_copy(update=here))
        games.append(found.games)
    played = list(map(Played, without_machine_paths(runs), games))
    return Evaluation(jobs[0].test.conditions, played, missing, baseline=asked.baseline, goal=asked.goal)
