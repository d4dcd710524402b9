"""The labelling page: a queue of a data set's frames, and the loopback server that shows it."""

import dataclasses
import json
import re
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import numpy as np

from tidqn import UserError
from tidqn.plugins.locator import dataset, sheet
from tidqn.plugins.locator.classifiers import load_classifier
from tidqn.plugins.locator.frames import encode_png, read_frame
from tidqn.plugins.locator.labels import LABELS, decide
from tidqn.plugins.locator.weights import Weights

_TEMPLATES = Path(__file__).parent / "templates"
_FILES = {
    "/": ("label.html", "text/html; charset=utf-8"),
    "/label.js": ("label.js", "text/javascript"),
    "/label.css": ("label.css", "text/css"),
}
_LONGEST_BODY = 10_000


class Queue:
    """A data set's frames, the least certain first, and those already checked on the page last.

    A frame's certainty is the lowest probability that the classifier gives to any of its five labels, so
    frames where it disputes the stored labels come before all others.
    """

    def __init__(self, folder: Path, weights: Weights | None) -> None:
        self._folder = folder
        self._rows = rows = dataset.read_rows(folder)
        self._stamp = self._read_stamp()
        self._lock = threading.Lock()
        water = dataset.read_water(folder, rows)
        self._scores = load_classifier(weights)(water)
        self._guesses = decide(self._scores)
        shown = np.array([row.labels or guess for row, guess in zip(rows, self._guesses, strict=True)])
        certainty = np.where(shown, self._scores, 1 - self._scores).min(axis=1)
        self._order = np.lexsort((certainty, [row.source == "manual" for row in rows])).tolist()

    def __len__(self) -> int:
        return len(self._order)

    def describe(self, place: int) -> dict[str, Any]:
        index = self._order[place]
        row = self._rows[index]
        return {
            "total": len(self),
            "checked": sum(other.source == "manual" for other in self._rows),
            "file_name": row.file_name,
            "source": row.source if row.labels else None,
            "labels": dict(zip(LABELS, row.labels or self._guesses[index].tolist(), strict=True)),
            "scores": dict(zip(LABELS, self._scores[index].tolist(), strict=True)),
        }

    def picture(self, place: int) -> bytes:
        return encode_png(read_frame(self._folder / self._rows[self._order[place]].file_name))

    def save(self, place: int, file_name: str, labels: tuple[bool, ...]) -> None:
        if problem := sheet.contradiction(labels):
            raise UserError(problem)
        index = self._order[place]
        with self._lock:
            row = self._rows[index]
            if file_name != row.file_name:
                raise UserError("This page is from an earlier `tidqn locator label`. Reload it.")
            if self._read_stamp() != self._stamp:
                raise UserError(f"Something else changed {dataset.TABLE}. Start `tidqn locator label` again.")
            nearest = row.nearest if row.nearest is not None and labels[row.nearest] else None
            if sum(labels) == 1:
                nearest = labels.index(True)
            rows = self._rows.copy()
            rows[index] = dataclasses.replace(row, labels=labels, nearest=nearest, source="manual")
            dataset.write_rows(self._folder, rows)
            self._rows, self._stamp = rows, self._read_stamp()

    def _read_stamp(self) -> tuple[int, int, int]:
        status = (self._folder / dataset.TABLE).stat()
        return status.st_ino, status.st_size, status.st_mtime_ns


class LabelServer(ThreadingHTTPServer):
    """Serves the page on 127.0.0.1. Port 0 takes any free one."""

    def __init__(self, queue: Queue, port: int = 0) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise UserError(f"Port {port} is not free ({error.strerror}). Choose another --port.") from None
        self.queue = queue
        self.url = f"http://127.0.0.1:{self.server_port}/"


class _Handler(BaseHTTPRequestHandler):
    server: LabelServer
    timeout = 30

    def do_GET(self) -> None:
        self._answer()

    def do_POST(self) -> None:
        self._answer()

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet: the page shows every failure."""

    def _answer(self) -> None:
        queue, path = self.server.queue, self.path.partition("?")[0]
        frame = re.fullmatch(r"/frames/(\d{1,9})(\.png)?", path)
        try:
            if not self._is_own_page():
                self._send_json(HTTPStatus.FORBIDDEN, error=f"Open {self.server.url} itself.")
            elif path in _FILES and self.command == "GET":
                name, kind = _FILES[path]
                self._send(HTTPStatus.OK, kind, (_TEMPLATES / name).read_bytes())
            elif not frame or int(frame[1]) >= len(queue):
                self._send_json(HTTPStatus.NOT_FOUND, error="There is no such frame.")
            elif frame[2]:
                self._send(HTTPStatus.OK, "image/png", queue.picture(int(frame[1])))
            else:
                if self.command == "POST":
                    queue.save(int(frame[1]), *self._read_change())
                self._send_json(HTTPStatus.OK, **queue.describe(int(frame[1])))
        except UserError as error:
            self._send_json(HTTPStatus.BAD_REQUEST, error=str(error))
        except ConnectionError:
            pass
        except OSError as error:
            self._send_json(HTTPStatus.INTERNAL_SERVER_ERROR, error=error.strerror or str(error))

    def _is_own_page(self) -> bool:
        """Any site in the user's browser can reach loopback, by a form or by a name that resolves to it."""
        host = self.headers.get("Host", "")
        # Any port, so that the page works through an SSH tunnel.
        is_loopback = re.fullmatch(r"(127\.0\.0\.1|localhost)(:\d+)?", host) is not None
        return is_loopback and self.headers.get("Origin") in (None, f"http://{host}")

    def _read_change(self) -> tuple[str, tuple[bool, ...]]:
        try:
            length = int(self.headers.get("Content-Length", ""))
            if self.headers.get_content_type() == "application/json" and 0 <= length <= _LONGEST_BODY:
                change = json.loads(self.rfile.read(length))
                labels = tuple(change["labels"][name] for name in LABELS)
                if all(isinstance(label, bool) for label in labels):
                    return change["file_name"], labels
        except (ValueError, TypeError, KeyError, RecursionError):
            pass
        raise UserError("A change is JSON with `file_name`, and true or false for each of five `labels`.")

    def _send_json(self, status: HTTPStatus, **content: Any) -> None:
        self._send(status, "application/json", json.dumps(content).encode())

    def _send(self, status: HTTPStatus, kind: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'")
        self.send_header("Cross-Origin-Resource-Policy", "same-origin")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(body)
