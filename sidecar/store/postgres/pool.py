"""The open connections to PostgreSQL."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Awaitable, Callable

from sidecar.store.postgres.connection import Connection

RETRY_SECONDS = 1.0


class Pool:
    """Opens one at a time, and goes on with it after its caller has given up, so that a slow login still ends."""

    def __init__(self, connect: Callable[[], Awaitable[Connection]]) -> None:
        self._connect = connect
        self._idle: deque[Connection] = deque()
        self._lent: dict[Connection, bool] = {}
        """And whether to an urgent job."""
        self._expects_urgent = False
        self._changed = asyncio.Event()
        self._opening: asyncio.Task[None] | None = None
        self._failed_at = -math.inf
        """When the last login ended, if it failed."""
        self._closing: set[asyncio.Task[None]] = set()

    async def take(self, *, urgent: bool = False) -> Connection:
        """While others are in use it waits for one of those too, since the server may allow no more."""
        self._expects_urgent |= urgent
        opening = None
        while True:
            # They take turns, so that none is idle for long enough to be forgotten by a firewall.
            while len(self._idle) > (0 if urgent else self._kept_back()):
                if not (connection := self._idle.popleft()).raw.is_closed():
                    self._lent[connection] = urgent
                    return connection
            if opening and opening.done() and not (self._lent or self._idle):
                opening.result()
            if not (self._lent or self._idle) or time.monotonic() - self._failed_at > RETRY_SECONDS:
                opening = self._open()
            self._changed.clear()
            await self._changed.wait()

    def _kept_back(self) -> int:
        """On a slow link, a login or a lease takes longer than a new event may wait."""
        can_spare = self._failed_at == -math.inf or len(self._idle) + len(self._lent) > 1
        return int(self._expects_urgent and can_spare and not any(self._lent.values()))

    def _open(self) -> asyncio.Task[None]:
        async def add() -> None:
            self._idle.append(await self._connect())

        def note_end(task: asyncio.Task[None]) -> None:
            self._failed_at = time.monotonic() if task.cancelled() or task.exception() else -math.inf
            self._changed.set()

        if self._opening is None or self._opening.done():
            self._opening = asyncio.create_task(add())
            self._opening.add_done_callback(note_end)
        return self._opening

    def give_back(self, connection: Connection) -> None:
        del self._lent[connection]
        self._idle.append(connection)
        self._changed.set()

    def discard(self, connection: Connection) -> None:
        self._lent.pop(connection, None)
        self._changed.set()
        task = asyncio.create_task(connection.close())
        self._closing.add(task)
        task.add_done_callback(self._closing.discard)

    def discard_idle(self) -> None:
        while self._idle:
            self.discard(self._idle.pop())

    async def close(self, seconds: float) -> None:
        if self._opening:
            self._opening.cancel()
            await asyncio.wait([self._opening])
        self.discard_idle()
        if self._closing:
            _, late = await asyncio.wait(self._closing, timeout=seconds)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)
