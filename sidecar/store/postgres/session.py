"""The bulk reads and writes in PostgreSQL, each as one call of a function in functions.sql."""

import asyncio
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any
from zlib import crc32

import asyncpg

from sidecar.domain.events import ID_LENGTH, Delivery
from sidecar.store.codec import GARBLED, decode_delivery, intact_delivery
from sidecar.store.postgres.connection import Connection
from sidecar.store.sql.plan import WATERMARK
from sidecar.store.sql.rebuild import read_deliveries, rebuild
from sidecar.store.sql.session import (
    NO_MATCH,
    UNKNOWN_SIZE,
    Due,
    DueQuery,
    Found,
    Place,
    Result,
    Wanted,
    Writes,
    line_of,
)
from sidecar.store.usage import DELIVERY_OVERHEAD

SLOWEST_BYTES_PER_SECOND = 1_000_000
HORIZON_MS = 3000
"""How far ahead a busy target's next due time is looked for. Beyond lie the index entries of all its ended leases."""

# The order is part of the format. functions.sql reads the first two.
_AMOUNTS = (
    *("events:", "bytes:", "writes", "backlog_bytes", "kept_bytes", "checksum"),
    *("pending", "delivering", "retrying", "dead", "held", "delivered", "skipped", "discarded"),
)
# A server may be set to confirm before it has flushed, or before its standby has.
_DURABLE = (
    "CASE WHEN current_setting('synchronous_commit') != 'remote_apply' "
    "THEN set_config('synchronous_commit', 'on', true) END"
)
# A gateway that is frozen, or cut off in the middle of a message, must not keep its locks.
_BEGIN = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '3s'; "
    "SET LOCAL tcp_keepalives_idle = 5; SET LOCAL tcp_keepalives_interval = 5; SET LOCAL tcp_user_timeout = 10000; "
    f"SELECT {_DURABLE}"
)
_READ = "SELECT * FROM main.read_batch($1, $2, $3, $4, $5, $6)"
_DUE = "SELECT * FROM main.read_due($1, $2)"
_WRITE_BATCH = f"main.write_batch({', '.join(f'${number}' for number in range(1, 15))})"
_WRITE = f"SELECT {_WRITE_BATCH}"
_WRITE_IF = (
    f"SELECT CASE WHEN main.is_as_guessed($15, $16, $4, $6, $17, {DELIVERY_OVERHEAD}, $14) "
    f"THEN {_WRITE_BATCH} END IS NOT NULL, main.now_ms(), {_DURABLE}"
)
_ROW_TYPES = (
    *("place", "claim_place", "lane_part", "due_query", "entry", "turn", "room", "amounts"),
    *("events", "terms", "claims", "deliveries", "by_account", "targets"),
)
# Each statement that has new types costs seven round trips, so this one has them all.
_ALL_TYPES = (
    f"SELECT NULL::bigint[], NULL::bytea[], {', '.join(f'NULL::main.{name}[]' for name in _ROW_TYPES)}"
)
_ENVELOPES = (
    "SELECT e.* FROM unnest($1::text[], $2::text[]) w (queue, id), "
    "LATERAL (SELECT * FROM main.events e WHERE e.queue = w.queue AND e.id = w.id LIMIT 1) e"
)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_ITEM_TYPES = {str: "text", bytes: "bytea", int: "bigint"}


@dataclass(slots=True)
class Guess:
    """What a batch takes for granted, besides that its claims are free and its leases hold."""

    queues: set[str] = field(default_factory=set)
    """None of them is paused."""
    rooms: list[tuple[str, str, int, int, int]] = field(default_factory=list)
    """Queue and account, and the most events, bytes and footprint that its backlog has."""


