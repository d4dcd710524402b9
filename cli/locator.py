"""`tidqn locator`"""

import json
import re
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from tidqn.errors import UserError, suggest
from tidqn.files.claims import new_output

if TYPE_CHECKING:
    from tidqn.plugins.locator.dataset import Examples, Row

app = Typer(help="Make data for Seaquest's diver locator, train it and judge it.", no_args_is_help=True)

DATA = Path("locator-data")
CLASSIFIERS = ("default", "heuristic", "single-label", "multi-label")

Data = Annotated[list[Path] | None, Argument(metavar="[DATA]...", help=f"Data sets; {DATA} if not given.")]
NewData = Annotated[Path, Option(metavar="DATA", help="A new folder for the data set.")]
Classifier = Annotated[str | None, Option(metavar="NAME", help=f"One of {', '.join(CLASSIFIERS)}.")]
WeightsFile = Annotated[Path | None, Option(metavar="FILE", help="Weights in place of those that ship.")]
Seed = Annotated[int, Option(metavar="N", min=0, help="The same seed gives the same result.")]
Start = Annotated[
    str,
    Option(
        metavar="auto|scratch|shipped|FILE",
        help="The first weights. auto: scratch if most frames have the emulator's positions, else shipped.",
    ),
]


@app.command()
def collect(
    sources: Annotated[
        list[str] | None,
        Option(
            "--from",
            metavar="random|scripted|RUN|VIDEO",
            help="Who plays, or a video. Repeat it to mix; random and scripted if not given.",
        ),
    ] = None,
    frames: Annotated[int, Option(metavar="N", min=1, help="How many frames at most.")] = 10_000,
    rate: Annotated[float, Option(metavar="FPS", help="Frames taken for each second of play.")] = 3.0,
    levels: Annotated[str, Option(metavar="0-6|0,2", help="The levels at which games start.")] = "0-6",
    seed: Seed = 0,
    replay: Annotated[
        Path | None, Option(metavar="DATA", help="Regenerate the frames of these labels instead.")
    ] = None,
    out: NewData = DATA,
) -> None:
    """Take frames from play, labelled by the emulator, or from a video."""
    from tidqn.plugins.locator import collecting

    if replay and sources:
        raise UserError("--replay plays the recorded games again, so it takes no --from.")
    with _progress("Collecting", None if replay else frames) as advance:
        if replay:
            rows = collecting.replay(replay, out, advance)
        else:
            sources = sources or ["random", "scripted"]
            rows = collecting.collect(out, sources, frames, rate, _levels(levels), seed, advance)
    _describe(rows, out)


@app.command("import")
def import_(
    source: Annotated[Path, Argument(metavar="FOLDER", help="Images, with any CSV; or the CSV itself.")],
    labels: Annotated[Path | None, Option(metavar="FILE", help="The CSV, if not the folder's only.")] = None,
    out: NewData = DATA,
) -> None:
    """Read your own images, and their labels if you have any.

    The CSV's columns are file_name, no_diver, up_left, down_left, up_right and down_right, and if you like
    label (the nearest diver's quadrant) and game. Other columns are kept.
    """
    from tidqn.plugins.locator.importing import import_images

    _describe(import_images(source, out, labels), out)


@app.command()
def label(
    data: Annotated[Path, Argument(metavar="[DATA]", help="A data set.")] = DATA,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="On 127.0.0.1; 0 for any free.")] = 0,
    browser: Annotated[bool, Option(help="Open the page in a browser, when run from a terminal.")] = True,
    classifier: Classifier = None,
    weights: WeightsFile = None,
) -> None:
    """Label or correct frames in a browser, the least certain first."""
    import webbrowser

    from tidqn.plugins.locator.dataset import command
    from tidqn.plugins.locator.labelling import LabelServer
    from tidqn.plugins.locator.queue import Queue
    from tidqn.plugins.locator.weights import load_weights

    with LabelServer(Queue(data, load_weights(_classifier(classifier), weights)), port) as server:
        print(f"Label at {server.url} (each change is saved; Ctrl-C stops)", flush=True)
        # Without a display, Python falls back on a text browser, which would block the server.
        if browser and sys.stdout.isatty():
            with suppress(webbrowser.Error):
                if type(webbrowser.get()) not in (webbrowser.GenericBrowser, webbrowser.Elinks):
                    webbrowser.open(server.url)
        with suppress(KeyboardInterrupt):
            server.serve_forever()
    with server.lock:  # A change may be half written.
        counts = server.queue.counts()
    print(
        f"\n{counts['checked']:,} of {counts['all']:,} frames are checked, and {counts['unlabelled']:,} have "
        f"no labels. Next: {command('train', data)}"
    )


