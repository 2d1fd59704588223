"""The live view's HTTP server. It only answers GET, and only to its own page on this machine."""

import re
import socket
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from uav_sim.live.feed import Feed
from uav_sim.report.pages import page_text

# Any port, since an SSH tunnel may use another. A name that was rebound to loopback fails this.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.IGNORECASE)
_PARTS = re.compile(r"/parts\?run=(?P<run>\w+)&from=(?P<first>\d{1,9})")
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class LiveServer(ThreadingHTTPServer):
    """Serves a feed on a socket that is already listening."""

    def __init__(self, listener: socket.socket, feed: Feed) -> None:
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket, self.feed = listener, feed


class _Handler(BaseHTTPRequestHandler):
    server: LiveServer
    timeout = 300  # seconds, after which a viewer that reads nothing loses its thread

    def handle(self) -> None:
        with suppress(ConnectionError):  # a viewer may leave at any time
            super().handle()

    def do_GET(self) -> None:
        feed, asked = self.server.feed, _PARTS.fullmatch(self.path)
        if not self._is_own():
            self.send_error(HTTPStatus.FORBIDDEN, "The live view answers only its own page")
        elif self.path.partition("?")[0] == "/":
            self._send("text/html", feed.page or page_text("waiting.html", credit="").encode())
        elif asked and asked["run"] == feed.run:
            self._send("application/json", feed.parts_from(int(asked["first"])))
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _is_own(self) -> bool:
        """Tell whether the user asks, or the page itself. Another page may only link to it."""
        host, header = self.headers.get("Host", ""), self.headers.get
        is_link = header("Sec-Fetch-Dest") == "document"
        return (
            bool(_OWN_HOST.fullmatch(host))
            and header("Origin") in (None, f"http://{host}")
            and (header("Sec-Fetch-Site") in (None, "none", "same-origin") or is_link)
        )

    def _send(self, kind: str, body: bytes) -> None:
        self.send_response(HTTPStatus.OK)
        own = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (_HEADERS | own).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any, **__: Any) -> None:
        """The terminal belongs to the flight."""