class PostgresSession:
    def __init__(self, connection: Connection, schema: str, timeout: float, tally: str = "") -> None:
        """`timeout` is for each statement. The events that it stores are also counted under the name `tally`."""
        self._connection = connection
        self._schema = schema
        self._lock_space = (crc32(schema.encode()) - 2**31) << 32
        self._timeout = timeout
        self.tally = tally
        self.stored = 0

    async def _fetch(self, sql: str, *arguments: object, size: int = 0) -> Sequence[Any]:
        statement = await self._connection.statement(_translated(sql, self._schema), self._timeout)
        rows: Sequence[Any] = await statement.fetch(*arguments, timeout=self._time_for(size))
        return rows

    def _time_for(self, size: int) -> float:
        return self._timeout + size / SLOWEST_BYTES_PER_SECOND

    async def execute(self, sql: str) -> None:
        await self._connection.raw.execute(sql, timeout=self._timeout)

    async def begin(self) -> None:
        await self.execute(_BEGIN)

    async def commit(self) -> None:
        if self._connection.raw.is_in_transaction():
            await self._connection.confirmed(self.execute("COMMIT"), self._timeout)

    async def learn_types(self) -> None:
        """asyncpg turns `jit` off and on again for that, which outside a transaction could reach another's session."""
        await self.begin()
        await self._connection.statement(_translated(_ALL_TYPES, self._schema), self._timeout)
        await self.commit()

    async def query(self, sql: str, *arguments: object) -> Sequence[Any]:
        return await self._fetch(sql, *map(_storable, arguments))

    async def look_up(self, sql: str, *arguments: Any) -> Sequence[Any]:
        if not (items := list(set(map(_storable, arguments[-1])))):
            return []
        slot = f"${len(arguments)}"
        each = sql.replace(f"({slot})", "(item)")
        return await self.query(
            f"SELECT found.* FROM unnest({slot}::{_ITEM_TYPES[type(items[0])]}[]) item, "
            f"LATERAL ({each} OFFSET 0) found",
            *arguments[:-1],
            items,
        )

    async def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        if rows := list(rows):
            size = sum(len(value) for row in rows for value in row if isinstance(value, bytes))
            statement = await self._connection.statement(_translated(sql, self._schema), self._timeout)
            await statement.executemany(rows, timeout=self._time_for(size))

    async def now(self) -> int:
        return int((await self._fetch("SELECT main.now_ms()"))[0][0])

    async def lock(self, names: Iterable[str]) -> None:
        numbers = self._lock_numbers([name.encode() for name in names])
        await self._fetch("SELECT pg_advisory_xact_lock(unnest($1::bigint[]))", numbers)

    def _lock_numbers(self, names: list[bytes]) -> list[int]:
        """In one order for all, which rules deadlocks out. Two names that share a number only wait for each other."""
        return [self._lock_space + number for number in sorted(set(map(crc32, names)))]

    async def read(self, wanted: Wanted) -> Found:
        # A watermark is covered by its lane.
        locks = [queue.encode() + key for queue, key in wanted.claims if not key.startswith(WATERMARK)]
        locks += [f"lane {queue} {lane}".encode() for queue, lane in wanted.lanes]
        locks += [f"removing {queue}".encode() for queue in wanted.removing]
        found = Found(0)
        for kind, queue, name, data, first, second in await self._fetch(
            _READ,
            self._lock_numbers(locks),
            list(wanted.queues),
            list(wanted.claims),
            sorted(wanted.deliveries),
            [(*place, count) for place, count in wanted.lanes.items()],
            list(wanted.accounts),
        ):
            if kind == "delivery":
                if delivery := intact_delivery(name, data) or await rebuild(self, queue, name):
                    found.deliveries[queue, name] = delivery, first, second
            elif kind == "now":  # It comes before the claims.
                found.now = first
            elif kind == "paused":
                found.paused.add(queue)
            elif kind != "claim":
                found.usage.append((queue, name, kind, first, second))
            elif first > found.now:
                found.holders[queue, data] = name
                if second:
                    found.dead_holders.add((queue, name[:ID_LENGTH]))
        return found

    async def due(self, queries: Sequence[DueQuery], now: int) -> list[Due]:
        rows = await self._fetch(_DUE, queries, now)
        try:
            return [Due(list(map(decode_delivery, records)), accounts) for records, accounts in rows]
        except GARBLED:
            return [
                Due(await self._due_by_key(query, now), row[1])
                for query, row in zip(queries, rows, strict=True)
            ]

    async def _due_by_key(self, query: DueQuery, now: int) -> list[Delivery]:
        order = "DESC" if query.latest_first else "ASC"
        rows = await self.query(
            "SELECT key, record FROM main.deliveries WHERE queue = $1 AND target = $2 AND due <= $3 "
            f"ORDER BY due {order}, key {order} LIMIT $4 FOR UPDATE SKIP LOCKED",
            query.queue,
            line_of(query.target, query.account),
            now,
            query.deliveries,
        )
        return await read_deliveries(self, query.queue, rows)

    async def write(self, writes: Writes, now: int) -> list[int | None]:
        [(next_dues,)] = await self._write(_WRITE, writes, now)
        self.stored += len(writes.events)
        return list(next_dues)

    async def write_if(self, guess: Guess, writes: Writes, now: int) -> tuple[bool, int]:
        """A transaction of its own. Returns whether the guess was right, and the server's time."""
        locks = self._lock_numbers([queue.encode() + key for queue, key, _, _ in writes.claims])
        writes.changed.sort()  # They are locked in this order.
        call = self._write(_WRITE_IF, writes, now, locks, list(guess.queues), guess.rooms)
        [(written, now, _)] = await self._connection.confirmed(call, self._timeout)
        self.stored += written * len(writes.events)
        return written, now

    async def _write(self, sql: str, writes: Writes, now: int, *more: object) -> Sequence[Any]:
        counters = writes.counters | ({self.tally: {"writes": len(writes.events)}} if writes.events else {})
        busy = {(queue, target) for queue, target, _ in writes.targets}
        return await self._fetch(
            sql,
            [name for (name,) in writes.queues],
            writes.events,
            writes.terms,
            writes.claims,
            writes.added,
            writes.changed,
            writes.removed,
            writes.unlisted,
            writes.listed,
            [(queue, [amounts.get(name, 0) for name in _AMOUNTS]) for queue, amounts in counters.items()],
            writes.turns,
            writes.targets,
            [(*place, now + HORIZON_MS if place in busy else None) for place in writes.leased_targets],
            now,
            *more,
            size=sum([len(envelope) for _, _, envelope in writes.events]),
        )

    async def counters(self, queues: Sequence[str]) -> dict[str, Counter[str]]:
        found: dict[str, Counter[str]] = defaultdict(Counter)
        sql = "SELECT queue, amounts FROM main.counters WHERE queue IN ($1)"
        for queue, amounts in await self.look_up(sql, queues):
            found[queue].update(dict(zip(_AMOUNTS, amounts, strict=True)))
        return found

    async def delete_expired(self, queue: str, since: int, until: int, limit: int) -> None:
        await self._fetch("SELECT main.delete_expired($1, $2, $3, $4)", queue, since, until, limit)

    async def envelopes(self, ids: Sequence[Place], size: int = UNKNOWN_SIZE) -> dict[Place, bytes]:
        queues, names = [queue for queue, _ in ids], [_storable(id) for _, id in ids]
        try:
            rows = await self._fetch(_ENVELOPES, queues, names, size=size) if ids else []
            return {(queue, id): envelope for queue, id, envelope in rows}
        except asyncpg.DataCorruptedError:
            if self._connection.raw.is_in_transaction():
                raise
        if len(ids) == 1:
            return {ids[0]: b""}
        return {place: found for each in ids for place, found in (await self.envelopes([each], size)).items()}

    async def compute(self, work: Callable[[], Result]) -> Result:
        return await asyncio.to_thread(work)

    async def raise_format(self) -> None:
        """Release 0.1 cannot open PostgreSQL."""


def _storable(value: Any) -> Any:
    return _UNSTORABLE.sub(NO_MATCH, value) if isinstance(value, str) else value


@lru_cache(256)
def _translated(sql: str, schema: str) -> str:
    """Names are qualified, since behind a pooler a connection keeps no search path."""
    # A planner that expects fewer rows than the limit may read and sort them all, so it is not told the limit.
    sql = re.sub(r"(LIMIT|OFFSET) (\$\d+)", r"\1 (SELECT \2::bigint)", sql)
    return re.sub(r"IN \((\$\d+)\)", r"= ANY (\1)", sql).replace("main.", f'"{schema}".')