@app.command()
def train(
    data: Data = None,
    classifier: Classifier = None,
    updates: Annotated[int, Option(metavar="N", min=1, help="Batches of 32 frames.")] = 6000,
    start: Start = "auto",
    seed: Seed = 0,
    out: Annotated[Path, Option(metavar="FILE", help="A new file for the weights.")] = Path("locator.npz"),
) -> None:
    """Train a network on labelled frames, and test it on new games."""
    from tidqn.plugins.locator.evaluation import judge_on_new_games
    from tidqn.plugins.locator.training import Trainer, starting_weights

    name = _classifier(classifier) or "default"
    if name == "heuristic":
        raise UserError("The heuristic classifier has nothing to train. Choose another --classifier.")
    if out.is_dir():
        raise UserError(f"{out} is a folder. Give --out a file's name, such as {out / 'locator.npz'}.")
    with new_output(out) as draft:
        examples = _load_examples(data or [DATA])
        first = starting_weights(name, examples, start)
        print(
            f"Training {name} from {'trained weights' if first else 'scratch'} on {len(examples.labels):,} "
            f"frames, {examples.corrected.sum():,} of them checked or corrected."
        )
        _use_one_thread()
        with _progress("Training", updates) as advance:
            weights = Trainer(name).fit(examples, updates, seed, first, advance=advance)
        draft.write_bytes(weights.content)
    # `--set` reads its value as YAML, where a name such as `a #2.npz` or `1e3` needs quotes of its own.
    path = str(out) if re.fullmatch(r"[\w./-]+\.npz", str(out)) else json.dumps(str(out), ensure_ascii=False)
    setting = shlex.quote(f"locator.weights={path}")
    print(f"Wrote {out}. Use it with: tidqn train --plugins shaping,locator --set {setting}", flush=True)
    print(judge_on_new_games(weights, examples))


@app.command()
def evaluate(
    data: Data = None,
    classifiers: Annotated[
        str | None,
        Option("--classifier", "--classifiers", metavar="a,b|all", help=f"Of {', '.join(CLASSIFIERS)}."),
    ] = None,
    folds: Annotated[int, Option(metavar="N", min=2, help="Folds, each of whole games.")] = 10,
    updates: Annotated[int, Option(metavar="N", min=1, help="Batches of 32 frames in each fold.")] = 2000,
    start: Start = "auto",
    trained: Annotated[bool, Option("--trained", help="Test the shipped weights; train nothing.")] = False,
    weights: Annotated[Path | None, Option(metavar="FILE", help="Test these weights; train nothing.")] = None,
    seed: Seed = 0,
    out: Annotated[Path, Option(metavar="DIR", help="A new folder for the report.")] = Path("locator-report"),
) -> None:
    """Cross-validate classifiers by game, or test trained weights."""
    from tidqn.plugins.locator import dataset
    from tidqn.plugins.locator.evaluation import cross_validate, score_trained, split_by_game
    from tidqn.plugins.locator.report import write_report
    from tidqn.plugins.locator.training import starting_weights
    from tidqn.plugins.locator.weights import load_weights

    listed: Sequence[str | None] = CLASSIFIERS if classifiers == "all" else (classifiers or "").split(",")
    names = list(dict.fromkeys(map(_classifier, listed)))
    fixed = {name: load_weights(name, weights) for name in names if trained or weights or name == "heuristic"}
    with dataset.new_folder(out) as folder:
        examples = _load_examples(data or [DATA])
        firsts = {
            name: starting_weights(name or "default", examples, start) for name in names if name not in fixed
        }
        split = split_by_game(examples.game, folds)
        _use_one_thread()
        with _progress("Cross-validating", len(firsts) * len(split) * updates) as advance:
            outcomes = [
                score_trained(fixed[name], examples)
                if name in fixed
                else cross_validate(name or "default", examples, split, updates, seed, firsts[name], advance)
                for name in names
            ]
        report = write_report(folder, outcomes, examples, split)
    print(re.sub(r"\n###.*\n\n!\[.*\n", "", report))
    print(f"Wrote {out / 'report.html'}, which also shows the worst mistakes.")


