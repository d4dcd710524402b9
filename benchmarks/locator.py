"""The locator's speed beside the emulator's, and its accuracy on image files that are not clean frames.

    python benchmarks/locator.py speed --out results/locator/speed.json
    python benchmarks/locator.py images DATA --out results/locator/images.json

DATA is a data set with its frames, such as `data/labels/test` after `tidqn locator collect --replay`.
"""

import argparse
import itertools
import json
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
from record import hardware

from tidqn.backend import limit_threads
from tidqn.plugins.locator import games
from tidqn.plugins.locator.classifiers import predict_files
from tidqn.plugins.locator.dataset import read_rows
from tidqn.plugins.locator.frames import read_frame
from tidqn.plugins.locator.plugin import Locator
from tidqn.plugins.locator.weights import load_weights

ROUNDS = 20
CASES = [
    *[("default", batch) for batch in (1, 16, 32, 64)],
    *[(classifier, 32) for classifier in ("heuristic", "single-label", "multi-label")],
]
IMAGES = {
    "clean": (".png", (160, 210), cv2.INTER_NEAREST, cv2.COLOR_RGB2BGR),
    "grey": (".png", (160, 210), cv2.INTER_NEAREST, cv2.COLOR_RGB2GRAY),
    "480x630, blocks": (".png", (480, 630), cv2.INTER_NEAREST, cv2.COLOR_RGB2BGR),
    "512x512, smoothed": (".png", (512, 512), cv2.INTER_LINEAR, cv2.COLOR_RGB2BGR),
    "240x315, smoothed": (".png", (240, 315), cv2.INTER_LINEAR, cv2.COLOR_RGB2BGR),
    "JPEG, quality 75": (".jpg", (160, 210), cv2.INTER_NEAREST, cv2.COLOR_RGB2BGR),
    "84x84, grey": (".png", (84, 84), cv2.INTER_AREA, cv2.COLOR_RGB2GRAY),
}


def speed() -> dict[str, Any]:
    """Medians over rounds, in each of which the emulator and every case take a turn, on one thread."""
    emulator = games.Emulator()
    plugins = {}
    for classifier, _ in CASES:
        plugins[classifier] = plugin = Locator(Locator.Settings(classifier=classifier))
        plugin.setup(SimpleNamespace(env=SimpleNamespace(game="seaquest"), restored=True))
    steps, cases = [], {case: [] for case in CASES}
    for seed in range(ROUNDS):
        played = emulator.play(seed % 7, games.load_player("random")(np.random.default_rng(seed)))
        start = time.perf_counter()
        views = list(itertools.islice(played, 192))
        steps.append((time.perf_counter() - start) / len(views))
        frames = np.stack([view.frame for _, view in views])
        for (classifier, batch), seconds in cases.items():
            for first in range(0, len(frames) - batch + 1, max(batch, 16)):
                step = SimpleNamespace(observation=frames[first : first + batch].copy())
                start = time.perf_counter()
                plugins[classifier].extract_facts(step)
                seconds.append((time.perf_counter() - start) / batch)
    return {
        "emulator_microseconds_per_step": round(np.median(steps) * 1e6),
        "locator": [
            {
                "classifier": classifier,
                "batch": batch,
                "microseconds_per_frame": round(np.median(seconds) * 1e6, 1),
                "share_of_emulator": round(np.median(seconds) / np.median(steps), 3),
            }
            for (classifier, batch), seconds in cases.items()
        ],
    }


def images(data: Path, count: int = 1000) -> dict[str, Any]:
    """Subset accuracy of `predict` on frames with divers, spread evenly over the data set."""
    rows = [row for row in read_rows(data) if row.labels and not row.labels[0]]
    rows = [rows[index] for index in np.linspace(0, len(rows) - 1, count).astype(int)]
    frames = [read_frame(data / row.file_name) for row in rows]
    accuracy = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, (suffix, size, method, colours) in IMAGES.items():
            paths = [Path(scratch, f"{index}{suffix}") for index in range(count)]
            options = [cv2.IMWRITE_JPEG_QUALITY, 75] if suffix == ".jpg" else []
            for path, frame in zip(paths, frames, strict=True):
                cv2.imwrite(
                    path, cv2.resize(cv2.cvtColor(frame, colours), size, interpolation=method), options
                )
            said = predict_files(paths, load_weights())
            accuracy[name] = (said == [row.labels for row in rows]).all(axis=1).mean()
    return {"frames_with_divers": count, "subset_accuracy": accuracy}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=("speed", "images"))
    parser.add_argument("data", type=Path, nargs="?", default=Path("locator-data"))
    parser.add_argument("--out", type=Path)
    arguments = parser.parse_args()
    limit_threads(1)
    cv2.setNumThreads(1)
    result = speed() if arguments.measure == "speed" else images(arguments.data)
    origin = {"command": f"python benchmarks/locator.py {arguments.measure}", "hardware": hardware()}
    text = json.dumps(origin | result, indent=1)
    print(text)
    if arguments.out:
        arguments.out.write_text(text + "\n")


if __name__ == "__main__":
    main()
