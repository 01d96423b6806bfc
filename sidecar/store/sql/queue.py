"""One queue in a SQL store."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any, Literal

from sidecar.domain.events import FINISHED, GROUPS, STATES, TERM_SIZE, Delivery, Event, Group, State
from sidecar.domain.storage import Retention
from sidecar.store.codec import encode, intact_delivery, millis, read_event
from sidecar.store.contract import (
    OUTBOUND,
    TRIM_STEP,
    Admission,
    Admitted,
    Change,
    Exchanged,
    Lease,
    Queue,
    Stats,
)
from sidecar.store.quota import Quota
from sidecar.store.sql.batch import Accept, Exchange, Remove
from sidecar.store.sql.plan import WATERMARK, term_rows
from sidecar.store.sql.rebuild import read_deliveries, rebuild
from sidecar.store.sql.repair import repair_step
from sidecar.store.sql.session import LAST_TEXT, Session, Writes
from sidecar.store.sql.stats import read_stats
from sidecar.store.sql.terms import delete_terms
from sidecar.store.sql.values import Backend, SqlClaims, SqlExpiringValues, SqlRecords
from sidecar.store.usage import DELIVERY_OVERHEAD, AccountUsage, Usage

_GROUPS_OF = {"waiting": ("active", "held"), "dead": ("dead",), "history": FINISHED}


class SqlQueue(Queue):
    def __init__(self, route: str, backend: Backend) -> None:
        self.route = route
        self.claims = SqlClaims(route, backend)
        self.watermarks = SqlExpiringValues(route, backend, WATERMARK)
        self.records = SqlRecords(route, backend)
        self.quota = Quota()
        self._backend = backend
        self._trimmed_until = self._expired_until = 0
        """Where the next step of trimming goes on. PostgreSQL would first walk over all that it has removed."""

    def accept(self, admission: Admission) -> Awaitable[Admitted]:
        self.written = True
        event = admission.event
        self._backend.terms.written += len(event.terms) // TERM_SIZE
        rows, size = len(admission.deliveries) + len(admission.claims), len(event.body) + len(event.sealed)
        return self.quota.admit(
            size, lambda: self._backend.submit(Accept(self.route, admission, self.quota.backlog), rows, size)
        )

    def exchange(self, changes: Sequence[Change], lease: Lease | None = None) -> Awaitable[Exchanged]:
        self.written = True
        rows = len(changes) + (lease.count if lease else 0)
        return self._backend.submit(Exchange(self.route, changes, lease), rows)

    async def events(self, ids: Sequence[str]) -> list[Event | None]:
        places = [(self.route, id) for id in ids]
        found = await self._backend.database.read(lambda session: session.envelopes(places))
        return [read_event(*place, found[place]) if place in found else None for place in places]

    async def deliveries(self, ids: Sequence[str]) -> list[Delivery]:
        rows = await self._look_up(
            "SELECT key, record FROM (VALUES ($2)) AS ids CROSS JOIN main.deliveries "
            "WHERE queue = $1 AND key > column1 || '.' AND key < column1 || '/'",
            list(ids),
        )
        return await self._decoded(rows)

    async def scan(
        self, state: State | None, *, after: str = "", before: str = "", limit: int, newest_first: bool = True
    ) -> list[Delivery]:
        assert state is None or state in STATES
        where = f"/* by_state */ WHERE state = '{state}' AND" if state else "WHERE"
        return await self._select(
            f"SELECT key, record FROM main.deliveries {where} queue = $1 AND key > $2 AND key < $3 "
            f"ORDER BY key {'DESC' if newest_first else 'ASC'} LIMIT $4",
            after,
            before or LAST_TEXT,
            limit,
        )

    async def scan_account(
        self,
        account: str,
        groups: Sequence[Group],
        *,
        after: str = "",
        before: str = "",
        limit: int,
        newest_first: bool = True,
    ) -> list[Delivery]:
        order = f"ORDER BY key {'DESC' if newest_first else 'ASC'} LIMIT $5"
        # Without the OFFSET, SQLite would read and sort all that the account has.
        parts = (
            "SELECT key FROM (SELECT key FROM main.by_account WHERE queue = $1 AND account = $2 "
            f"AND state = ${6 + index} AND key > $3 AND key < $4 {order} OFFSET 0) AS part"
            for index in range(len(groups))
        )
        return await self._select(
            "SELECT key, (SELECT record FROM main.deliveries d WHERE d.queue = $1 AND d.key = listed.key) "
            f"FROM ({' UNION '.join(parts)} {order}) AS listed {order}",
            account,
            after,
            before or LAST_TEXT,
            limit,
            *groups,
        )

    async def _select(self, sql: str, *arguments: object) -> list[Delivery]:
        rows = await self._backend.query(sql, self.route, *arguments)
        return await self._decoded(rows)

    async def _decoded(self, rows: Sequence[Any]) -> list[Delivery]:
        intact = [delivery for key, record in rows if (delivery := intact_delivery(key, record))]
        if len(intact) == len(rows):
            return intact
        return await self._backend.database.read(lambda session: read_deliveries(session, self.route, rows))

    async def _look_up(self, sql: str, items: list[str]) -> Sequence[Any]:
        return await self._backend.database.read(lambda session: session.look_up(sql, self.route, items))

    async def stats(self) -> Stats:
        return (await self._backend.database.read(lambda session: read_stats(session, [self.route])))[0]

    async def totals(self) -> Stats:
        job = partial(read_stats, routes=[self.route], with_oldest=False)
        return (await self._backend.database.read(job))[0]

    async def largest_accounts(
        self, by: Literal["waiting", "dead", "history"], limit: int
    ) -> list[AccountUsage]:
        largest = await self._backend.query(
            "SELECT account FROM main.accounts WHERE queue = $1 AND state IN ($4) GROUP BY account "
            "HAVING sum(events) > 0 ORDER BY sum(bytes + events * $2) DESC, account DESC LIMIT $3",
            self.route,
            DELIVERY_OVERHEAD,
            limit,
            list(_GROUPS_OF[by]),
        )
        accounts = [account for (account,) in largest]
        usage: dict[tuple[str, str], Usage] = defaultdict(Usage)
        for account, group, events, size in await self._look_up(
            "SELECT account, state, events, bytes FROM main.accounts "
            f"WHERE queue = $1 AND state IN {GROUPS} AND account IN ($2)",
            accounts,
        ):
            part = next(name for name, groups in _GROUPS_OF.items() if group in groups)
            usage[account, part] += Usage(events, size)
        return [AccountUsage(account, *(usage[account, part] for part in _GROUPS_OF)) for account in accounts]

    async def count_queued(self, targets: Sequence[str]) -> list[int]:
        counts = dict(
            await self._look_up(
                "SELECT target, count(*) FROM main.deliveries /* by_due */ "
                "WHERE queue = $1 AND due IS NOT NULL AND target IN ($2) GROUP BY target",
                list(targets),
            )
        )
        return [counts.get(target, 0) for target in targets]

    async def lane_heads(self, lanes: Sequence[str]) -> list[str | None]:
        heads = dict(
            await self._look_up(
                "SELECT lane, key FROM main.deliveries /* heads */ "
                "WHERE queue = $1 AND lane IS NOT NULL AND due IS NOT NULL AND lane IN ($2) ORDER BY due",
                list(lanes),
            )
        )
        return [heads.get(lane) for lane in lanes]

    async def trim(self, retention: Retention) -> bool:
        async def look(session: Session) -> tuple[list[tuple[int, Delivery]], list[int]]:
            now = await session.now()
            expired = await session.query(
                "SELECT expires FROM main.claims /* by_expiry */ "
                "WHERE queue = $1 AND expires BETWEEN $2 AND $3 ORDER BY expires LIMIT $4",
                self.route,
                self._expired_until,
                now,
                TRIM_STEP,
            )
            return await self._past_retention(session, retention, now), [at for (at,) in expired]

        doomed, expired = await self._backend.database.read(look)
        if doomed:
            await self.remove([delivery for _, delivery in doomed])
        if expired:
            await self._backend.database.write(
                lambda session: session.delete_expired(self.route, expired[0], expired[-1], TRIM_STEP)
            )
        has_more = TRIM_STEP in (len(doomed), len(expired))
        if not has_more:
            self._trimmed_until = self._expired_until = 0
        if has_more and doomed:
            self._trimmed_until = doomed[-1][0]
        if has_more and expired:
            self._expired_until = expired[-1]
        return has_more

    async def _past_retention(
        self, session: Session, retention: Retention, now: int
    ) -> list[tuple[int, Delivery]]:
        async def excess() -> tuple[int, int]:
            counters = (await session.counters([self.route]))[self.route]
            events = sum(counters[state] for state in FINISHED)
            return events - retention.events, counters["kept_bytes"] - retention.bytes

        (events, size), cutoff = await excess(), now - millis(retention.age)
        is_over = events > 0 or size > 0
        oldest = await session.query(
            "SELECT finished, key, record FROM main.deliveries /* by_finish */ WHERE queue = $1 "
            "AND finished IS NOT NULL AND finished BETWEEN $2 AND $3 ORDER BY finished, key LIMIT $4",
            self.route,
            self._trimmed_until,
            2**62 if is_over else cutoff,
            TRIM_STEP,
        )
        if is_over:  # Another replica may have removed the excess just before those were read.
            events, size = await excess()
        doomed = []
        for finished, key, record in oldest:
            if events <= 0 and size <= 0 and finished > cutoff:
                break
            if delivery := intact_delivery(key, record) or await rebuild(session, self.route, key):
                doomed.append((finished, delivery))
                events, size = events - 1, size - delivery.size
        return doomed

    async def remove(self, deliveries: Sequence[Delivery]) -> list[Delivery]:
        removed: list[Delivery] = await self._backend.submit(Remove(self.route, deliveries), len(deliveries))
        return removed

    async def update_events(self, ids: Sequence[str], edit: Callable[[Event], Event]) -> None:
        route = self.route

        async def job(session: Session) -> None:
            await session.lock(["terms", f"removing {route}"])
            found = await session.envelopes([(route, id) for id in ids])
            olds = [read_event(*place, envelope) for place, envelope in found.items()]
            pairs = await session.compute(
                lambda: [(old, new) for old in olds if not old.damaged and (new := edit(old)) != old]
            )
            if any(new.sealed for _, new in pairs):
                await session.raise_format()
            await session.execute_many(
                "UPDATE main.events SET envelope = $3 WHERE queue = $1 AND id = $2",
                [(route, new.id, encode(new)) for _, new in pairs],
            )
            reindexed = [(old, new) for old, new in pairs if old.terms != new.terms]
            await delete_terms(session, route, [old for old, _ in reindexed])
            await session.write(
                Writes(terms=[row for _, new in reindexed for row in term_rows(route, new)]), 0
            )

        self._backend.terms.written += len(ids)
        await self._backend.database.flush_terms()
        await self._backend.database.write(job)

    async def repair(self, cursor: str = "") -> str:
        if self.route != OUTBOUND:  # Only there does 0.1 write deliveries that have an account.
            return ""
        return await self._backend.database.write(lambda session: repair_step(session, self.route, cursor))

    async def set_paused(self, paused: bool) -> None:
        sql = "INSERT INTO main.queues VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET paused = excluded.paused"
        await self._backend.database.write(lambda session: session.query(sql, self.route, int(paused)))
