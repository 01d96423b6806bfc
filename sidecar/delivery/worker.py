"""Keeps one target busy: leases its work, runs the attempts and records their results."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterable

import msgspec

from sidecar.delivery import policy
from sidecar.delivery.attempt import attempt
from sidecar.delivery.memory import MemoryBudget
from sidecar.delivery.policy import LEASE_SECONDS
from sidecar.delivery.prefetch import MOST_HELD, Prefetch
from sidecar.delivery.report import report_result
from sidecar.delivery.results import Result
from sidecar.delivery.sender import Grant, QueueConfig, Sender
from sidecar.domain.events import ACTIVE
from sidecar.store.contract import Change, Exchanged, Lease, Leased, StoreUnavailable
from sidecar.telemetry import log

POLL_SECONDS = 1.0
"""How soon work from elsewhere is seen. Work that falls due within this time gets a timer."""
RENEW_AFTER = 4.0
ABANDON_AFTER = LEASE_SECONDS - 2
STORE_RETRY_SECONDS = 0.25
MOST_RIDERS = 2
DISTANT_LEASE_SECONDS = 0.02
"""Where a lease takes longer, the next waits a quarter of that time for more slots to come free."""


class _Flight(msgspec.Struct, eq=False):
    leased: Leased
    leased_at: float
    sender: Sender
    slot: object


class Worker:
    """Exists only while its target has work, so that idle targets cost nothing.

    An attempt counts against the target's concurrency until its result is stored. So that is also the most that a
    crash can repeat.
    """

    def __init__(
        self,
        config: QueueConfig,
        target: str,
        memory: MemoryBudget,
        wake_anew: Callable[[], None],
        save_later: Callable[["Worker"], None],
    ) -> None:
        """`save_later` calls `step_soon` in a moment, so that results which hold nothing up share a write."""
        self.config = config
        self.leasing = True
        self.arrivals = 0
        """Events that this process has queued since the sender was last asked for slots."""
        self.has_backlog = False
        """More is due than it could take. New events then queue up behind that, in the store."""
        self.prefetch = Prefetch(self._put_back)
        self._target = target
        self._memory = memory
        self._wake_anew = wake_anew
        self._save_later = save_later
        self._loop = asyncio.get_running_loop()
        self._due = self._is_asking = self._step_wanted = False
        self._stepping: asyncio.Task[None] | None = None
        self._flights: dict[_Flight, asyncio.Task[None]] = {}
        self._results: dict[str, Change] = {}
        """By event, until the store has confirmed them."""
        self._timer: asyncio.TimerHandle | None = None
        self._timer_at = self._lease_seconds = 0.0

    @property
    def attempting(self) -> bool:
        return bool(self._flights)

    @property
    def has_results(self) -> bool:
        return bool(self._results)

    @property
    def is_idle(self) -> bool:
        has_work = self._flights or self._results or self._stepping or self.prefetch.held
        return not (has_work or (self.leasing and self._timer))

    def wake(self, after: float = 0.0) -> None:
        if after <= 0:
            self._due = True
            self.step_soon()
        elif after <= 2 * POLL_SECONDS and (self._timer is None or time.monotonic() + after < self._timer_at):
            if self._timer:
                self._timer.cancel()
            self._timer_at = time.monotonic() + after
            self._timer = self._loop.call_later(after, self._ring)

    def _ring(self) -> None:
        self._timer = None
        self.wake()

    def riders(self) -> list[Change]:
        """Results that may go along with a new event, since they are too few for a write of their own."""
        # With attempts in flight, more results are about to join them. A step is writing them already.
        if self._flights or self._stepping or len(self._results) > MOST_RIDERS:
            return []
        return list(self._results.values())

    def forget(self, saved: Iterable[Change]) -> None:
        for change in saved:
            if self._results.get(change.delivery.id) is change:
                del self._results[change.delivery.id]

    def hand_over(self, leased: Leased, leased_at: float) -> asyncio.Future[None] | None:
        """Takes a delivery that was leased as it was stored. Returns what the provider's answer is to wait for."""
        sender = self.config.senders.get(self._target) if self.leasing else None
        held, fits = self.prefetch.held, self._memory.take(leased)
        if not (sender and fits) or len(held) >= MOST_HELD or time.monotonic() - leased_at > RENEW_AFTER:
            self._put_back(leased, leased_at)
        elif not (held or self._due) and (grant := self._admit_new(sender, 1)):
            self._start(leased, sender, grant, leased_at)
        else:
            return self.prefetch.add(leased, leased_at, sender.throughput)
        return None

    def _admit_new(self, sender: Sender, count: int) -> Grant | None:
        room = 0 if self._is_asking else sender.most_in_flight - len(self._flights) - len(self._results)
        if self._results and room < max(count, len(self._results)):
            self.step_soon()
        return sender.admit_new(min(count, room), self.step_soon) if room > 0 else None

    def _start_held(self) -> None:
        sender = self.config.senders.get(self._target)
        if sender and (grant := self._admit_new(sender, len(self.prefetch.held))):
            for _ in range(grant.count):
                held = self.prefetch.take()
                self._start(held.leased, sender, grant, held.leased_at)
            if grant.count:
                sender.give_back(grant)

    def _put_back(self, leased: Leased, leased_at: float) -> None:
        self.has_backlog = True
        self.arrivals += 1
        self._memory.release(leased)
        # Due since it arrived, so that it keeps its place.
        self._record(policy.put_back(leased.delivery, leased_at - time.monotonic()))

    def step_soon(self) -> None:
        self._step_wanted = True
        self._stepping = self._stepping or self._loop.create_task(self._run())

    async def _run(self) -> None:
        try:
            while self._step_wanted:
                self._step_wanted = False
                try:
                    await self._step()
                except StoreUnavailable:
                    # A lease whose reply is lost spends an attempt, so leave the next to a poll that succeeds.
                    self._due, self._step_wanted = False, True
                    await asyncio.sleep(STORE_RETRY_SECONDS)
        except Exception as error:
            log.defect(error)  # Its leases run out, and the next poll wakes it.
            self._results.clear()
        finally:
            self._stepping = None

    async def _step(self) -> None:
        # Events in memory take turns with what has fallen due in the store. They are older than a backlog.
        if self._due and not (self.has_backlog and self.prefetch.held):
            await self._ask_for_work()
        else:
            await self._exchange(None)
        if self.prefetch.held:
            self._start_held()
            self._step_wanted |= self._due and not self.prefetch.held

    async def _ask_for_work(self) -> None:
        if self._flights and self.has_backlog and self._lease_seconds > DISTANT_LEASE_SECONDS:
            await asyncio.wait(self._flights.values(), timeout=min(self._lease_seconds, POLL_SECONDS) / 4)
        sender = await self.config.sender(self._target) if self.leasing else None
        grant = None
        if sender:
            grant = sender.admit(len(self._flights), self.arrivals, self._wake_anew)
            self.arrivals = 0
        # Without slots, the work stays marked as due while an attempt that ends or hangs may make room.
        self._due = sender is not None and grant is None and bool(self._flights)
        if sender and grant:
            await self._lease(sender, grant)
        else:
            await self._exchange(None)

    async def _lease(self, sender: Sender, grant: Grant) -> None:
        started, count = time.monotonic(), grant.count
        lease = Lease(
            self._target,
            count,
            self._memory.reserve(count),
            LEASE_SECONDS,
            grant.fresh,
            grant.per_account,
            grant.busy,
        )
        leased: list[Leased] = []
        self._is_asking = True
        try:
            exchanged = await self._exchange(lease)
            leased = exchanged.leased
            for each in leased:
                if _may_overlap(each, time.monotonic() - started):
                    self._put_back(each, started)
                else:
                    self._start(each, sender, grant, started)
        finally:
            self._is_asking = False
            self._lease_seconds = time.monotonic() - started
            self._memory.settle(lease.bytes, leased, self._lease_seconds)
            if grant.count:
                sender.give_back(grant)
        self.has_backlog = exchanged.next_due == 0
        if exchanged.next_due is not None:
            # What is due and was not given will not be given a moment later.
            refused = not (leased or exchanged.next_due or grant.fresh)
            self.wake(STORE_RETRY_SECONDS if refused else exchanged.next_due)
            if refused and grant.busy:
                self._due = True  # It is that of tenants at their caps, until one of their attempts ends.

    async def _exchange(self, lease: Lease | None) -> Exchanged:
        started = time.monotonic()
        aging = [flight for flight in self._flights if started - flight.leased_at > RENEW_AFTER]
        results = list(self._results.values())
        changes = [Change(flight.leased.delivery, LEASE_SECONDS) for flight in aging] + results
        if not (changes or lease):
            return _NOTHING
        exchanged = await self.config.queue.exchange(changes, lease)
        self.forget(results)
        for flight, renewed in zip(aging, exchanged.applied, strict=False):
            if renewed:
                flight.leased_at = started
            else:
                self._abandon(flight)
        return exchanged

    def _start(self, leased: Leased, sender: Sender, grant: Grant, leased_at: float) -> None:
        delivery = leased.delivery
        postpone = delivery.scheduled_at > 0 and sender.postpones(delivery)
        if change := policy.screen(leased, sender.policy, sender.refusal(delivery), postpone=postpone):
            if change.delivery.state not in ACTIVE:
                report_result(self.config.queue.route, sender.label, change, None)
            self._memory.release(leased)
            self._record(change)
            return
        flight = _Flight(leased, leased_at, sender, sender.occupy(grant, delivery))
        self._flights[flight] = self._loop.create_task(self._attempt(flight))

    async def _attempt(self, flight: _Flight) -> None:
        leased, change, result = flight.leased, None, None
        try:
            if leased.event:
                change, result = await attempt(self.config, flight.sender, leased, leased.event)
            else:
                with contextlib.suppress(TimeoutError, StoreUnavailable):
                    async with self._memory.read(self.config.queue, leased.delivery) as event:
                        change, result = await attempt(self.config, flight.sender, leased, event)
        except Exception as error:
            log.defect(error)  # Its lease runs out, and counts as an attempt.
        else:
            self._record(change or policy.put_back(leased.delivery, STORE_RETRY_SECONDS))
        self._end(flight, result)
        if self._due:
            self.step_soon()
        elif self.prefetch.held:
            self._start_held()

    def _record(self, change: Change) -> None:
        self._results[change.delivery.id] = change
        # A retry needs its timer, and the end of an ordered delivery frees the next in its lane.
        if change.delivery.state in ACTIVE or change.delivery.lane:
            self.wake()
        elif self.config.look_up:
            self.step_soon()  # Endpoints are many, and a crash would repeat all that they had kept back.
        else:
            self._save_later(self)

    def _abandon(self, flight: _Flight) -> None:
        if task := self._flights.get(flight):
            task.cancel()
            self._end(flight, None)
            self.step_soon()

    def _end(self, flight: _Flight, result: Result | None) -> None:
        if self._flights.pop(flight, None):
            self._memory.release(flight.leased)
            flight.sender.vacate(flight.slot, result)

    def watch(self, now: float) -> None:
        """Call a few times a second."""
        for flight in list(self._flights):
            if _may_overlap(flight.leased, now - flight.leased_at):
                self._abandon(flight)
        if self._flights:
            self.step_soon()

    def stop(self) -> asyncio.Task[None] | None:
        """Gives up whatever is left, whose leases run out. Returns a task that it has cancelled."""
        self.leasing = False
        if self._timer:
            self._timer.cancel()
        while self.prefetch.held:
            self.prefetch.take()
        for flight in list(self._flights):
            self._abandon(flight)
        self._results.clear()
        if self._stepping:
            self._stepping.cancel()
        return self._stepping


def _may_overlap(leased: Leased, age: float) -> bool:
    """Another replica may take an expired lease, and attempts in one lane must never overlap."""
    return bool(leased.delivery.lane) and age > ABANDON_AFTER


_NOTHING = Exchanged([], [], None)