@app.command()
def predict(
    images: Annotated[list[str], Argument(metavar="IMAGE...", help="Whole screens, with any border.")],
    as_json: Annotated[bool, Option("--json", help="Print one JSON object a line.")] = False,
    classifier: Classifier = None,
    weights: WeightsFile = None,
) -> None:
    """Say which quadrants of each image hold a diver."""
    from tidqn.plugins.locator.classifiers import predict_files
    from tidqn.plugins.locator.labels import LABELS
    from tidqn.plugins.locator.weights import load_weights

    found = predict_files([Path(image) for image in images], load_weights(_classifier(classifier), weights))
    for image, row in zip(images, found.tolist(), strict=True):
        labels = dict(zip(LABELS, row, strict=True))
        names = " ".join(name for name in LABELS if labels[name])
        print(json.dumps({"file": image, **labels}) if as_json else f"{image}: {names}")


def _classifier(text: str | None) -> str | None:
    name = (text or "").strip().lower().replace("_", "-")
    if name and name not in CLASSIFIERS:
        raise UserError(f"There is no classifier '{text}'. {suggest(name, CLASSIFIERS)}")
    return name or None


def _levels(text: str) -> list[int]:
    levels: list[int] = []
    for part in text.replace(" ", "").split(","):
        span = re.fullmatch(r"(\d\d?)(?:-(\d\d?))?", part)
        if not span or int(span[2] or span[1]) < int(span[1]):
            raise UserError(f"--levels takes levels from 0 to 99, as in 0-6 or 0,2,4, not '{text}'.")
        levels += range(int(span[1]), int(span[2] or span[1]) + 1)
    return levels


def _load_examples(folders: Sequence[Path]) -> "Examples":
    from tidqn.plugins.locator import dataset

    examples = dataset.load_examples(folders)
    for folder in folders:
        rows = dataset.read_rows(folder)
        if unlabelled := sum(not row.labels for row in rows):
            print(
                f"{unlabelled:,} of the {len(rows):,} frames in {folder} have no labels, and are left out. "
                f"Label them with: {dataset.command('label', folder)}"
            )
    return examples


def _use_one_thread() -> None:
    """Times are for one thread, and a result must not depend on the number of cores."""
    from tidqn.backend import limit_threads
    from tidqn.files.opencv import cv2

    limit_threads(1)
    cv2.setNumThreads(1)


def _describe(rows: Sequence["Row"], folder: Path) -> None:
    from tidqn.plugins.locator.dataset import command
    from tidqn.plugins.locator.labels import LABELS

    labelled = [row.labels for row in rows if row.labels]
    print(f"Wrote {len(rows):,} frames from {len({row.game for row in rows}):,} game(s) to {folder}.")
    if labelled:
        print(", ".join(f"{name} {sum(row[i] for row in labelled):,}" for i, name in enumerate(LABELS)))
    if len(labelled) < len(rows):
        print(f"{len(rows) - len(labelled):,} have no labels yet. Next: {command('label', folder)}")


@contextmanager
def _progress(title: str, total: int | None) -> Iterator[Callable[[], object]]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    hidden = total == 0 or not console.is_terminal
    with Progress(console=console, transient=True, disable=hidden) as progress:
        task = progress.add_task(title, total=total)
        yield lambda: progress.advance(task)
