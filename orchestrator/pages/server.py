"""The dashboard: a small server that only reads.

A login node has other users, and they can reach its loopback. So a request must either carry the secret in the printed
address, or come from a process of the same user on this machine, as the end of their SSH tunnel is.
"""

import os
import re
import secrets
import socket
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from ccladder.chem.errors import CcladderError, InputError
from ccladder.orchestrator.pages.campaign import candidate_page, dashboard_page
from ccladder.orchestrator.pages.render import render
from ccladder.orchestrator.watching.listing import Query
from ccladder.orchestrator.watching.provenance import provenance
from ccladder.orchestrator.watching.watcher import Watcher

_USUAL_PORT = 8765
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


class Dashboard(ThreadingHTTPServer):
    def __init__(self, watcher: Watcher, host: str, port: int | None) -> None:
        """With no `port` it takes the usual one, or any if that is in use."""
        self.watcher, self.token = watcher, secrets.token_urlsafe(16)
        if not 0 <= (port or 0) <= 65535:
            raise InputError(f"port: {port} is not between 0 and 65535")
        for number in (_USUAL_PORT, 0) if port is None else (port,):
            try:
                super().__init__((host, number), _Handler)
                return
            except OSError as error:
                cause = error.strerror
        raise InputError(f"the dashboard cannot listen on {host}, port {number}: {cause}")

    def server_bind(self) -> None:
        """Without the base class's look-up of the host's name, which can take long where there is no DNS."""
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.bind(self.server_address)
        self.host, self.server_port = self.server_address = self.socket.getsockname()

    @property
    def url(self) -> str:
        host = socket.gethostname() if self.host == "0.0.0.0" else self.host
        return f"http://{host}:{self.server_port}/?token={self.token}"

    def prepare(self) -> None:
        """Load what the first pages will need."""
        with suppress(CcladderError):
            dashboard_page(self.watcher, Query())
            candidate_page(self.watcher, provenance(self.watcher, 0), served=True)


def _user_of(client_port: int, server_port: int) -> int | None:
    """Who owns the far end of a connection within this machine. The columns are those of proc_net(5)."""
    ends = [f"0100007F:{port:04X}" for port in (client_port, server_port)]
    with suppress(OSError):
        sockets = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines())
        return next((int(columns[7]) for columns in sockets if columns[1:4] == [*ends, "01"]), None)
    return None


class _Handler(BaseHTTPRequestHandler):
    server: Dashboard
    timeout = 30

    def do_GET(self) -> None:
        address, watcher = urlsplit(self.path), self.server.watcher
        given, cookie = dict(parse_qsl(address.query)), f"ccladder{self.server.server_port}={self.server.token}"
        has_token = secrets.compare_digest(given.get("token", "").encode(), self.server.token.encode())
        own = self._is_own()
        if not (own or has_token or cookie in self.headers.get("Cookie", "").split("; ")):
            return self._send(403, _notice("Not allowed", "Open the whole address that the dashboard printed."))
        try:
            if address.path == "/":
                page = dashboard_page(watcher, _query(given))
            elif match := re.fullmatch(r"/candidate/([0-9]{1,12})", address.path):
                page = candidate_page(watcher, provenance(watcher, int(match[1])), served=True)
            else:
                raise InputError("There is no such page.")
        except InputError as error:
            return self._send(404, _notice("Not found", str(error)))
        # A browser gives a cookie to every port of the host, other users' too, so none is set that is not needed.
        return self._send(200, page, cookie if has_token and not own else None)

    def _is_own(self) -> bool:
        """A page of another site can make the user's browser ask, but only under that site's name."""
        host = self.headers.get("Host", "").rsplit(":", 1)[0].strip("[]")
        local = host in _LOOPBACK and self.client_address[0] == _LOOPBACK[0]
        return local and _user_of(self.client_address[1], self.server.server_port) == os.getuid()

    def _send(self, code: int, page: str, cookie: str | None = None) -> None:
        body = page.encode()
        with suppress(ConnectionError):  # the browser has moved on
            self.send_response(code)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Cache-Control", "no-store")
            if cookie:
                self.send_header("Set-Cookie", f"{cookie}; HttpOnly; SameSite=Strict; Path=/")
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def _query(given: dict[str, str]) -> Query:
    page = int(given["page"]) if re.fullmatch("[0-9]{1,9}", given.get("page", "")) else 0
    return Query(given.get("q", "")[:500], given.get("source", ""), given.get("sort", ""), "descending" in given, page)


def _notice(heading: str, text: str) -> str:
    return render("notice.html", name=heading, heading=heading, text=text)
