"""One budget for the bodies that a process is delivering, to all targets and endpoints together.

A lease brings along as many events as a small allowance holds. Any other is read once there is room for it.
Each class of size has room of its own, so that large events, even hanging ones, never keep small ones waiting.
"""

import asyncio
import contextlib
from collections import Counter
from collections.abc import AsyncIterator, Hashable, Sequence

from sidecar.domain.events import Delivery, Event
from sidecar.domain.storage import MIB
from sidecar.store.codec import read_event
from sidecar.store.contract import OUTBOUND, Leased, Queue

KIB = 1024
LEASED_BYTES = 24 * MIB
CLASSES = ((128 * KIB, 8 * MIB), (2 * MIB, 16 * MIB), (float("inf"), 56 * MIB))
"""The largest event of each class, and the room for that class."""
READING_BYTES = 8 * MIB
"""A read copies its body several times over, and takes a connection to the store."""
ROOM_WAIT = 5.0

ALLOWANCE_PER_EVENT = 64 * KIB
LEAST_ALLOWANCE, FIRST_ALLOWANCE = 16 * KIB, 256 * KIB
SLOW_LEASE_SECONDS = 1.0
"""Beyond what a lease takes that brings next to nothing."""


class _Pool:
    """Gives out bytes in the order of asking, but passes over a tenant that already holds a quarter, and a target
    whose tenants together hold three. A target without tenants counts as one.
    """

    def __init__(self, size: int) -> None:
        self._size = self._free = size
        self._held: Counter[Hashable] = Counter()
        self._waiting: dict[asyncio.Event, tuple[Hashable, str, int]] = {}

    @contextlib.asynccontextmanager
    async def hold(
        self, target: Hashable, tenant: str, size: int, patience: float | None
    ) -> AsyncIterator[None]:
        size = min(size, self._size)  # What is larger than the pool has it to itself.
        turn = asyncio.Event()
        self._waiting[turn] = target, tenant, size
        try:
            self._hand_out()
            async with asyncio.timeout(patience):
                await turn.wait()
            yield
        finally:
            if not self._waiting.pop(turn, None):
                self._free += size
                self._held -= Counter({target: size, (target, tenant): size})
            self._hand_out()

    def _hand_out(self) -> None:
        for turn, (target, tenant, size) in list(self._waiting.items()):
            if self._held[target, tenant] >= self._size / 4 or self._held[target] >= self._size * 3 / 4:
                continue
            if size > self._free:
                return
            self._free -= size
            self._held.update({target: size, (target, tenant): size})
            del self._waiting[turn]
            turn.set()


class MemoryBudget:
    def __init__(self) -> None:
        self._free = LEASED_BYTES
        self._allowance = FIRST_ALLOWANCE
        self._bare_lease_seconds = 0.0
        self._classes = [(largest, _Pool(room)) for largest, room in CLASSES]
        self._reading = _Pool(READING_BYTES)

    def reserve(self, count: int) -> int:
        """The bytes that a lease of that many deliveries may bring along. Never all that are left."""
        size = min(count * ALLOWANCE_PER_EVENT, self._allowance, max(self._free, 0) // 8)
        self._free -= size
        return size

    def settle(self, reserved: int, leased: Sequence[Leased], seconds: float) -> None:
        """Keeps what the lease brought along, until each event is given to `release`."""
        brought = sum([each.delivery.size for each in leased if each.event])
        self._free += reserved - brought
        if leased and brought <= LEAST_ALLOWANCE:
            self._bare_lease_seconds = min(seconds, 2 * SLOW_LEASE_SECONDS)
        # A lease whose reply comes too late spends attempts, and a read does not. So a narrow link gets short replies.
        # On one that is only long, reading each event apart would cost a round trip.
        if seconds > self._bare_lease_seconds + SLOW_LEASE_SECONDS:
            self._allowance = max(self._allowance // 2, LEAST_ALLOWANCE)
        else:
            self._allowance = max(self._allowance, 2 * brought, min(2 * self._allowance, FIRST_ALLOWANCE))

    def has_room(self, size: int) -> bool:
        return size <= self._free // 8

    def take(self, leased: Leased) -> bool:
        """Counts an event that came with its request, until `release`. False if it had better not stay."""
        fits = self.has_room(leased.delivery.size)
        self._free -= leased.delivery.size
        return fits

    def release(self, leased: Leased) -> None:
        if leased.event:
            self._free += leased.delivery.size

    @contextlib.asynccontextmanager
    async def read(self, queue: Queue, delivery: Delivery) -> AsyncIterator[Event]:
        """Raises `TimeoutError` if no room comes free, so that the delivery makes way for others."""
        # Endpoints count as one target, since a tenant may have any number.
        target, size = queue if queue.route == OUTBOUND else (queue, delivery.target), delivery.size
        pool = next(pool for largest, pool in self._classes if size <= largest)
        async with pool.hold(target, delivery.account, size, ROOM_WAIT):
            async with self._reading.hold(delivery.key, "", max(size, MIB), None):
                [event] = await queue.events([delivery.id])
            yield event or read_event(queue.route, delivery.id, None)
