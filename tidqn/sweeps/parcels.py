"""A job on a machine that shares no disk with the sweep: what is sent there, and what comes back."""

import contextlib
import importlib.machinery
import select
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tidqn.evaluation import storage
from tidqn.files import write_file
from tidqn.runs.folder import Run
from tidqn.settings import local_code
from tidqn.sweeps.jobs import LOG, Job, Order
from tidqn.sweeps.local import Worker
from tidqn.version import __version__

Files = dict[str, bytes]
"""By relative path, in the order in which they are to be written."""

_SECONDS_BETWEEN_LOOKS = 1.0
_RUN, _BASE, _DEMOS = ".run", ".base", ".demos"


@dataclass(frozen=True)
class Parcel:
    version: str
    order: Order
    run: Files
    code: Files
    """The user's plugin files, and modules in the working folder, and folder of demonstrations."""


@dataclass(frozen=True)
class News:
    files: Files
    ended: bool = False
    error: str | None = None
    lost: bool = False


def pack(job: Job, threads: int) -> Parcel:
    settings, run = job.config.settings, Run(job.folder)
    plugins = [Path(name).name if local_code.is_plugin_file(name) else name for name in settings.plugins]
    demos, code = Path(settings.demos).expanduser() if settings.demos else None, _code(job)
    if demos and demos.is_dir():
        files = _read(demos, filter(Path.is_file, demos.rglob("*")))
        code |= {f"{_DEMOS}/{name}": content for name, content in files.items()}
        settings = settings.model_copy(update={"demos": _DEMOS})
    config = replace(job.config, settings=settings.model_copy(update={"plugins": tuple(plugins)}))
    trusted = tuple(local_code.code_of(config.settings))
    base = settings.init_from and _BASE
    order = Order(folder=Path(_RUN), init_from=base, threads=threads, test=job.test, trusted=trusted)
    kept = _read(run.folder, [*_newest(run), *run.folder.glob(LOG)])
    return Parcel(__version__, order, {run.config_file.name: config.to_yaml().encode()} | kept, code)


def pack_base(name: str) -> Files:
    run = Run.find(name)
    # Only its sizes and weights are needed, not the code or the run that it came from.
    installed = tuple(name for name in run.config.settings.plugins if not local_code.is_plugin_file(name))
    settings = run.config.settings.model_copy(
        update={"plugins": installed, "init_from": None, "advice": None}
    )
    own = {name: run.config.plugin_settings[name] for name in installed}
    config = replace(run.config, settings=settings, plugin_settings=own)
    return {run.config_file.name: config.to_yaml().encode()} | _read(run.folder, _newest(run))


def work_on(parcel: Parcel, base: Files) -> Iterator[News]:
    """Runs on the other machine. Yields each new checkpoint without its replay, and then the results."""
    if parcel.version != __version__:
        yield News({}, True, f"The node has tidqn {__version__}, and the sweep has {parcel.version}.")
        return
    scratch = Path(tempfile.mkdtemp(prefix="tidqn-job-"))
    with contextlib.closing(Worker(parcel.order.threads, scratch)) as worker:
        run = Run(scratch / _RUN)
        _write(scratch, parcel.code)
        _write(scratch / _BASE, base)
        receive(run.folder, parcel.run)
        worker.send(parcel.order)
        sent = _newest(run)
        while not select.select([worker], [], [], _SECONDS_BETWEEN_LOOKS)[0]:
            with contextlib.suppress(FileNotFoundError):  # Training has replaced that checkpoint already.
                if (newest := _newest(run)) != sent:
                    yield News(_read(run.folder, newest))
                    sent = newest
        error, lost = worker.answer()
        paths = [*_newest(run), *run.folder.glob(LOG)] if error else _results(run)
        yield News(_read(run.folder, paths), True, error, lost)


def receive(folder: Path, files: Files) -> None:
    """Checkpoints travel without their replay, and the run must know that before it has one of them."""
    checkpoints = Run(folder).checkpoints
    if moved := any(name.startswith(f"{checkpoints.folder.name}/") for name in files):
        checkpoints.folder.mkdir(parents=True, exist_ok=True)
        checkpoints.drop_replay()
    _write(folder, files)
    if moved:
        checkpoints.drop_replay()


def _results(run: Run) -> list[Path]:
    """A summary says that its folder is whole, so those come last, and the evaluation's last of all."""
    paths = [p for p in run.folder.rglob("[!.]*") if p.is_file() and p != run.config_file]
    return sorted(paths, key=lambda path: (path.name == storage.SUMMARY, len(path.parts)))


def _newest(run: Run) -> list[Path]:
    return list(run.checkpoints.states().values())[-1:]


def _code(job: Job) -> Files:
    files = {}
    for name in local_code.code_of(job.config.settings):
        if local_code.is_plugin_file(name):
            files[Path(name).name] = Path(name).read_bytes()
        elif spec := importlib.machinery.PathFinder.find_spec(name.partition(".")[0], [str(Path.cwd())]):
            folders = spec.submodule_search_locations or []
            sources = [path for folder in folders for path in Path(folder).rglob("*.py")]
            files |= _read(Path.cwd(), sources or [Path(str(spec.origin))])
    return files


def _read(folder: Path, paths: Iterable[Path]) -> Files:
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _write(folder: Path, files: Files) -> None:
    for name, content in files.items():
        write_file(folder / name, content)
