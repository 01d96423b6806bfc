"""The search index of a SQL store.

Terms are random, so in one large index each would cost a page write. The table is therefore cut into segments by
the time of arrival: writes go to the newest, which is small, and a search looks into each.
"""

from bisect import bisect_left
from collections.abc import Sequence
from functools import partial

from sidecar.domain.events import Event, first_id_at, time_of
from sidecar.store.sql.plan import term_number, term_rows
from sidecar.store.sql.session import LAST_TEXT, Database, Session

SEGMENT_TERMS = 65_536
SAMPLE = 16
SWEEP_TERMS = 2048
SEGMENTS_AT_A_TIME = 16
"""At first. A search that needs more takes twice as many each time, since a miss must look into all."""

# PostgreSQL may turn an EXISTS into a join that reads every event.
_HAS_EVENT = "((SELECT 1 FROM main.events e WHERE e.queue = terms.queue AND e.id = terms.id) IS NOT NULL)"
_LOWEST, _HIGHEST = -(2**63), 2**63 - 1


class TermIndex:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._swept = -1
        self.written = SEGMENT_TERMS
        """By this process, since it last measured the newest segment."""

    async def search(
        self, term: bytes, after: str, before: str, limit: int, newest_first: bool
    ) -> list[tuple[str, str]]:
        await self._database.flush_terms()
        order = "DESC" if newest_first else "ASC"

        sql = (
            f"SELECT id, queue FROM main.terms WHERE term = $1 AND id > $2 AND id < $3 AND segment IN ($5) "
            f"AND {_HAS_EVENT} ORDER BY id {order} LIMIT $4"
        )

        async def job(session: Session) -> list[tuple[str, str]]:
            rows = await session.query("SELECT first FROM main.segments ORDER BY first")
            segments = _between([first for (first,) in rows], after, before)[:: -1 if newest_first else 1]
            found: list[tuple[str, str]] = []
            start = 0
            while some := segments[start : 2 * start + SEGMENTS_AT_A_TIME]:
                # A term written while its segment was being opened is in the one before.
                if start and len(found) == limit > 0:
                    last = time_of(found[-1][0])
                    if last >= segments[start - 2] if newest_first else last < segments[start]:
                        break
                rows = await session.look_up(sql, term_number(term), after, before or LAST_TEXT, limit, some)
                found = sorted({*found, *map(tuple, rows)}, reverse=newest_first)[:limit]
                start += len(some)
            return found

        return await self._database.read(job)

    async def upkeep(self) -> None:
        await self._database.flush_terms()
        if self.written >= SEGMENT_TERMS // 2:
            self.written = 0
            await self._open_segment_if_full()
        await self._sweep_next()

    async def _open_segment_if_full(self) -> None:
        sql = (
            "SELECT count(*), max(id) FROM main.terms WHERE segment = (SELECT max(first) FROM main.segments)"
        )
        [(count, last)] = await self._database.read(lambda session: session.query(sql))
        if count >= SEGMENT_TERMS:
            insert = "INSERT INTO main.segments VALUES ($1) ON CONFLICT DO NOTHING"
            await self._database.write(lambda session: session.query(insert, time_of(last) + 1))

    async def _sweep_next(self) -> None:
        """Trimming leaves an event's terms behind. They go when most of their segment's have been left."""

        async def sample(session: Session) -> tuple[int, list[bool]]:
            sql = "SELECT coalesce((SELECT min(first) FROM main.segments WHERE first > $1), 0)"
            [(segment,)] = await session.query(sql, self._swept)
            sql = f"SELECT {_HAS_EVENT} FROM main.terms WHERE segment = $1 ORDER BY term LIMIT $2"
            return segment, [bool(kept) for (kept,) in await session.query(sql, segment, SAMPLE)]

        self._swept, kept = await self._database.read(sample)
        if kept and sum(kept) <= len(kept) / 2:
            done = _LOWEST - 1
            while done < _HIGHEST:
                done = await self._database.write(partial(_sweep, self._swept, done + 1))


def _between(segments: list[int], after: str, before: str) -> list[int]:
    """Those that can hold an id within the bounds. A term is in its own segment, or the one before."""
    low, high = (bisect_left(segments, bound, key=first_id_at) for bound in (after, before or LAST_TEXT))
    return segments[max(low - 2, 0) : high]


async def _sweep(segment: int, low: int, session: Session) -> int:
    """One step, from that term on. Returns the last that it has covered."""
    await session.lock(["terms"])
    sql = "SELECT term FROM main.terms WHERE segment = $1 AND term >= $2 ORDER BY term LIMIT 1 OFFSET $3"
    high = next((term for (term,) in await session.query(sql, segment, low, SWEEP_TERMS)), _HIGHEST)
    sql = f"DELETE FROM main.terms WHERE segment = $1 AND term BETWEEN $2 AND $3 AND NOT {_HAS_EVENT}"
    await session.query(sql, segment, low, high)
    if high == _HIGHEST:
        # The first stays for events of any age, and the newest two may be written to right now.
        await session.query(
            "DELETE FROM main.segments WHERE first = $1 AND first > 0 "
            "AND (SELECT count(*) FROM main.segments WHERE first > $1) > 1 "
            "AND (SELECT term FROM main.terms WHERE segment = $1 ORDER BY term LIMIT 1) IS NULL",
            segment,
        )
    return high


async def delete_terms(session: Session, queue: str, events: Sequence[Event]) -> None:
    """A term written while its segment was being opened is in the one before."""
    await session.execute_many(
        "DELETE FROM main.terms WHERE term = $2 AND queue = $3 AND id = $4 "
        "AND segment IN (SELECT first FROM main.segments WHERE first <= $1 ORDER BY first DESC LIMIT 2)",
        [row for event in events for row in term_rows(queue, event)],
    )
