"""`--show`: a small page with the newest picture, the rates and the counters."""

import ipaddress
import json
import re
import socket
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib import resources
from socketserver import ThreadingTCPServer
from typing import Any, Self
from urllib.parse import urlsplit

import cv2
import numpy as np

from tectum.errors import TectumError
from tectum.progress import say

_WIDEST_PX = 1280
_POLICY = "default-src 'self' blob: 'unsafe-inline'; frame-ancestors 'none'"


class Page(ThreadingTCPServer):
    """Serves within `with`. The run only sets `picture` and `seen`: a visitor's request draws."""

    daemon_threads = allow_reuse_address = True

    def __init__(self, address: bool | int | str, state: Callable[[], dict[str, Any]]) -> None:
        parts = re.fullmatch(
            r"(?:\[?(.*?)\]?:)?(\d{1,5})", "0" if address is True else str(address)
        )
        if not parts or int(parts[2]) > 65_535:
            raise TectumError(f"--show-at {address} is no address. Give PORT or HOST:PORT.")
        host = parts[1] or "127.0.0.1"
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, int(parts[2])), _Visit)
        except OSError as error:
            raise TectumError(
                f"The page can't be served at {address} ({error.strerror}). Change --show-at."
            ) from error
        self.picture: Callable[[], np.ndarray] | None = None
        self.seen: Sequence[str] = ()
        self._state = state

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        host, port = self.socket.getsockname()[:2]
        self.is_private = _is_loopback(host)
        say(f"Showing at http://{f'[{host}]' if ':' in host else host}:{port}/")
        if not self.is_private:
            say("The page has no password: whoever reaches that address sees the camera.")
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def content(self, path: str) -> tuple[str, bytes] | None:
        if path == "/":
            page = resources.files("tectum.live") / "page.html"
            return "text/html; charset=utf-8", page.read_bytes()
        if path == "/state.json":
            state = self._state() | {"seen": self.seen, "clock_s": time.monotonic()}
            return "application/json", json.dumps(state).encode()
        if path == "/picture.jpg" and self.picture:
            image = self.picture()
            if (scale := _WIDEST_PX / image.shape[1]) < 1:
                image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            return "image/jpeg", cv2.imencode(".jpg", image)[1].tobytes()
        return None


class _Visit(BaseHTTPRequestHandler):
    server: Page
    timeout = 10

    def do_GET(self) -> None:
        # Another site could point a name of its own at loopback, and so read the camera.
        if self.server.is_private and not _is_loopback_name(self.headers.get("Host", "")):
            self.send_error(HTTPStatus.FORBIDDEN, "Open this page as localhost or 127.0.0.1")
        elif found := self.server.content(self.path.partition("?")[0]):
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", found[0])
            self.send_header("Content-Length", str(len(found[1])))
            self.send_header("Cache-Control", "no-store")
            self.send_header("X-Content-Type-Options", "nosniff")
            self.send_header("Content-Security-Policy", _POLICY)
            self.send_header("Cross-Origin-Resource-Policy", "same-origin")
            self.end_headers()
            self.wfile.write(found[1])
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def handle(self) -> None:
        with suppress(ConnectionError):  # The visitor has left.
            super().handle()

    def log_message(self, *_: Any) -> None:
        """Standard error is for the run's own remarks."""


def _is_loopback_name(host_and_port: str) -> bool:
    with suppress(ValueError):
        host = urlsplit(f"//{host_and_port}").hostname or ""
        return host == "localhost" or _is_loopback(host)
    return False


def _is_loopback(host: str) -> bool:
    return ipaddress.ip_address(host).is_loopback
