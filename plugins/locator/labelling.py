"""The loopback server of the labelling page.

`GET /frame?name=&step=&show=&since=` gives a view: one frame with its image, or none at the queue's end.
`POST /frame` changes one frame. Frames go by name, so a page outlives a restart of the server.

A page sends a change again until it hears of it, and a copy that it gave up on may still arrive. So a change
has an id, and the first outcome of an id stands: it is saved once, or never.
"""

import base64
import json
import re
import threading
import time
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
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
    "/label-saving.js": ("label-saving.js", "text/javascript"),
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
        self.outcomes: dict[str, tuple[HTTPStatus, dict[str, Any]]] = {}
        self.url = f"http://127.0.0.1:{self.server_port}/"

    def server_bind(self) -> None:
        """HTTPServer's own looks up the machine's name, which can send a DNS query."""
        TCPServer.server_bind(self)
        self.server_port = self.socket.getsockname()[1]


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
                    status, view = self._change(*change) if change else self._move(dict(parse_qsl(query)))
                self._send_json(status, **view)
        except UserError as error:
            self._send_json(HTTPStatus.BAD_REQUEST, error=str(error))
        except ConnectionError:
            pass
        except OSError as error:
            self._send_json(HTTPStatus.INTERNAL_SERVER_ERROR, error=_reason(error))

    do_GET = do_POST = _answer

    def _move(self, asked: dict[str, str]) -> tuple[HTTPStatus, dict[str, Any]]:
        queue, step, show = self.server.queue, asked.get("step", "0"), asked.get("show", "all")
        if step not in ("-1", "0", "1") or show not in FILTERS:
            raise UserError(f"`step` is -1, 0 or 1, and `show` one of {', '.join(FILTERS)}.")
        queue.refresh()
        place = queue.find(asked["name"]) if "name" in asked else None
        since = float(asked["since"]) if re.fullmatch(r"\d+(\.\d+)?", asked.get("since", "")) else 0
        is_restart = since < queue.started
        if step != "0" or "jump" in asked:
            since = time.time() if step == "1" and place is None else max(since, queue.started)
        # Each server has its own order, in which frames that the user has not seen may lie before this one.
        if step == "1" and (place is None or is_restart) and (first := queue.first(show, since)) != place:
            place = first
        elif step != "0" and (place is not None or step == "-1"):
            place = queue.neighbour(place, int(step), show, since)
        return HTTPStatus.OK, {**self._view(place), "since": since}

    def _change(self, key: str, name: str, version: str, content: Any) -> tuple[HTTPStatus, dict[str, Any]]:
        queue, outcomes = self.server.queue, self.server.outcomes
        if key not in outcomes:
            try:
                queue.refresh()
                write = queue.restore if isinstance(content, dict) else queue.save
                outcomes[key] = HTTPStatus.OK, {"saved": write(name, content, version)}
            except ConflictError as error:
                outcomes[key] = HTTPStatus.CONFLICT, {"error": str(error)}
            except (UserError, OSError) as error:
                outcomes[key] = HTTPStatus.BAD_REQUEST, {"error": _reason(error)}
        status, outcome = outcomes[key]
        # Whatever has become of the table since, the page must hear the outcome.
        with suppress(UserError, OSError):
            return status, {
                **outcome,
                **self._view(queue.place(name)),
                "conflict": status == HTTPStatus.CONFLICT,
            }
        return status, outcome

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

    def _read_change(self) -> tuple[str, str, str, tuple[bool, ...] | dict[str, str]]:
        """Its id, the frame's name and version as the page saw them, and new labels or cells to put back."""
        try:
            length = int(self.headers.get("Content-Length", ""))
            if self.headers.get_content_type() == "application/json" and 0 <= length <= _LONGEST_BODY:
                change = json.loads(self.rfile.read(length))
                names = change["id"], change["file_name"], change["version"]
                cells = dict(change.get("cells", {}))
                labels = () if cells else tuple(change["labels"][label] for label in LABELS)
                texts = (*names, *cells.values())
                if all(type(text) is str for text in texts) and all(type(on) is bool for on in labels):
                    return *names, cells or labels
        except (ValueError, TypeError, KeyError, RecursionError):
            pass
        raise UserError(
            "A change is JSON with `id`, `file_name`, `version`, and true or false for each of five `labels`."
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


def _reason(error: UserError | OSError) -> str:
    return f"{error.strerror or error}." if isinstance(error, OSError) else str(error)
