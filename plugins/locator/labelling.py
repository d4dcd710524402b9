"""The loopback server of the labelling page.

`GET /frame?name=&step=&show=` gives a view: one frame with its image, or none at the queue's end.
`POST /frame` changes one frame. Frames go by name, so a page outlives a restart of the server.
"""

import base64
import json
import re
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from tidqn import UserError
from tidqn.plugins.locator import dataset
from tidqn.plugins.locator.labels import LABELS
from tidqn.plugins.locator.queue import FILTERS, ConflictError, Queue

_TEMPLATES = Path(__file__).parent / "templates"
_FILES = {
    "/": ("label.html", "text/html; charset=utf-8"),
    "/label.js": ("label.js", "text/javascript"),
    "/label-drawing.js": ("label-drawing.js", "text/javascript"),
    "/label.css": ("label.css", "text/css"),
}
_LONGEST_BODY = 10_000


class LabelServer(ThreadingHTTPServer):
    """Serves the page on 127.0.0.1. Port 0 takes any free one."""

    def __init__(self, queue: Queue, port: int = 0) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise UserError(f"Port {port} is not free ({error.strerror}). Choose another --port.") from None
        self.queue = queue
        self.lock = threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}/"


class _Handler(BaseHTTPRequestHandler):
    server: LabelServer
    timeout = 30

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet: the page shows every failure."""

    def _answer(self) -> None:
        path, _, query = self.path.partition("?")
        try:
            if not self._is_own_page():
                self._send_json(HTTPStatus.FORBIDDEN, error=f"Open {self.server.url} itself.")
            elif path in _FILES and self.command == "GET":
                name, kind = _FILES[path]
                self._send(HTTPStatus.OK, kind, (_TEMPLATES / name).read_bytes())
            elif path != "/frame":
                self._send_json(HTTPStatus.NOT_FOUND, error="There is no such page.")
            else:
                change = self._read_change() if self.command == "POST" else None
                with self.server.lock:
                    self.server.queue.refresh()
                    status, view = self._change(*change) if change else self._move(dict(parse_qsl(query)))
                self._send_json(status, **view)
        except UserError as error:
            self._send_json(HTTPStatus.BAD_REQUEST, error=str(error))
        except ConnectionError:
            pass
        except OSError as error:
            self._send_json(HTTPStatus.INTERNAL_SERVER_ERROR, error=f"{error.strerror or error}.")

    do_GET = do_POST = _answer

    def _move(self, asked: dict[str, str]) -> tuple[HTTPStatus, dict[str, Any]]:
        queue, step, show = self.server.queue, asked.get("step", "0"), asked.get("show", "all")
        if step not in ("-1", "0", "1") or show not in FILTERS:
            raise UserError(f"`step` is -1, 0 or 1, and `show` one of {', '.join(FILTERS)}.")
        place = queue.find(asked["name"]) if "name" in asked else None
        return HTTPStatus.OK, self._view(queue.neighbour(place, int(step), show) if int(step) else place)

    def _change(self, file_name: str, version: str, content: Any) -> tuple[HTTPStatus, dict[str, Any]]:
        queue = self.server.queue
        place = queue.find(file_name)
        try:
            (queue.restore if isinstance(content, dict) else queue.save)(place, content, version)
        except ConflictError as error:
            return HTTPStatus.CONFLICT, {"error": str(error), **self._view(place)}
        return HTTPStatus.OK, self._view(place)

    def _view(self, place: int | None) -> dict[str, Any]:
        queue, frame = self.server.queue, None
        if place is not None:
            frame = queue.describe(place)
            # In the same answer as the labels, so that the page can never show the two out of step.
            try:
                frame["image"] = f"data:image/png;base64,{base64.b64encode(queue.picture(place)).decode()}"
            except UserError as error:
                frame["problem"] = str(error)
        commands = {name: dataset.command(name, queue.folder) for name in ("label", "train")}
        commands["label"] += f" --port {self.server.server_port}"
        return {"frame": frame, "counts": queue.counts(), "commands": commands}

    def _is_own_page(self) -> bool:
        """Any site in the user's browser can reach loopback, by a form or by a name that resolves to it."""
        host = self.headers.get("Host", "")
        # Any port, so that the page works through an SSH tunnel.
        is_loopback = re.fullmatch(r"(127\.0\.0\.1|localhost)(:\d+)?", host) is not None
        return is_loopback and self.headers.get("Origin") in (None, f"http://{host}")

    def _read_change(self) -> tuple[str, str, tuple[bool, ...] | dict[str, str]]:
        """A frame's name, its version as the page saw it, and its new labels or the cells to put back."""
        try:
            length = int(self.headers.get("Content-Length", ""))
            if self.headers.get_content_type() == "application/json" and 0 <= length <= _LONGEST_BODY:
                change = json.loads(self.rfile.read(length))
                name, version, cells = change["file_name"], change["version"], dict(change.get("cells", {}))
                labels = () if cells else tuple(change["labels"][label] for label in LABELS)
                texts = (name, version, *cells.values())
                if all(type(text) is str for text in texts) and all(type(on) is bool for on in labels):
                    return name, version, cells or labels
        except (ValueError, TypeError, KeyError, RecursionError):
            pass
        raise UserError(
            "A change is JSON with `file_name`, `version`, and true or false for each of five `labels`."
        )

    def _send_json(self, status: HTTPStatus, **content: Any) -> None:
        self._send(status, "application/json", json.dumps(content).encode())

    def _send(self, status: HTTPStatus, kind: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header(
            "Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'none'"
        )
        self.send_header("Cross-Origin-Resource-Policy", "same-origin")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(body)
