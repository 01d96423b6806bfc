"""A SQL store as a whole."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

from sidecar.domain.storage import MIB
from sidecar.store.batcher import Batcher
from sidecar.store.codec import STORE_WIDE, millis
from sidecar.store.contract import TRIM_STEP, Queue, Readiness, Stats, Store
from sidecar.store.sql.batch import Request, run_batch
from sidecar.store.sql.queue import SqlQueue
from sidecar.store.sql.session import Database, Session, Writes
from sidecar.store.sql.stats import read_paused, read_stats
from sidecar.store.sql.terms import TermIndex
from sidecar.store.sql.values import SqlClaims, SqlRecords

_IDLE = Readiness(False, {})


class SqlStore(Store):
    default_history = 2048 * MIB

    def __init__(self, database: Database, *, is_remote: bool) -> None:
        self.database = database
        self.claims = SqlClaims(STORE_WIDE, self)
        self.records = SqlRecords(STORE_WIDE, self)
        self._queues: dict[str, Queue] = {}
        self._batcher = Batcher(self._run, is_remote=is_remote)
        self.terms = TermIndex(database)

    def submit(self, request: Request, rows: int = 1, size: int = 0) -> asyncio.Future[Any]:
        """Requests that arrive together share one transaction, and so one flush to disk."""
        return self._batcher.submit(request, rows, size)

    async def _run(self, requests: list[Request]) -> list[Any]:
        return await self.database.write(partial(run_batch, requests))

    async def query(self, sql: str, *arguments: object) -> Sequence[Any]:
        return await self.database.read(lambda session: session.query(sql, *arguments))

    def queue(self, route: str, stream: str | None = None) -> Queue:
        if route not in self._queues:
            self._queues[route] = SqlQueue(route, self)
        return self._queues[route]

    async def queues(self) -> list[Queue]:
        rows = await self.query("SELECT name FROM main.queues WHERE name != $1 ORDER BY name", STORE_WIDE)
        return [self.queue(name) for (name,) in rows]

    async def ready(self, queues: Sequence[Queue], within: float) -> list[Readiness | None]:
        async def job(session: Session) -> dict[str, Readiness]:
            now = await session.now()
            paused = {name: Readiness(True, {}) for name in await read_paused(session)}
            found = defaultdict(lambda: Readiness(False, {}), paused)
            sql = "SELECT queue, target, due FROM main.targets WHERE due <= $1 ORDER BY due"
            for queue, target, due in await session.query(sql, now + millis(within)):
                found[queue].due.setdefault(target, max(due - now, 0) / 1000)
            return found

        found = await self.database.read(job)
        return [found.get(queue.route, _IDLE) for queue in queues]

    async def stats(self) -> dict[Queue, Stats]:
        queues = await self.queues()
        routes = [queue.route for queue in queues]
        found = await self.database.read(lambda session: read_stats(session, routes))
        return dict(zip(queues, found, strict=True))

    async def search(
        self, term: bytes, *, after: str = "", before: str = "", limit: int, newest_first: bool = True
    ) -> list[tuple[str, str]]:
        return await self.terms.search(term, after, before, limit, newest_first)

    async def count_claims(self) -> dict[str, int]:
        return dict(await self.query("SELECT queue, count(*) FROM main.claims GROUP BY queue"))

    async def now(self) -> int:
        return await self.database.read(lambda session: session.now())

    async def upkeep(self) -> None:
        await self.terms.upkeep()

    async def prove_write(self) -> None:
        """Raises unless a write is confirmed as an event's would be."""

        async def job(session: Session) -> None:
            await session.write(Writes(counters={STORE_WIDE: {"writes": 1}}), 0)
            await session.delete_expired(STORE_WIDE, 0, await session.now(), TRIM_STEP)

        await self.database.write(job)
