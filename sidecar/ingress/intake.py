"""What becomes of a verified event: stored once, held, or passed straight to the application."""

import asyncio
import time
from collections.abc import Awaitable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from sidecar.config.settings import Route
from sidecar.delivery.dispatcher import Dispatcher
from sidecar.delivery.planning import plan, requeued
from sidecar.domain.claims import PROVISIONAL, Holder, tag_of
from sidecar.domain.events import Delivery, Event, Headers, new_id
from sidecar.domain.tenants import NO_TENANT
from sidecar.ingress.duplicates import Claimant
from sidecar.ingress.outcomes import OBSERVED, Refused
from sidecar.ingress.provisional import give_way
from sidecar.ingress.proxy import Taken, forward_with_slot, proxy
from sidecar.ingress.proxy_history import ProxyHistory
from sidecar.ingress.routing import ServedRoute
from sidecar.schemes import Request, Verified
from sidecar.store.contract import Admission, Admitted, Change, ClaimTaken, Leased, StoreUnavailable
from sidecar.telemetry import metrics
from sidecar.tenants.backlog import backlog_fill

REVIVE_SECONDS = 1.5
"""Leaves time to answer a provider within two seconds."""
MAX_REVIVED = 1000
"""Deliveries of one event."""
PROBE_RECORD = "probe"

Proxied = TypeVar("Proxied", bound=Taken | ClaimTaken)


def new_event(route: Route, request: Request, headers: Headers, verified: Verified, now: float) -> Event:
    """`headers` are those of the request that go on to the application."""
    received_at = int(now * 1000)
    path, _, query = request.target.partition("?")
    return Event(
        new_id(received_at),
        route.name,
        route.scheme.name,
        verified.event_id,
        verified.type,
        received_at,
        request.method,
        path,
        route.verifier.conceal_query(query) if query else "",
        headers,
        request.body,
        (),
        verified.key_hint,
        verified.tenant if verified.tenant_is_proven else "",
        claims=(verified.claim,) if verified.claim else (),
        terms=verified.terms,
        fresh_until=int(verified.fresh_until * 1000),
    )


