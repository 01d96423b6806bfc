"""A queue whose events and answers are sealed on their way in, and opened on their way out."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Literal, Protocol

from msgspec.structs import replace

from sidecar.domain.events import Delivery, Event, Group, State
from sidecar.domain.regrouping import regroup
from sidecar.domain.storage import Retention
from sidecar.store.contract import Admission, Admitted, Change, Exchanged, Lease, Leased, Queue, Stats
from sidecar.store.sealing.seals import Seals
from sidecar.store.usage import AccountUsage

THREAD_BYTES = 512 * 1024
"""More than this is sealed or opened in a thread, so that other requests go on meanwhile."""


class Owner(Protocol):
    seals: Seals


class SealedQueue(Queue):
    """Only `find` opens answers. Elsewhere they are carried along sealed, which costs nothing."""

    def __init__(self, inner: Queue, owner: Owner) -> None:
        self.inner = inner
        self.route, self.stream, self.quota = inner.route, inner.stream, inner.quota
        self.claims, self.records, self.watermarks = inner.claims, inner.records, inner.watermarks
        self._owner = owner

    def accept(self, admission: Admission) -> Awaitable[Admitted]:
        if admission.lease or len(admission.event.body) > THREAD_BYTES:
            return self._accept_in_steps(admission)
        return self.inner.accept(self._sealed(admission))

    async def _accept_in_steps(self, admission: Admission) -> Admitted:
        await regroup()
        is_large = len(admission.event.body) > THREAD_BYTES
        sealed = await asyncio.to_thread(self._sealed, admission) if is_large else self._sealed(admission)
        admitted = await self.inner.accept(sealed)
        return replace(admitted, event=admission.event) if isinstance(admitted, Leased) else admitted

    def _sealed(self, admission: Admission) -> Admission:
        seals, deliveries = self._owner.seals, admission.deliveries
        if not deliveries:  # It goes to a stream, whose consumers have no key.
            return admission
        if deliveries[0].history:
            deliveries = list(map(seals.seal_answers, deliveries))
        changes = admission.changes and self._with_sealed_answers(admission.changes)
        return replace(admission, event=seals.seal(admission.event), deliveries=deliveries, changes=changes)

    def _with_sealed_answers(self, changes: Sequence[Change]) -> list[Change]:
        seal_answers = self._owner.seals.seal_answers
        return [
            change
            if (sealed := seal_answers(change.delivery)) is change.delivery
            else replace(change, delivery=sealed)
            for change in changes
        ]

    async def exchange(self, changes: Sequence[Change], lease: Lease | None = None) -> Exchanged:
        exchanged = await self.inner.exchange(self._with_sealed_answers(changes), lease)
        if leased := exchanged.leased:
            events = await self._opened(
                [each.delivery.id for each in leased], [each.event for each in leased]
            )
            for each, event in zip(leased, events, strict=True):
                each.event = event
        return exchanged

    async def find(self, id: str) -> tuple[Event, list[Delivery]] | None:
        found = await super().find(id)
        return found and (found[0], list(map(self._owner.seals.open_answers, found[1])))

    async def events(self, ids: Sequence[str]) -> list[Event | None]:
        return await self._opened(ids, await self.inner.events(ids))

    async def _opened(self, ids: Sequence[str], events: list[Event | None]) -> list[Event | None]:
        seals, route = self._owner.seals, self.route

        def open_all() -> list[Event | None]:
            return [event and seals.open(route, id, event) for id, event in zip(ids, events, strict=True)]

        size = sum([len(event.sealed) for event in events if event])
        return await asyncio.to_thread(open_all) if size > THREAD_BYTES else open_all()

    async def update_events(self, ids: Sequence[str], edit: Callable[[Event], Event]) -> None:
        """Whatever `edit` does, this also brings the events under the first key."""
        seals = self._owner.seals

        def edit_inside(stored: Event) -> Event:
            opened = seals.open(self.route, stored.id, stored)
            if opened.damaged or (edited := edit(opened)).sealed:
                return stored
            return stored if edited == opened and seals.is_current(stored.sealed) else seals.seal(edited)

        await self.inner.update_events(ids, edit_inside)

    async def reseal_answers(self, deliveries: Sequence[Delivery], now: int) -> None:
        """`now` is the store's time. A delivery that is leased, or changes meanwhile, is resealed by that change."""
        changes = [
            Change(sealed, (each.due - now) / 1000)
            for each in deliveries
            if each.state != "delivering" and (sealed := self._owner.seals.seal_answers(each)) is not each
        ]
        if changes:
            await self.inner.exchange(changes)

    # The rest has no payload in it, and is only passed on.

    @property
    def written(self) -> bool:
        return self.inner.written

    @written.setter
    def written(self, written: bool) -> None:
        self.inner.written = written

    async def deliveries(self, ids: Sequence[str]) -> list[Delivery]:
        return await self.inner.deliveries(ids)

    async def scan(
        self, state: State | None, *, after: str = "", before: str = "", limit: int, newest_first: bool = True
    ) -> list[Delivery]:
        return await self.inner.scan(
            state, after=after, before=before, limit=limit, newest_first=newest_first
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
        return await self.inner.scan_account(
            account, groups, after=after, before=before, limit=limit, newest_first=newest_first
        )

    async def stats(self) -> Stats:
        return await self.inner.stats()

    async def totals(self) -> Stats:
        return await self.inner.totals()

    async def largest_accounts(
        self, by: Literal["waiting", "dead", "history"], limit: int
    ) -> list[AccountUsage]:
        return await self.inner.largest_accounts(by, limit)

    async def count_queued(self, targets: Sequence[str]) -> list[int]:
        return await self.inner.count_queued(targets)

    async def lane_heads(self, lanes: Sequence[str]) -> list[str | None]:
        return await self.inner.lane_heads(lanes)

    async def trim(self, retention: Retention) -> bool:
        return await self.inner.trim(retention)

    async def remove(self, deliveries: Sequence[Delivery]) -> list[Delivery]:
        return await self.inner.remove(deliveries)

    async def repair(self, cursor: str = "") -> str:
        return await self.inner.repair(cursor)

    async def set_paused(self, paused: bool) -> None:
        await self.inner.set_paused(paused)
