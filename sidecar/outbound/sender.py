"""A customer's endpoint as the dispatcher sees it."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace
from yarl import URL

from sidecar.config.settings import Outbound
from sidecar.delivery.attempt import WITHHELD_SECONDS
from sidecar.delivery.policy import Policy
from sidecar.delivery.results import ANSWER_EXCERPT, Outcome, Result, http_result
from sidecar.delivery.sender import Grant, Sender, Withheld
from sidecar.domain.events import Delivery, Event
from sidecar.net.client import Response
from sidecar.net.guard import GuardedClient
from sidecar.outbound import health
from sidecar.outbound.endpoint import DISABLED, LABEL, Endpoint
from sidecar.outbound.health import GONE, Blame, Observation
from sidecar.outbound.pacing import Pacing
from sidecar.outbound.registry import CACHE_SECONDS, Registry
from sidecar.outbound.reports import Reports
from sidecar.outbound.request import RequestBuilder
from sidecar.outbound.slots import Pace, Slots
from sidecar.outbound.uptime import Uptime
from sidecar.store.codec import millis
from sidecar.store.contract import StoreUnavailable
from sidecar.telemetry import log

RESPONSE_LIMIT = 8 * ANSWER_EXCERPT
EVIDENCE_SECONDS = 600.0
"""For this long, another endpoint's answer shows that our own network works, and a name that was found our DNS."""


@dataclass
class Shared:
    """What all senders of a process have in common. It outlives reloads."""

    registry: Registry
    client: GuardedClient
    reports: Reports
    uptime: Uptime
    slots: Slots
    pacing: Pacing
    answered_at: float = float("-inf")
    """When any endpoint last answered, on the monotonic clock."""


class EndpointSender(Sender):
    """Made for one lease, from the endpoint as it was then."""

    label = LABEL

    def __init__(
        self, id: str, endpoint: Endpoint | None, settings: Outbound, requests: RequestBuilder, shared: Shared
    ) -> None:
        self._id = id
        self._endpoint = endpoint
        self._account = endpoint.account if endpoint else ""
        self._settings = settings
        self._requests = requests
        self._shared = shared
        self._observations: dict[str, Observation] = {}
        """By message, from `send` until `learn`."""
        self._enabled = endpoint if endpoint and endpoint.state != "disabled" else None
        # Refusing messages takes no time, however the endpoint used to answer.
        self._pace: Pace = shared.slots.pace(id) if self._enabled else "prompt"
        is_doubtful = self._pace in ("untried", "hung") or (endpoint and endpoint.slowed)
        self._concurrency = 1 if is_doubtful else settings.endpoint_concurrency
        self.policy = Policy(settings.retry, rejections_before_dead=1, rejected_reason=GONE)

    def admit(self, in_flight: int, arrivals: int, wake: Callable[[], None]) -> Grant | None:
        wanted = self._concurrency - in_flight
        if self._enabled and wanted > 0:
            wanted = min(wanted, self._shared.pacing.allowed(self._enabled, wake))
        if wanted <= 0:
            self._shared.slots.decline(self._id)
            return None
        self._pace, count = self._shared.slots.take(self._account, self._id, self._pace, wanted, wake)
        return Grant(count) if count else None

    def occupy(self, grant: Grant, delivery: Delivery) -> int:
        grant.count -= 1
        self._shared.slots.occupy(self._account, self._pace, delivery.size)
        if self._enabled:
            self._shared.pacing.spend(self._enabled)
        return delivery.size

    def give_back(self, grant: Grant) -> None:
        self._shared.slots.give_back(self._account, self._pace, grant.count)

    def vacate(self, slot: int, result: Result | None) -> None:
        self._shared.slots.vacate(self._account, self._pace, slot)

    def refusal(self, delivery: Delivery) -> str:
        if self._endpoint is None:
            return "endpoint_deleted"
        if self._account != delivery.account:
            return "tenant_changed"
        return "" if self._enabled else DISABLED

    async def send(self, event: Event, attempt: int, *, stale: bool) -> Result:
        shared, started = self._shared, time.monotonic()
        try:
            response = await self._post(event)
        except Withheld:
            # Its other messages would only be put back too.
            shared.pacing.hold(self._id, WITHHELD_SECONDS)
            await self._update(lambda endpoint: replace(endpoint, failing=None))
            raise
        now = time.monotonic()
        shared.slots.observe(self._id, now - started, answered=not response.error)
        if response.status:
            shared.answered_at = now
        result = http_result(response, _outcome(response))
        if health.asks_to_slow_down(result):  # Until the store's copy says so.
            shared.pacing.hold(self._id, min(result.retry_after or CACHE_SECONDS, CACHE_SECONDS))
        blame = self._blame(response, now)
        self._observations[event.id] = Observation(result, blame, millis(time.time()), shared.uptime.read())
        return result

    async def _post(self, event: Event) -> Response:
        endpoint, requests = self._enabled, self._requests
        assert endpoint, "messages for a deleted or disabled endpoint are refused"
        response = await self._shared.client.send(
            "POST",
            URL(endpoint.url, encoded=True),
            requests.headers(endpoint, event, time.time()).items(),
            event.body,
            timeout=requests.timeout(endpoint.options.timeout),
            limit=RESPONSE_LIMIT,
        )
        if response.obstacle == "proxy":
            raise Withheld(response.error)
        return response

    def _blame(self, response: Response, now: float) -> Blame:
        if not response.obstacle:
            return "endpoint"
        if response.obstacle == "rule":
            return "gateway"
        worked_at = (
            self._shared.client.resolved_at if response.obstacle == "lookup" else self._shared.answered_at
        )
        lately = min(EVIDENCE_SECONDS, health.day_length(self._settings.disable_after))
        return "endpoint" if now - worked_at < lately else "unknown"

    async def learn(self, delivery: Delivery) -> None:
        if seen := self._observations.pop(delivery.id, None):
            limit = self._settings.disable_after
            await self._update(lambda endpoint: health.after_attempt(endpoint, delivery, seen, limit))
        if self._endpoint and delivery.reason == "retries_exhausted":
            await self._shared.reports.exhausted(self._endpoint, delivery)

    async def _update(self, change: Callable[[Endpoint], Endpoint]) -> None:
        called, registry = self._endpoint, self._shared.registry

        def edit(current: Endpoint | None) -> Endpoint | None:
            # The result says nothing about an endpoint or a URL that has been put in since.
            if current and called and (current.created_at, current.url) == (called.created_at, called.url):
                return change(current)
            return current

        # If the store is away, the next such result does it.
        with contextlib.suppress(StoreUnavailable):
            latest = registry.remembered(self._id) or called
            if edit(latest) == latest:
                return
            old, new = await registry.change(self._id, edit)
            if old and new and old.state != new.state:
                write = log.info if new.state == "active" else log.warning
                write(
                    "endpoint_state", endpoint=self._id, tenant=new.tenant, state=new.state, reason=new.reason
                )
                await self._shared.reports.state_changed(new)


def _outcome(response: Response) -> Outcome:
    """Never `unreachable`: a customer's endpoint may stay down for good, so each try spends an attempt."""
    return "delivered" if response.ok else "rejected" if response.status == 410 else "retry"
