"""Delivers an event to the application as the provider would have, with a fresh signature."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from functools import cached_property

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from sidecar.config.settings import Route, Target
from sidecar.delivery.ceiling import CEILING
from sidecar.delivery.dispatcher import WATCH_SECONDS
from sidecar.delivery.health import TargetHealth, now_ms
from sidecar.delivery.policy import Policy, attempted_at
from sidecar.delivery.request import RequestBuilder
from sidecar.delivery.results import Result, http_result
from sidecar.delivery.sender import MAX_GRANT, Grant, Sender
from sidecar.delivery.slots import Slot, Slots
from sidecar.delivery.targets import TargetStates
from sidecar.delivery.tenant_slots import TenantSlots
from sidecar.domain.bucket import Bucket
from sidecar.domain.events import Delivery, Event
from sidecar.net.client import RESPONSE_LIMIT, Response
from sidecar.net.probe import CONNECT_TIMEOUT
from sidecar.net.tls import tls_context
from sidecar.tenants.keys import TenantKeys

BURST_SECONDS = 0.1
REJECTIONS_BEFORE_DEAD = 3
ASKS_FOR_LOGIN = "the application asks for a login: put it in `to`, as http://USER:PASSWORD@HOST/PATH"
REFUSED_LOGIN = "the application refused the login: correct it in `to`, `upstream` or `headers`"
ASKS_FOR_DIGEST = "the application asks for a Digest login: let it take Basic, and put that login in `to`"


class ApplicationSender(Sender):
    """Made anew by each reload, for every target. What lasts, or costs memory, is in `TargetStates`."""

    def __init__(
        self,
        route: Route,
        target: Target,
        states: TargetStates,
        via: str,
        tenant_keys: TenantKeys | None = None,
    ) -> None:
        self.label = target.name
        self.accepts = target.accepts
        self.timeout = target.timeout
        self.most_in_flight = target.concurrency or CEILING
        order_period = route.order.period if route.order else None
        self.policy = Policy(target.retry, REJECTIONS_BEFORE_DEAD, "rejected", route.dedupe_ttl, order_period)
        self._route = route.name
        self._has_tenants = bool(route.tenant)
        self._target = target
        self._states = states
        self._requests = RequestBuilder(route, target, via, tenant_keys)
        self._url = URL(target.url, encoded=True)
        self._tls = tls_context(target.ca) if target.url.startswith("https:") else None
        # Connecting must time out first, or an application that is down would spend attempts.
        self._timeout = aiohttp.ClientTimeout(
            total=target.timeout, connect=min(CONNECT_TIMEOUT, target.timeout / 2)
        )
        self._pace = Bucket(target.rate, target.rate * BURST_SECONDS) if target.rate else None
        self._pace_timer: asyncio.TimerHandle | None = None

    @property
    def circuit(self) -> str:
        """Why this process cannot connect to the target. Empty while it can."""
        return self._states.circuit(self._route, self.label)

    @cached_property
    def _health(self) -> TargetHealth:
        return self._states.health(self._route, self._target)

    @cached_property
    def _slots(self) -> Slots | TenantSlots:
        return self._states.slots(self._route, self._target, self._has_tenants)

    @cached_property
    def _forwarding(self) -> asyncio.Lock:
        return asyncio.Lock()

    def admit(self, in_flight: int, arrivals: int, wake: Callable[[], None]) -> Grant | None:
        if self._health.circuit:
            self._health.on_close = wake
            return None
        if self._pace is None:
            return self._slots.grant(MAX_GRANT, arrivals, wake)
        now = time.monotonic()
        allowed = min(int(self._pace.level(now)), MAX_GRANT)
        if grant := self._slots.grant(allowed, arrivals, wake):
            self._pace.spend(grant.count, now)
        elif not allowed:
            if self._pace_timer:
                self._pace_timer.cancel()
            self._pace_timer = asyncio.get_running_loop().call_later(max(self._pace.wait(now), 0.001), wake)
        return grant

    @property
    def throughput(self) -> float:
        # A crash spends the attempt of an event that is leased, so there must be another.
        if self._pace or self._health.outage or not self.policy.waits:
            return 0.0
        return self._slots.throughput

    def admit_new(self, count: int, wake: Callable[[], None]) -> Grant | None:
        return None if self._pace or self._health.circuit else self._slots.grant_new(count, wake)

    def occupy(self, grant: Grant, delivery: Delivery) -> Slot:
        return self._slots.occupy(grant, delivery.attempts - delivery.earlier_attempts > 1, delivery.account)

    def give_back(self, grant: Grant) -> None:
        if self._pace:
            self._pace.spend(-grant.count, time.monotonic())
        self._slots.give_back(grant)

    def vacate(self, slot: Slot, result: Result | None) -> None:
        self._slots.vacate(slot, result)

    def postpones(self, delivery: Delivery) -> bool:
        outage = self._health.outage
        if not (outage and outage.down):
            return False
        self._health.await_return(attempted_at(delivery))
        return True

    async def send(self, event: Event, attempt: int, *, stale: bool) -> Result:
        return (await self._call(event, attempt, stale, RESPONSE_LIMIT, queued=True))[1]

    async def forward(self, event: Event, limit: int) -> Response:
        """For a request that the provider waits on. `limit` is the largest answer."""
        return (await self._call(event, 1, False, limit, queued=False))[0]

    async def forward_with_slot(self, event: Event, limit: int) -> Response | None:
        """For an event that would have been queued. None if no slot comes free within the target's timeout."""
        try:
            async with asyncio.timeout(self.timeout), self._forwarding:
                slot = await self._await_slot(event.tenant)
        except TimeoutError:
            return None
        result = None
        try:
            response, result = await self._call(event, 1, False, limit, queued=False)
            return response
        finally:
            self._slots.vacate(slot, result)

    async def _await_slot(self, tenant: str) -> Slot:
        freed = asyncio.Event()
        while not (grant := self._slots.grant(1, 1, freed.set)):
            freed.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(WATCH_SECONDS):
                    await freed.wait()
        return self._slots.occupy(grant, False, tenant)

    async def _call(
        self, event: Event, attempt: int, stale: bool, limit: int, *, queued: bool
    ) -> tuple[Response, Result]:
        began = now_ms()
        path, headers, body = await self._requests.build(event, attempt, stale=stale)
        response = await self._states.client.send(
            event.method,
            self._url,
            headers,
            body,
            timeout=self._timeout,
            tls=self._tls,
            limit=limit,
            path_and_query=path,
        )
        result, host, tenant = judge(response, self._target), "", ""
        if result.outcome != "delivered":
            result.error = result.error or await self._requests.advice(event, result.status)
            host, tenant = CIMultiDict(headers).get("Host", ""), self._requests.tenant_of(event)
        # A reload may have pointed the target elsewhere meanwhile.
        if self._health.target.url == self._target.url:
            self._health.note(result, began, host, queued=queued, tenant=tenant, is_retry=attempt > 1)
        return response, result


def judge(response: Response, target: Target) -> Result:
    if target.accepts(response.status):
        return http_result(response, "delivered")
    if not response.connected:
        return http_result(response, "unreachable")
    result = http_result(response, "rejected" if response.status in target.permanent else "retry")
    if response.status == 401:
        result.error = _login_advice(response, target) or result.error
    return result


def _login_advice(response: Response, target: Target) -> str:
    """A provider such as Twilio sends its login only when challenged, and the gateway never challenges it."""
    challenges = b",".join(value for name, value in response.headers if name.lower() == b"www-authenticate")
    schemes = {challenge.strip().partition(b" ")[0] for challenge in challenges.lower().split(b",")}
    if b"basic" not in schemes:
        return ASKS_FOR_DIGEST if b"digest" in schemes else ""
    has_login = any(name.lower() == "authorization" for name, _ in target.headers)
    return REFUSED_LOGIN if has_login else ASKS_FOR_LOGIN
