"""The review's page, served to this machine alone, and only at an address with a secret in it."""

import json
import re
import secrets
import sys
import threading
from dataclasses import asdict
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from socketserver import TCPServer
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from diffcrnn.corpus.support.errors import InputError
from diffcrnn.pipelines.review import excerpts
from diffcrnn.pipelines.review.session import Review

LOOPBACK = "127.0.0.1"
LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")  # any port, for a tunnel
LONGEST_REQUEST = 1 << 20
PAGE_FILES = {"": "page.html", "page.css": "page.css", "page.js": "page.js"}
MEDIA = {"sound": ("audio/wav", excerpts.sound), "picture": ("image/png", excerpts.picture)}
TEXT_TYPES = {"page.html": "text/html", "page.css": "text/css", "page.js": "text/javascript"}
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src blob: data:; media-src blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

Reply = tuple[HTTPStatus, str, bytes]


class Action(BaseModel):
    """What the page posts."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    do: Literal["answer", "skip", "undo", "like", "choose"]
    number: int = -1
    events: list[tuple[float, float, str]] = []
    complete: bool = False
    choice: str = ""


def _json(value: Any, status: HTTPStatus = HTTPStatus.OK) -> Reply:
    return status, "application/json", json.dumps(value).encode()


def _refusal(status: HTTPStatus, message: str = "") -> Reply:
    return _json({"error": message or status.phrase}, status)


class ReviewServer(ThreadingHTTPServer):
    def __init__(self, review: Review, port: int = 0) -> None:
        self.review, self.token, self.lock = review, secrets.token_urlsafe(24), threading.Lock()
        try:
            super().__init__((LOOPBACK, port), _Handler)
        except OSError as error:
            raise InputError(f"--port {port}: {error.strerror}; give another, or none") from None

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # HTTPServer's own would ask a name server what this machine is called

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a browser may leave at any time
            super().handle_error(request, client_address)

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.server_address[1]}/{self.token}/"

    def state(self) -> dict[str, Any]:
        review = self.review
        return {
            "questions": [asdict(question) for question in review.questions()],
            "classes": review.classes,
            "choice": review.choice,
            "counts": review.counts(),
            "precision": [(label, str(precision)) for label, precision in review.precision().items()],
            "ticks": excerpts.frequency_ticks(review.rate),
            "slowed": excerpts.slowed_by(review.rate),
        }

    def get(self, path: str) -> Reply:
        """Audio is asked for by a candidate's number, so no request can name a file."""
        if name := PAGE_FILES.get(path):
            return HTTPStatus.OK, f"{TEXT_TYPES[name]}; charset=utf-8", (files(__package__) / name).read_bytes()
        if path == "state":
            with self.lock:
                return _json(self.state())
        if wanted := re.fullmatch(r"(sound|picture)/([0-9]{1,12})", path):
            media_type, render = MEDIA[wanted[1]]
            return HTTPStatus.OK, media_type, render(*self.review.samples(int(wanted[2])), self.review.rate)
        return _refusal(HTTPStatus.NOT_FOUND)

    def post(self, body: bytes) -> Reply:
        try:
            action = Action.model_validate_json(body)
        except ValidationError as error:
            return _refusal(HTTPStatus.BAD_REQUEST, error.errors()[0]["msg"])
        with self.lock:
            match action.do:
                case "answer":
                    self.review.answer(action.number, action.events, complete=action.complete)
                case "skip":
                    self.review.skip(action.number)
                case "undo":
                    self.review.undo()
                case "like":
                    self.review.more_like(action.number)
                case "choose":
                    self.review.choose(action.choice)
            return _json(self.state())


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer
    timeout = 60

    def log_message(self, *_: Any) -> None:
        """Nothing is logged: every address holds the token."""

    def _reply(self) -> Reply:
        token, slash, path = self.path.removeprefix("/").partition("/")
        # The check of the host stops a web page whose own name has been pointed at this machine.
        is_local = LOCAL_HOST.fullmatch(self.headers.get("Host", ""))
        if not (is_local and slash and secrets.compare_digest(token.encode(), self.server.token.encode())):
            return _refusal(HTTPStatus.FORBIDDEN, "open the whole address that `diffcrnn review` printed")
        if self.command == "GET":
            return self.server.get(path)
        length = self.headers.get("Content-Length", "")
        if path != "state" or not re.fullmatch(r"[0-9]{1,12}", length) or int(length) > LONGEST_REQUEST:
            return _refusal(HTTPStatus.BAD_REQUEST)
        return self.server.post(self.rfile.read(int(length)))

    def do_GET(self) -> None:
        try:
            status, media_type, body = self._reply()
        except InputError as error:
            status, media_type, body = _refusal(HTTPStatus.CONFLICT, str(error))
        except OSError as error:
            status, media_type, body = _refusal(HTTPStatus.INTERNAL_SERVER_ERROR, f"Not saved: {error}")
        self.send_response(status)
        for name, value in (HEADERS | {"Content-Type": media_type, "Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET
