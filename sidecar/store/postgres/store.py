"""The PostgreSQL store."""

import asyncio
import contextlib
import secrets
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import asyncpg

from sidecar.domain.storage import PostgresSettings, StoreSettings
from sidecar.store.batcher import Batcher
from sidecar.store.contract import Queue, StoreRefused, StoreUnavailable
from sidecar.store.health import CAME_BACK_EMPTY, Health
from sidecar.store.postgres.database import LEASES_AT_ONCE, PostgresDatabase, Work
from sidecar.store.postgres.guess import Guesser, is_ordinary
from sidecar.store.postgres.session import Guess, PostgresSession
from sidecar.store.postgres.setup import read_birth, read_risk
from sidecar.store.postgres.tally import delete_old_tallies
from sidecar.store.sql.batch import Accept, Exchange, Remove, Request, run_batch
from sidecar.store.sql.session import Writes
from sidecar.store.sql.store import SqlStore
from sidecar.store.usage import Room

ROOM_PAGES = 64
EVENT_TABLES = ("events", "deliveries", "claims", "terms", "targets")


class PostgresStore(SqlStore):
    database: PostgresDatabase

    def __init__(self, settings: PostgresSettings) -> None:
        super().__init__(PostgresDatabase(settings), is_remote=True)
        self.name = settings.name
        self.identity = f"{settings.name} {sorted(settings.hosts)} {settings.database}"
        self._health = Health(volatile_allowed=settings.allow_volatile)
        self._born: object = None
        self._events = Batcher(partial(self._run_ordinary, Guesser(self.database), "events"))
        self._results = Batcher(partial(self._run_ordinary, Guesser(self.database), "writes"))
        self._removals = Batcher(partial(self._run_as, "writes"))
        self._leases = [Batcher(partial(self._run_as, "leases")) for _ in range(LEASES_AT_ONCE)]

    def submit(self, request: Request, rows: int = 1, size: int = 0) -> asyncio.Future[Any]:
        """Nothing that a provider waits for shares a batch with a lease or a removal."""
        if is_ordinary(request):
            batcher = self._events if isinstance(request, Accept) else self._results
        elif isinstance(request, Exchange) and request.lease:
            # A batch of leases takes seven round trips, so a second can go meanwhile.
            batcher = min(self._leases, key=lambda each: each.load)
        else:
            batcher = self._removals if isinstance(request, Remove) else self._batcher
        return batcher.submit(request, rows, size)

    async def _run_ordinary(self, guesser: Guesser, work: Work, requests: list[Request]) -> list[Any]:
        return await guesser.write(requests, work) or await self._run_as(work, requests)

    async def _run(self, requests: list[Request]) -> list[Any]:
        """Ordered events and claims. Ordered results go with them, since they take the same locks."""
        return await self._run_as("events", requests)

    async def _run_as(self, work: Work, requests: list[Request]) -> list[Any]:
        return await self.database.write(partial(run_batch, requests), work)

    def use_login(self, settings: StoreSettings) -> None:
        assert isinstance(settings, PostgresSettings)
        self.database.settings = settings

    def require_existing(self) -> None:
        self.database.may_create = False

    async def rooms(self) -> list[Room]:
        """SQL does not tell how much of the server's disk is free."""
        return []

    async def check(self, queues: Sequence[Queue] = ()) -> Health:
        database = self.database
        try:
            await database.wait_for_connection()
            await database.read(self._inspect, prompt=True)
            if database.may_be_full:
                await database.write(self._prove_room)
                database.may_be_full = False
            await self.prove_write()
            await database.read(self._prove_tables, prompt=True)
        except StoreRefused:
            raise
        except StoreUnavailable as error:
            return replace(self._health, problem=str(error))
        return self._health

    async def _inspect(self, session: PostgresSession) -> None:
        before, self._born = self._born, await read_birth(session)
        if before not in (None, self._born):
            self.database.tally.forget()
            self._note_loss(CAME_BACK_EMPTY)
        elif lost := await self.database.tally.count_lost(session):
            self._note_loss(
                f"it lacks {lost} of the events that it confirmed to this gateway, as after a restore, or a "
                "failover to a standby that it did not wait for"
            )
        risk = await read_risk(session)
        self._health = replace(self._health, volatile=risk)

    def _note_loss(self, loss: str) -> None:
        self._health = replace(self._health, wipes=self._health.wipes + 1, loss=loss)

    async def _prove_tables(self, session: PostgresSession) -> None:
        """An insert of nothing needs the same rights, and waits for the same locks, as an event's."""
        tables = (f'"{self.name}".{table}' for table in EVENT_TABLES)
        await session.execute(
            ";".join(f"INSERT INTO {each} SELECT * FROM {each} WHERE false" for each in tables)
        )
        # Ordinary events have a statement of their own.
        await session.write_if(Guess(), Writes(), await session.now())

    async def _prove_room(self, session: PostgresSession) -> None:
        """On a full disk a small write still finds a gap in some page, so this fills new ones, and takes them back."""
        await delete_old_tallies(session)
        await session.execute("SAVEPOINT room")
        with contextlib.suppress(asyncpg.InsufficientPrivilegeError):
            await session.execute(
                f'CREATE TABLE "{self.name}".room_{secrets.token_hex(8)} WITH (fillfactor = 10) AS '
                f"SELECT repeat('x', 1000) FROM generate_series(1, {ROOM_PAGES})"
            )
        await session.execute("ROLLBACK TO room")

    async def close(self) -> None:
        await self.database.close()
