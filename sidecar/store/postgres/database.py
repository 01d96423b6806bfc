"""Runs reads and transactions on PostgreSQL's connections."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Literal, NamedTuple, TypeVar

import asyncpg

from sidecar.domain.storage import PostgresSettings
from sidecar.store.contract import StoreUnavailable
from sidecar.store.postgres.connection import Connection, connect, describe
from sidecar.store.postgres.failures import FAILURES, DiskFull, is_bad_value, unavailable
from sidecar.store.postgres.pool import Pool
from sidecar.store.postgres.session import PostgresSession
from sidecar.store.postgres.setup import read_birth, set_up
from sidecar.store.postgres.tally import Tally

Result = TypeVar("Result")
Job = Callable[[PostgresSession], Awaitable[Result]]

PROMPT_TIMEOUT = 1.5
"""For each statement that a request waits for. It leaves time to answer a provider within two seconds."""
PATIENT_TIMEOUT = 10.0
LEASE_TIMEOUT = 5.0
"""No provider waits for a lease, and one whose reply is lost spends an attempt."""
LEASES_AT_ONCE = 2
CLOSE_SECONDS = 0.5

Work = Literal["events", "look-ups", "writes", "leases", "searches"]


class _Share(NamedTuple):
    connections: asyncio.Semaphore
    seconds: float
    is_urgent: bool = False
    """A provider may be waiting for it."""


class PostgresDatabase:
    def __init__(self, settings: PostgresSettings) -> None:
        self.settings = settings
        self.tally = Tally()
        self.may_create = True
        self.may_be_full = True
        """Set until the server has shown that its disk has room."""
        self._hosts = list(settings.hosts)
        self._pool = Pool(self._connect)
        # Each kind has connections of its own, so that no search or backlog holds up an event.
        self._shares: dict[Work, _Share] = {
            "events": _Share(asyncio.Semaphore(2), PROMPT_TIMEOUT, is_urgent=True),
            "look-ups": _Share(asyncio.Semaphore(2), PROMPT_TIMEOUT, is_urgent=True),
            "writes": _Share(asyncio.Semaphore(3), PROMPT_TIMEOUT),
            "leases": _Share(asyncio.Semaphore(LEASES_AT_ONCE), LEASE_TIMEOUT),
            "searches": _Share(asyncio.Semaphore(2), PATIENT_TIMEOUT),
        }

    async def read(self, job: Job[Result], *, prompt: bool = False) -> Result:
        return await self._run(job, "look-ups" if prompt else "searches")

    async def write(self, job: Job[Result], work: Work = "writes") -> Result:
        async def transact(session: PostgresSession) -> Result:
            await session.begin()
            result = await job(session)
            await session.commit()
            return result

        return await self.write_at_once(transact, work)

    async def write_at_once(self, job: Job[Result], work: Work) -> Result:
        """For a job that sees to its own transaction."""

        async def counted(session: PostgresSession) -> Result:
            result = await job(session)
            self.tally.confirm(session.tally, session.stored)
            return result

        while True:
            try:
                return await self._run(counted, work)
            except _Deadlock:
                continue
            except StoreUnavailable as error:
                self.may_be_full |= isinstance(error, DiskFull)
                self.tally.start_anew()
                raise

    async def flush_terms(self) -> None:
        """They are written straight to their table."""

    async def wait_for_connection(self) -> None:
        """A first login can take longer than a write may."""
        self._pool.give_back(await self._pool.take(urgent=True))

    async def _run(self, job: Job[Result], work: Work) -> Result:
        connection = None
        connections, seconds, is_urgent = self._shares[work]
        try:
            async with asyncio.timeout(seconds) as wait, connections:
                connection = await self._pool.take(urgent=is_urgent)
                wait.reschedule(None)
                result = await job(PostgresSession(connection, self.settings.name, seconds, self.tally.name))
        except BaseException as error:
            if connection:
                self._pool.discard(connection)
            if isinstance(error, asyncpg.DeadlockDetectedError):
                raise _Deadlock("PostgreSQL found a deadlock") from None
            if isinstance(error, FAILURES) and is_bad_value(error):
                raise ValueError(f"PostgreSQL cannot hold a value ({type(error).__name__})") from None
            was_only_slow = isinstance(error, TimeoutError) and work in ("leases", "searches")
            if connection and isinstance(error, (*FAILURES, StoreUnavailable)) and not was_only_slow:
                # The others may lead nowhere too, or to a server that is no longer the primary.
                self._pool.discard_idle()
            if isinstance(error, FAILURES):
                raise unavailable(describe(self._hosts[0]), error, seconds) from None
            raise
        self._pool.give_back(connection)
        return result

    async def _connect(self) -> Connection:
        connection = await connect(self.settings, self._hosts)
        self._hosts.sort(key=lambda host: host != connection.host)
        try:
            session = PostgresSession(connection, self.settings.name, PATIENT_TIMEOUT)
            await set_up(session, self.settings, may_create=self.may_create)
            await read_birth(session)
            await session.learn_types()
        except BaseException as error:
            self._pool.discard(connection)
            if isinstance(error, FAILURES):
                raise unavailable(describe(connection.host), error, PATIENT_TIMEOUT) from None
            raise
        return connection

    async def close(self) -> None:
        await self._pool.close(CLOSE_SECONDS)


class _Deadlock(StoreUnavailable):
    """The transaction was rolled back, and can be run again."""
