"""The bulk reads and writes in SQLite. Nothing here really waits, so a thread can run a job straight through."""

import re
import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from sidecar.domain.events import FINISHED, ID_LENGTH, STATES
from sidecar.store.codec import intact_delivery
from sidecar.store.contract import FORMAT_VERSION, OUTBOUND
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

MAX_ROWS_AT_ONCE = 64
MAX_ITEMS = 10_000
MOST_NEW_ENTRIES = 1024
"""More would share more pages, but events wait while they are moved."""
_LIST = re.compile(r"(IN|VALUES) \(\$\d+\)")
_SURROGATE = re.compile("[\ud800-\udfff]")
_COUNTERS = ", ".join(f"'{name}'" for name in (*STATES, "backlog_bytes", "kept_bytes", "checksum"))

_DELIVERIES = "SELECT queue, key, record, due, finished FROM"
_FIRST_DUE = "SELECT min(due) FROM deliveries INDEXED BY by_due WHERE due IS NOT NULL"


class SqliteSession:
    def __init__(self, connection: sqlite3.Connection, is_crowded: Callable[[], bool] = bool) -> None:
        self._connection = connection
        self._execute = connection.execute
        self._is_crowded = is_crowded
        self.unremovable: set[Place] = set()
        """Damaged events, whose pages SQLite cannot free."""
        self.removing: list[Place] = []

    def _with_values(self, sql: str, rows: Sequence[Sequence[object]]) -> list[Any]:
        """Puts many rows in one statement: each statement hands the interpreter to another thread and back."""
        found: list[Any] = []
        start = 0
        while left := len(rows) - start:
            # Powers of two, so that there are few statements to keep prepared.
            count = min(1 << (left.bit_length() - 1), MAX_ROWS_AT_ONCE)
            arguments = list(chain.from_iterable(rows[start : start + count]))
            found += self._execute(_with_slots(sql, len(rows[0]), count), arguments).fetchall()
            start += count
        return found

    async def query(self, sql: str, *arguments: object) -> Sequence[Any]:
        sql, values = _translated(sql), [_storable(each) for each in arguments]
        if values and isinstance(values[-1], list):
            first, items = len(values), values.pop()
            slots = [f"?{first + index}" for index in range(len(items))]
            sql = sql.replace("IN (?)", f"IN ({', '.join(slots)})")
            sql = sql.replace("VALUES (?)", f"VALUES ({'), ('.join(slots)})")
            values += map(_storable, items)
        return self._execute(sql, values).fetchall()

    async def look_up(self, sql: str, *arguments: Any) -> Sequence[Any]:
        items, found = list(dict.fromkeys(arguments[-1])), list[Any]()
        for start in range(0, len(items), MAX_ITEMS):
            found += await self.query(sql, *arguments[:-1], items[start : start + MAX_ITEMS])
        return found

    async def execute_many(self, sql: str, rows: Iterable[Any]) -> None:
        self._connection.executemany(_translated(sql), rows)

    async def now(self) -> int:
        return time.time_ns() // 1_000_000

    async def lock(self, names: Iterable[str]) -> None:
        """A write transaction has the file to itself."""

    async def read(self, wanted: Wanted) -> Found:
        found = Found(await self.now(), bool(wanted.accounts) and self._is_crowded())
        sql = "SELECT name FROM (VALUES ?) CROSS JOIN queues WHERE name = column1 AND paused"
        found.paused = {name for (name,) in self._with_values(sql, [(name,) for name in wanted.queues])}
        for queue, key, holder, expires in self._with_values(
            "SELECT queue, key, holder, expires FROM (VALUES ?) CROSS JOIN claims "
            "WHERE queue = column1 AND key = column2",
            list(wanted.claims),
        ):
            if expires > found.now:
                found.holders[queue, key] = holder
        found.dead_holders.update(
            self._with_values(
                "SELECT column1, column2 FROM (VALUES ?) CROSS JOIN deliveries INDEXED BY by_state "
                "WHERE queue = column1 AND state = 'dead' AND key > column2 || '.' AND key < column2 || '/'",
                [(queue, holder[:ID_LENGTH]) for (queue, _), holder in found.holders.items()],
            )
        )
        rows = self._with_values(
            f"{_DELIVERIES} (VALUES ?) CROSS JOIN deliveries WHERE queue = column1 AND key = column2",
            list(wanted.deliveries),
        )
        rows += self._lanes(wanted.lanes)
        found.deliveries = {
            (queue, key): (delivery, due, finished)
            for queue, key, record, due, finished in rows
            if (delivery := intact_delivery(key, record) or await rebuild(self, queue, key))
        }
        found.usage = self._usage(wanted.accounts)
        return found

    def _lanes(self, lanes: dict[Place, int]) -> list[Any]:
        # Every lane that has deliveries has a head, and most lanes have none.
        rows = self._with_values(
            "SELECT queue, key, record, due, finished, lane, EXISTS (SELECT 1 FROM deliveries AS other "
            "INDEXED BY by_rank WHERE other.queue = column1 AND other.lane = column2 AND other.key != head.key) "
            "FROM (VALUES ?) CROSS JOIN deliveries AS head INDEXED BY heads "
            "WHERE queue = column1 AND lane = column2 AND due IS NOT NULL",
            list(lanes),
        )
        found = [row[:5] for row in rows]
        sql = f"{_DELIVERIES} deliveries INDEXED BY by_rank WHERE queue = ? AND lane = ? ORDER BY rank, key LIMIT ?"
        for queue, *_, lane, has_more in rows:
            if has_more:
                found += self._execute(sql, (queue, lane, lanes[queue, lane]))
        return found

    def _usage(self, accounts: set[Place]) -> list[Any]:
        counter = "coalesce((SELECT value FROM counters WHERE queue = column1 AND name = '{}:'), 0)".format
        return self._with_values(
            f"SELECT column1, '', 'active', {counter('events')}, {counter('bytes')} FROM (VALUES ?)",
            [place for place in accounts if not place[1]],
        ) + self._with_values(
            "SELECT queue, account, state, events, bytes FROM (VALUES ?) CROSS JOIN accounts "
            "WHERE queue = column1 AND state IN ('active', 'held', 'dead') AND account = column2",
            [place for place in accounts if place[1]],
        )

    async def due(self, queries: Sequence[DueQuery], now: int) -> list[Due]:
        found = []
        for queue, target, account, deliveries, accounts, latest_first in queries:
            line = line_of(target, account)
            order = "DESC" if latest_first else "ASC"
            where = f"WHERE queue = ? AND target = ? AND due <= ? ORDER BY due {order}"
            sql = f"SELECT key, record FROM deliveries INDEXED BY by_due {where}, key {order} LIMIT ?"
            rows = self._execute(sql, (queue, line, now, deliveries)).fetchall()
            due = Due(await read_deliveries(self, queue, rows), [])
            if accounts:
                sql = f"SELECT account FROM turns INDEXED BY by_turn {where} LIMIT ?"
                due.accounts.extend(name for (name,) in self._execute(sql, (queue, target, now, accounts)))
            found.append(due)
        return found

    async def write(self, writes: Writes, now: int) -> list[int | None]:
        # With OR FAIL, SQLite keeps no copy of each page to undo one statement. An error undoes the transaction.
        run = self._with_values
        run("INSERT OR IGNORE INTO queues (name) VALUES ?", writes.queues)
        run("INSERT OR IGNORE INTO events VALUES ?", writes.events)
        run("INSERT OR FAIL INTO new_terms VALUES ?", writes.terms)
        run(_upsert("claims", "holder, expires"), writes.claims)
        run(
            _upsert("deliveries", "target, state, due, lane, rank, finished, record"),
            [row[:-1] for row in writes.changed + writes.added],
        )
        if writes.removed:
            self._remove(writes.removed)
        if writes.unlisted or writes.listed:
            self._write_entries(writes)
        run(
            "INSERT OR FAIL INTO counters VALUES ? "
            "ON CONFLICT (queue, name) DO UPDATE SET value = value + excluded.value",
            [
                (queue, *each)
                for queue, amounts in writes.counters.items()
                for each in amounts.items()
                if each[1]
            ],
        )
        if writes.turns:
            self._set_turns([turn[:4] for turn in writes.turns], now)
        run(
            "INSERT OR FAIL INTO targets VALUES ? "
            "ON CONFLICT (queue, target) DO UPDATE SET due = excluded.due WHERE excluded.due < due",
            writes.targets,
        )
        return [self._next_due(*place) for place in writes.leased_targets]

    def _write_entries(self, writes: Writes) -> None:
        if any(group in FINISHED for _, _, group, _ in writes.unlisted):
            self._flush_entries()
        self._with_values("INSERT OR FAIL INTO unlist VALUES ?", writes.unlisted)
        at_once, later = [], []
        for queue, account, group, key, size in writes.listed:
            # An outbound entry may be listed already, since release 0.1 can have left it behind.
            if group in FINISHED and queue != OUTBOUND:
                later.append((queue, group, account, key, size))
            else:
                at_once.append((queue, account, group, key, size))
        self._with_values("INSERT OR IGNORE INTO by_account VALUES ?", at_once)
        self._with_values("INSERT OR FAIL INTO new_entries VALUES ?", later)
        if later and self._execute("SELECT max(rowid) FROM new_entries").fetchone()[0] >= MOST_NEW_ENTRIES:
            self._flush_entries()

    def _flush_entries(self) -> None:
        self._execute(
            "INSERT OR IGNORE INTO by_account SELECT queue, account, state, key, size FROM new_entries "
            "ORDER BY queue, state, account, key"
        )
        self._execute("DELETE FROM new_entries")

    def _remove(self, keys: list[Place]) -> None:
        self.removing = [(queue, key[:ID_LENGTH]) for queue, key in keys]
        self._with_values(
            "INSERT OR FAIL INTO remove VALUES ?",
            [
                (*place, None if event in self.unremovable else event[1])
                for place, event in zip(keys, self.removing, strict=True)
            ],
        )

    def _set_turns(self, turns: list[tuple[str, str, str, bool]], now: int) -> None:
        found = self._with_values(
            f"SELECT column1, column2, column3, column4, ({_FIRST_DUE} AND queue = column1 "
            "AND target = column2 || ' ' || column3), "
            "(SELECT due FROM turns WHERE queue = column1 AND target = column2 AND account = column3) "
            "FROM (VALUES ?)",
            turns,
        )
        kept, ended = [], []
        for queue, target, account, served, first, old in found:
            if first is None:
                ended.append((queue, target, account))
            elif (due := first if first > now else now if served else min(old or now, now)) != old:
                kept.append((queue, target, account, due))
        self._with_values("INSERT OR FAIL INTO end_turn VALUES ?", ended)
        self._with_values("INSERT OR REPLACE INTO turns VALUES ?", kept)

    def _next_due(self, queue: str, target: str) -> int | None:
        due: int | None = self._execute(
            f"SELECT min(due) FROM (SELECT ({_FIRST_DUE} AND queue = ?1 AND target = ?2) AS due "
            "UNION ALL SELECT min(due) FROM turns INDEXED BY by_turn WHERE queue = ?1 AND target = ?2)",
            (queue, target),
        ).fetchone()[0]
        if due is None:
            self._execute("DELETE FROM targets WHERE queue = ? AND target = ?", (queue, target))
        else:
            self._execute("INSERT OR REPLACE INTO targets VALUES (?, ?, ?)", (queue, target, due))
        return due

    async def counters(self, queues: Sequence[str]) -> dict[str, Counter[str]]:
        found: dict[str, Counter[str]] = defaultdict(Counter)
        sql = f"SELECT queue, name, value FROM counters WHERE name IN ({_COUNTERS}) AND queue IN ($1)"
        for queue, name, value in await self.look_up(sql, queues):
            found[queue][name] = value
        return found

    async def delete_expired(self, queue: str, since: int, until: int, limit: int) -> None:
        self._execute(
            "DELETE FROM claims WHERE queue = ?1 AND key IN (SELECT key FROM claims INDEXED BY by_expiry "
            "WHERE queue = ?1 AND expires BETWEEN ?2 AND ?3 LIMIT ?4)",
            (queue, since, until, limit),
        )

    async def envelopes(self, ids: Sequence[Place], size: int = UNKNOWN_SIZE) -> dict[Place, bytes]:
        ids = [(queue, id) for queue, id in ids if id.isascii()]
        sql = "SELECT queue, id, envelope FROM (VALUES ?) CROSS JOIN events WHERE queue = column1 AND id = column2"
        try:
            return {(queue, id): envelope for queue, id, envelope in self._with_values(sql, ids)}
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
        if len(ids) == 1:
            return {ids[0]: b""}
        return {place: envelope for each in ids for place, envelope in (await self.envelopes([each])).items()}

    async def compute(self, work: Callable[[], Result]) -> Result:
        return work()

    async def raise_format(self) -> None:
        if self._execute("PRAGMA user_version").fetchone()[0] < FORMAT_VERSION:
            self._execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    async def commit(self) -> None:
        self._connection.commit()


def is_damage(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_CORRUPT


@lru_cache
def _upsert(table: str, columns: str) -> str:
    changes = ", ".join(f"{name} = excluded.{name}" for name in columns.split(", "))
    return f"INSERT OR FAIL INTO {table} VALUES ? ON CONFLICT (queue, key) DO UPDATE SET {changes}"


@lru_cache(512)
def _with_slots(sql: str, width: int, count: int) -> str:
    return sql.replace("VALUES ?", "VALUES " + ", ".join([f"({', '.join('?' * width)})"] * count))


@lru_cache(256)
def _translated(sql: str) -> str:
    sql = re.sub(r"/\* (\w+) \*/", r"INDEXED BY \1", sql)
    sql = re.sub(r"main\.(by_account|accounts)\b", r"all_\1", sql)
    return _LIST.sub(r"\1 (?)", sql).replace("$", "?")


def _storable(value: Any) -> Any:
    return _SURROGATE.sub(NO_MATCH, value) if isinstance(value, str) and not value.isascii() else value
