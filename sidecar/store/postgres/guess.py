"""Writes an ordinary batch in one round trip, where reading first would take four.

Most batches hold only new events and the results of attempts. What they would read is then easy to guess: no claim is
taken, nothing is paused or full, and each lease still holds. The batch is planned on that guess, and the server writes
it only if the guess is right.
"""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from sidecar.domain.storage import UNLIMITED
from sidecar.store.contract import Change
from sidecar.store.postgres.database import PostgresDatabase, Work
from sidecar.store.postgres.session import Guess, PostgresSession
from sidecar.store.sql.batch import Accept, Exchange, Request
from sidecar.store.sql.plan import Plan
from sidecar.store.sql.session import Found, Place
from sidecar.store.usage import DELIVERY_OVERHEAD

MAX_PAUSE = 64
"""In batches. A wrong guess sends its events twice, so while guesses fail, fewer and fewer are made."""


def is_ordinary(request: Request) -> bool:
    if isinstance(request, Accept) and request.admission.claims:
        for delivery in request.admission.deliveries:
            if delivery.lane:
                return False
    elif not isinstance(request, Exchange) or request.lease:
        return False
    changes = _changes(request)
    return not (changes and any(change.delivery.lane for change in changes))


def _changes(request: Request) -> Sequence[Change]:
    if isinstance(request, Accept):
        return request.admission.changes
    return request.changes if isinstance(request, Exchange) else ()


class Guesser:
    def __init__(self, database: PostgresDatabase) -> None:
        self._database = database
        self._clock_offset = 0
        """From this host's clock to the server's, in milliseconds. It errs towards early, by half a round trip."""
        self._pause = self._left = 0

    async def write(self, requests: Sequence[Request], work: Work) -> list[Any] | None:
        """Returns None if nothing was written. All the requests are ordinary."""
        if self._left:
            self._left -= 1
            return None
        results = await self._database.write_at_once(partial(self._try, requests), work)
        self._left = 0 if results else self._pause
        self._pause = self._pause // 2 if results else min(2 * self._pause + 1, MAX_PAUSE)
        return results

    async def _try(self, requests: Sequence[Request], session: PostgresSession) -> list[Any] | None:
        found, guess, events = _guess(requests, _local_time() + self._clock_offset)
        plan = Plan(found)
        results = [request.decide(plan) for request in requests]
        writes = plan.writes()
        if len(writes.events) < events:  # The server checks only the claims that are written.
            return None
        written, now = await session.write_if(guess, writes, found.now)
        self._clock_offset = now - _local_time() - 1
        return results if written else None


def _guess(requests: Sequence[Request], now: int) -> tuple[Found, Guess, int]:
    """Also counts the new events."""
    found, guess, events = Found(now), Guess(), 0
    rooms: dict[Place, tuple[int, int, int]] = {}
    for request in requests:
        queue = request.queue
        if isinstance(request, Accept):
            admission, events = request.admission, events + 1
            if admission.lease:  # Nothing else depends on a pause.
                guess.queues.add(queue)
            first, count, cap = admission.deliveries[0], len(admission.deliveries), admission.backlog
            deliveries, size, footprint = rooms.get((queue, first.account), (UNLIMITED,) * 3)
            rooms[queue, first.account] = (
                min(deliveries, cap.events) - count,
                min(size, cap.bytes) - count * first.size,
                min(footprint, request.allowance) - count * (first.size + DELIVERY_OVERHEAD),
            )
        for change in _changes(request):
            leased = replace(change.delivery, state="delivering")
            found.deliveries[queue, leased.key] = leased, now, None
    guess.rooms = [(*place, *room) for place, room in rooms.items()]
    return found, guess, events


def _local_time() -> int:
    return time.time_ns() // 1_000_000
