"""A server on loopback that logs its requests and can fail them, and a web server on top of it."""

import contextlib
import hashlib
import re
import socket
import sys
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    body: bytes

    def __post_init__(self):
        parts = urlsplit(self.target)
        self.path = unquote(parts.path, errors="surrogateescape")
        self.query = dict(parse_qsl(parts.query, keep_blank_values=True))


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    cut_at: int | None = None
    """The connection is closed after this many bytes of the body, or with -1 before the head."""
    pause: float = 0
    """The seconds of silence before that, or else after each 1,000 bytes."""


def flipped(reply, offset=None):
    body = bytearray(reply.body)
    body[len(body) // 2 if offset is None else offset] ^= 0x10
    return Reply(reply.status, bytes(body), reply.headers)


def etag_of(content):
    return f'"{hashlib.md5(content).hexdigest()}"'


def ranged(request, content, headers):
    wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers.get("range", ""))
    if not wanted:
        return Reply(200, content, headers)
    first, last = int(wanted[1]), min(int(wanted[2]), len(content) - 1)
    if first > last:
        return Reply(416)
    extent = {"content-range": f"bytes {first}-{last}/{len(content)}"}
    return Reply(206, content[first : last + 1], headers | extent)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        size = int(self.headers.get("content-length", 0))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, self.path, headers, self.rfile.read(size))
        if len(request.body) == size:
            self.send(self.server.mock.take(request))

    def send(self, reply):
        if reply.cut_at != -1:
            self.send_response(reply.status)
            for name, value in ({"content-length": len(reply.body)} | reply.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
        body = b"" if self.command == "HEAD" or reply.cut_at == -1 else reply.body[: reply.cut_at]
        step = 1000 if reply.pause and reply.cut_at is None else len(body) + 1
        for start in range(0, len(body) + 1, step):
            self.wfile.write(body[start : start + step])
            time.sleep(reply.pause)
        self.close_connection = reply.cut_at is not None

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = respond

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = socket.SOMAXCONN

    def handle_error(self, *_):
        if not isinstance(error := sys.exc_info()[1], OSError):  # a client may hang up
            self.mock.errors.append(error)


class Mock(contextlib.AbstractContextManager):
    """`fault(request, answer)` may return another Reply than `answer(request)`, or None."""

    def __init__(self, tls=None):
        self.requests, self.errors, self.fault = [], [], None
        self.lock = threading.RLock()
        self.server = Server(("127.0.0.1", 0), Handler)
        self.server.mock = self
        if tls:
            self.server.socket = tls.wrap_socket(
                self.server.socket, server_side=True, do_handshake_on_connect=False
            )
        self.address = f"{'https' if tls else 'http'}://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()
        assert not self.errors

    def take(self, request):
        self.requests.append(request)
        return (self.fault and self.fault(request, self._answer)) or self._answer(request)

    def _answer(self, request):
        with self.lock:
            return self.answer(request)

    def answer(self, request):
        raise NotImplementedError

    def fail_once(self, matches, change):
        """Replies with `change(the usual reply)` to the first request that `matches`."""
        met = []

        def fault(request, answer):
            with self.lock:
                if met or not matches(request):
                    return None
                met.append(request)
            return change(answer(request))

        self.fault = fault
        return met


class WebMock(Mock):
    """Serves `files` by their paths, without the first slash."""

    def __init__(self, files=(), missing=404, **options):
        super().__init__(**options)
        self.files, self.missing = dict(files), missing

    def answer(self, request):
        if (content := self.files.get(request.path[1:])) is None:
            return Reply(self.missing)
        return ranged(request, content, {"etag": etag_of(content)})
