"""Files on a publisher's server: read in parts where it allows that, and otherwise downloaded once into the cache."""

import os
import re
import socket
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from functools import partial
from pathlib import Path
from typing import BinaryIO, TypeVar

import httpx
from fsspec.spec import AbstractBufferedFile
from socksio import SOCKSError

from popengine.cache import cached_file, download_entry, is_cached
from popengine.errors import PopEngineError
from popengine.messages import _

Result = TypeVar("Result")

ATTEMPTS = 3
ATTEMPTS_WHEN_BUSY = 6
LONGEST_WAIT_S = 300
_BUFFER_BYTES = 2**18
_SOCKS5_GREETING = b"\x05\x02\x00\x02"


@dataclass(frozen=True)
class Network:
    """How the publishers are reached."""

    mirror: str | None = None
    """A server that has each https://HOST/PATH at MIRROR/HOST/PATH. POPENGINE_MIRROR when left out."""
    proxy: str | None = field(default=None, repr=False)
    """The system's own, or HTTPS_PROXY, when left out."""
    timeout_s: float = 60
    """How long a silent server is waited for."""

    def url(self, address: str) -> str:
        mirror = self.mirror or os.environ.get("POPENGINE_MIRROR")
        return f"{mirror.rstrip('/')}/{address.removeprefix('https://')}" if mirror else address

    @contextmanager
    def connect(self, on_part: Callable[[int, int], None]) -> Iterator["Connection"]:
        """Raises, as it ends, any fault that was met while another library was reading."""
        try:
            client = httpx.Client(
                proxy=(proxy := _proxy_url(self.proxy)),
                timeout=self.timeout_s,
                headers={"Accept-Encoding": "identity"},
                follow_redirects=True,
            )
        except (ValueError, httpx.InvalidURL):  # whose text may hold the password
            raise PopEngineError(_("Give the proxy as http://HOST:PORT or socks5://HOST:PORT.")) from None
        with client:
            if proxy and proxy.startswith("socks"):
                _greet(httpx.URL(proxy), self.timeout_s)
            connection = Connection(self, client, on_part)
            try:
                yield connection
            finally:
                if connection.fault:
                    raise connection.fault


def _proxy_url(given: str | None) -> str | None:
    """With the scheme that people leave out, or that desktops write as `socks`. None leaves the system's to httpx."""
    system = urllib.request.getproxies()
    if not given and any(url.startswith("socks://") for url in system.values()):
        given = system.get("https") or system.get("all")
    if not given:
        return None
    return re.sub("^socks://", "socks5://", given) if "://" in given else f"http://{given}"


def _greet(proxy: httpx.URL, timeout_s: float) -> None:
    """httpx would wait for ever on a port that does not speak SOCKS."""
    with suppress(OSError), socket.create_connection((proxy.host, proxy.port or 1080), timeout_s) as line:
        line.sendall(_SOCKS5_GREETING)
        if line.recv(1) == _SOCKS5_GREETING[:1]:
            return
    raise PopEngineError(_("No SOCKS5 proxy answers at {address}.", address=proxy.netloc.decode()))


def _wait_s(error: httpx.HTTPError, attempt: int, pause_s: float) -> float | None:
    """How long to wait before the next attempt, as long as the server asks. None if there is to be none."""
    if not isinstance(error, httpx.HTTPStatusError):
        return attempt * pause_s if attempt < ATTEMPTS else None
    is_busy, asked = (
        error.response.status_code == httpx.codes.TOO_MANY_REQUESTS,
        error.response.headers.get("Retry-After", ""),
    )
    if attempt >= (ATTEMPTS_WHEN_BUSY if is_busy else ATTEMPTS) or (error.response.is_client_error and not is_busy):
        return None
    until = parsedate_tz(asked)
    wait_s = int(asked) if asked.isdecimal() else mktime_tz(until) - time.time() if until else 2**attempt * pause_s
    return max(wait_s, 0) if wait_s <= LONGEST_WAIT_S else None


@dataclass
class Connection:
    """The requests for one source."""

    network: Network
    client: httpx.Client
    on_part: Callable[[int, int], None]
    fault: httpx.HTTPError | None = None
    cached: list[Path] = field(default_factory=list)

    def locate(self, address: str, *, whole: bool = False) -> "Path | Remote":
        """The file in the cache, or on its server if that serves parts and they will do."""
        url = self.network.url(address)
        path = download_entry(url) / f"file{Path(url).suffix}"

        def save(response: httpx.Response, target: Path) -> None:
            size = int(response.headers.get("Content-Length", 0))
            with target.open("wb") as file:
                for chunk in response.iter_bytes():
                    file.write(chunk)
                    self.on_part(file.tell(), max(size, file.tell()))

        def take(response: httpx.Response) -> Path | Remote:
            if response.status_code == httpx.codes.PARTIAL_CONTENT:
                return Remote(self, address, int(response.headers["Content-Range"].rpartition("/")[2]))
            return cached_file(path, partial(save, response))

        self.cached.append(path)
        return path if is_cached(path) else self.get(address, take, None if whole else range(1))

    def get(self, address: str, take: Callable[[httpx.Response], Result], part: range | None = None) -> Result:
        """Tries again after a break, a silence, a server's passing error or its request to slow down."""
        headers = {"Range": f"bytes={part.start}-{part.stop - 1}"} if part else {}
        attempt = 1
        while True:
            try:
                with self.client.stream("GET", self.network.url(address), headers=headers) as response:
                    return take(response.raise_for_status())
            except SOCKSError as error:
                raise httpx.ProxyError(str(error)) from error
            except httpx.HTTPError as error:
                if (wait_s := _wait_s(error, attempt, self.network.timeout_s / 60)) is None:
                    raise
            time.sleep(wait_s)
            attempt += 1


@dataclass(frozen=True)
class Remote:
    """A file that stays on its server."""

    connection: Connection
    address: str
    size: int

    def open(self, mode: str = "rb") -> BinaryIO:
        return _RangeFile(self, self.address, block_size=_BUFFER_BYTES, size=self.size)

    def read(self, part: range) -> bytes:
        """Nothing after a fault, which is kept for later: an exception cannot pass through GDAL."""

        def take(response: httpx.Response) -> bytes:
            if response.status_code != httpx.codes.PARTIAL_CONTENT or len(response.read()) != len(part):
                raise httpx.ReadError("the server sent other bytes than were asked for")
            return response.content

        try:
            return self.connection.get(self.address, take, part) if part and not self.connection.fault else b""
        except httpx.HTTPError as error:
            self.connection.fault = error
            return b""


class _RangeFile(AbstractBufferedFile):
    """fsspec's seeking and read-ahead, over our own requests, which keep to one proxy, mirror and retry rule."""

    @property
    def details(self) -> dict[str, object]:
        return {"name": self.path, "size": self.size}

    def _fetch_range(self, start: int, end: int) -> bytes:
        return self.fs.read(range(start, min(end, self.size)))