class Intake:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self.proxy_history = ProxyHistory()

    async def take(
        self,
        served: ServedRoute,
        event: Event,
        verified: Verified,
        provider: asyncio.BaseTransport | None = None,
    ) -> Taken:
        """`provider` is the connection on which the answer is awaited."""
        route = served.route
        if route.mode == "observe":
            return "observed", "", OBSERVED
        now, size = event.received_at / 1000, len(event.body)
        deliveries = plan(route, event.id, size, verified, now)
        # Only a single target can give the provider its answer.
        direct = len(deliveries) == 1 and deliveries[0].state == "pending"
        proxied = direct and (served.always_proxies or (verified.live and route.mode is None))
        if proxied and served.queue in self._dispatcher.paused:
            raise Refused("upstream_unavailable", "the route is paused")
        if verified.binding:
            await _bind_token(served, *verified.binding)
        claimant = Claimant(verified, holds_repeats=route.on_repeat == "hold")
        admitted: Admitted | Taken
        try:
            while True:
                if proxied and not claimant.is_suspected:
                    application = served.senders[deliveries[0].target]
                    call = proxy(served, application, event, verified, claimant, provider)
                    admitted = await self._kept(
                        call, served, replace(event, claims=claimant.keys), deliveries[0]
                    )
                else:
                    admission = _admission(served, event, deliveries, verified, claimant.keys)
                    if len(deliveries) == 1 and not admission.wait:
                        self._dispatcher.ask_for_lease(served.queue, admission)
                    asked_at = time.monotonic()
                    admitted = await served.queue.accept(admission)
                    if isinstance(admitted, Leased):
                        if turn := self._dispatcher.hand_over(served.queue, admission, admitted, asked_at):
                            await turn
                        _count_unordered(route, deliveries)
                        return "accepted", event.id, verified.ack
                if admitted == "stored":
                    return self._announce(served, deliveries), event.id, verified.ack
                if isinstance(admitted, tuple):
                    return admitted
                if not isinstance(admitted, ClaimTaken):
                    refused = _full()
                    break
                if Holder.read(admitted.holder).subscription == PROVISIONAL:
                    if await give_way(served.queue, claimant.keys[admitted.claim], admitted.holder):
                        continue
                    return await self._take_duplicate(served, verified, admitted)
                if not await claimant.find_other_keys(admitted, served.queue.claims, event.received_at):
                    return await self._take_duplicate(served, verified, admitted)
                if claimant.is_suspected:
                    deliveries = plan(route, event.id, size, verified, now, hold="suspected_replay")
        except StoreUnavailable as error:
            refused = Refused("store_unavailable", str(error))
        forwards = direct and route.on_store_error == "forward" and not claimant.is_repeat
        if forwards and served.queue not in self._dispatcher.paused:
            forwarding = forward_with_slot(served.senders[deliveries[0].target], event)
            return await self._kept(forwarding, served, event, deliveries[0])
        raise refused

    async def _kept(
        self, call: Awaitable[Proxied], served: ServedRoute, event: Event, planned: Delivery
    ) -> Proxied:
        """Puts a call to the application in the history, however it ends."""
        try:
            result = await call
        except Refused as refused:
            self.proxy_history.keep(served, event, planned, refused)
            raise
        if isinstance(result, tuple):
            self.proxy_history.keep(served, event, planned, result[2])
        return result

    def _announce(self, served: ServedRoute, deliveries: Sequence[Delivery]) -> str:
        """Returns the outcome of a stored event."""
        outcome: str = deliveries[0].state if deliveries else "accepted"
        for delivery in deliveries:
            if delivery.state == "pending":
                outcome = "accepted"
                self._dispatcher.wake(served.queue, delivery.target, settle_time(served.route, deliveries))
        if outcome == "accepted":
            _count_unordered(served.route, deliveries)
        return outcome

    async def _take_duplicate(self, served: ServedRoute, verified: Verified, taken: ClaimTaken) -> Taken:
        id, revived = Holder.read(taken.holder).id, False
        if taken.holder_is_dead:
            try:
                async with asyncio.timeout(REVIVE_SECONDS):
                    revived = await self._revive(served, id)
            except TimeoutError:
                raise StoreUnavailable(f"the store did not answer within {REVIVE_SECONDS}s") from None
        return "accepted" if revived else "duplicate", id, verified.ack

    async def _revive(self, served: ServedRoute, id: str) -> bool:
        """Makes the provider's Redeliver button work. Only once, since a replayed request does it too."""
        found = await served.queue.scan("dead", after=f"{id}.", before=f"{id}/", limit=MAX_REVIVED)
        dead = [each for each in found if not each.revived]
        if not dead:
            return False
        changes = [Change(replace(requeued(each, "revive", "provider"), revived=True)) for each in dead]
        exchanged = await served.queue.exchange(changes)
        for delivery in dead:
            self._dispatcher.wake(served.queue, delivery.target)
        return any(exchanged.applied)


async def prove_store(served: ServedRoute, request: Request) -> None:
    """For a probe. Raises `Refused` unless the route has room, and a write to its queue is confirmed."""
    route, queue = served.route, served.queue
    account = route.verifier.named_tenant(request) or NO_TENANT
    try:
        await queue.records.swap({}, {PROBE_RECORD: str(time.time()).encode()})
        fill = await backlog_fill(route, queue, await queue.stats(), account)
    except StoreUnavailable as error:
        raise Refused("store_unavailable", str(error)) from None
    if fill >= 1:
        raise _full()


def _admission(
    served: ServedRoute,
    event: Event,
    deliveries: Sequence[Delivery],
    verified: Verified,
    keys: tuple[bytes, ...],
) -> Admission:
    route, event = served.route, served.to_store(event, deliveries, keys)
    wait, tag = settle_time(route, deliveries), tag_of(verified.subscription, verified.url)
    return Admission(event, deliveries, keys, route.dedupe_ttl, route.max_backlog, wait, tag)


def _count_unordered(route: Route, deliveries: Sequence[Delivery]) -> None:
    if route.order and not deliveries[0].lane:
        metrics.UNORDERED.labels(route.name).inc()


def settle_time(route: Route, deliveries: Sequence[Delivery]) -> float:
    return route.order.settle if route.order and deliveries[0].lane else 0


def _full() -> Refused:
    return Refused(
        "backlog_full", "the route or the tenant is at its max_backlog, or the store is nearly full"
    )


async def _bind_token(served: ServedRoute, token: bytes, body_digest: str) -> None:
    """Where a signature does not cover the body, it is good for the first body that it came with.

    This is part of verifying, so without the store such a request is not even forwarded.
    """
    try:
        before = await served.queue.claims.swap(token, None, body_digest, served.route.dedupe_ttl)
    except StoreUnavailable as error:
        raise Refused("store_unavailable", str(error)) from None
    if before not in (None, body_digest):
        raise Refused("bad_signature", "this signature was already used with another body")
