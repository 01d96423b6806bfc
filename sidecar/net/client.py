"""Sends one HTTP request exactly as given: no redirect, cookie, added header or decompression."""

import asyncio
import os
import socket
import ssl
from collections import defaultdict
from collections.abc import Iterable

import aiohappyeyeballs
import aiohttp
from aiohttp.helpers import is_ip_address
from yarl import URL

from sidecar.net.connection import Connection
from sidecar.net.dns import system_addresses
from sidecar.net.pool import IDLE_SECONDS, Pool
from sidecar.net.response import Obstacle, Response
from sidecar.net.tls import system_tls_context

__all__ = ["RESPONSE_LIMIT", "CannotConnect", "HttpClient", "Response", "describe_error", "open_socket"]

RESPONSE_LIMIT = 64 * 1024
FORGET_SECONDS = 60
"""How long it is remembered that an origin keeps its connections."""
NEXT_ADDRESS_SECONDS = 0.25

Origin = tuple[str, int, ssl.SSLContext | None]


class CannotConnect(OSError):
    """Its message is safe to log."""

    def __init__(self, message: str, obstacle: Obstacle) -> None:
        super().__init__(message)
        self.obstacle = obstacle


class HttpClient:
    """Opens as many connections as it is asked to. Callers cap their own concurrency."""

    def __init__(self) -> None:
        self._pools: dict[Origin, Pool] = defaultdict(Pool)
        self._sweep: asyncio.TimerHandle | None = None

    async def send(
        self,
        method: str,
        url: URL,
        headers: Iterable[tuple[str, str]],
        body: bytes,
        *,
        timeout: aiohttp.ClientTimeout,
        tls: ssl.SSLContext | None = None,
        limit: int = RESPONSE_LIMIT,
        path_and_query: str = "",
    ) -> Response:
        """Never raises: what went wrong is in the answer. `path_and_query` replaces the URL's, which saves parsing one.

        A request that a kept connection's server hung up on without reading it is sent once more, on a new one.
        """
        head = _head(method, url, path_and_query or url.raw_path_qs, headers, len(body))
        if head is None:
            return Response(error="a header holds a line break")
        loop = asyncio.get_running_loop()
        if url.scheme != "https":
            tls = None
        elif tls is None:
            tls = await system_tls_context()
        origin = (url.raw_host or "", url.port or 0, tls)
        pool = self._pools[origin]
        now = loop.time()
        deadline = now + (timeout.total or 0)
        connection = pool.take(now)
        unread = ""
        try:
            if connection and not pool.proven:
                if not await pool.prove(connection):
                    connection.abort()
                    connection = None
                deadline += loop.time() - now
            if connection:
                response = await connection.exchange(head, body, limit, deadline, timeout.sock_read)
                if not response.status:
                    pool.proven = False
                    if unread := connection.unread:
                        connection.abort()
                        connection = None
            if connection is None:
                try:
                    async with asyncio.timeout(timeout.connect or timeout.total):
                        connection = await self.connect(*origin)
                except OSError as error:
                    arrived = unread == "probably"
                    return Response(error=describe_error(error), connected=arrived, obstacle=_obstacle(error))
                response = await connection.exchange(head, body, limit, deadline, timeout.sock_read)
        finally:
            self._put_back(origin, pool, connection)
        if 300 <= response.status < 400:
            response.error = "redirected, and redirects are not followed"
        return response

    async def addresses(self, host: str) -> list[str]:
        """Connections go to exactly these. Nothing is looked up again."""
        addresses = [host] if is_ip_address(host) else await self._look_up(host)
        if not addresses:
            raise CannotConnect("DNS lookup failed", "lookup")
        return addresses

    async def _look_up(self, host: str) -> list[str]:
        return await system_addresses(host)

    async def connect(self, host: str, port: int, tls: ssl.SSLContext | None) -> Connection:
        sock = await self._open(await self.addresses(host), port)
        _, connection = await asyncio.get_running_loop().create_connection(Connection, sock=sock)
        if tls:
            await connection.start_tls(tls, host)
        return connection

    async def _open(self, addresses: list[str], port: int) -> socket.socket:
        return await open_socket(addresses, port)

    def _put_back(self, origin: Origin, pool: Pool, connection: Connection | None) -> None:
        loop = asyncio.get_running_loop()
        self._sweep = self._sweep or loop.call_later(IDLE_SECONDS, self._close_stale)
        if connection and connection.reusable and pool is self._pools.get(origin):
            connection.idle_since = pool.used_at = loop.time()
            pool.idle.append(connection)
        elif connection:
            connection.abort()

    def _close_stale(self) -> None:
        loop = asyncio.get_running_loop()
        now = loop.time()
        for origin, pool in list(self._pools.items()):
            pool.close_stale(now)
            if now - pool.used_at > FORGET_SECONDS:
                del self._pools[origin]
        self._sweep = loop.call_later(IDLE_SECONDS, self._close_stale) if self._pools else None

    def forget_connections(self) -> None:
        """Closes the idle ones now, and the others when their requests end."""
        while self._pools:
            for connection in self._pools.popitem()[1].idle:
                connection.abort()

    async def close(self) -> None:
        self.forget_connections()


async def open_socket(addresses: list[str], port: int) -> socket.socket:
    """To whichever address answers first."""
    candidates = [
        (
            socket.AF_INET6 if ":" in ip else socket.AF_INET,
            socket.SOCK_STREAM,
            socket.IPPROTO_TCP,
            "",
            (ip, port),
        )
        for ip in addresses
    ]
    return await aiohappyeyeballs.start_connection(candidates, happy_eyeballs_delay=NEXT_ADDRESS_SECONDS)


def _obstacle(error: OSError) -> Obstacle:
    if isinstance(error, CannotConnect):
        return error.obstacle
    return "" if isinstance(error, ConnectionRefusedError) else "path"


def _head(
    method: str, url: URL, target: str, headers: Iterable[tuple[str, str]], length: int
) -> bytes | None:
    lines = [f"{method} {target} HTTP/1.1", *map(": ".join, headers)]
    if length or method not in ("GET", "HEAD"):
        lines.append(f"Content-Length: {length}")
    unbroken = "".join(lines)
    if "\n" in unbroken or "\r" in unbroken:
        return None
    head = ("\r\n".join(lines) + "\r\n\r\n").encode(errors="backslashreplace")
    if b"\nHost:" in head or b"\nhost:" in head.lower():
        return head
    return head.replace(b"\r\n", f"\r\nHost: {url.host_port_subcomponent}\r\n".encode(), 1)


def describe_error(error: OSError) -> str:
    """Why a socket could not be opened, in words that hold nothing from a URL."""
    if isinstance(error, CannotConnect):
        return str(error)
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"certificate refused: {error.verify_message}"
    if isinstance(error, ssl.SSLError):
        return "TLS handshake failed"
    if isinstance(error, TimeoutError):
        return "timed out while connecting"
    if isinstance(error, socket.gaierror):
        return "unknown host"
    return os.strerror(error.errno).lower() if error.errno else "connection failed"
