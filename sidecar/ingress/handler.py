"""A request's way in: route, limits, raw body, signature. What is genuine goes on to the intake."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable

from aiohttp import web
from msgspec.structs import astuple

from sidecar.config.settings import Settings
from sidecar.delivery.request import THREAD_BYTES
from sidecar.domain.bucket import Bucket
from sidecar.domain.events import Headers
from sidecar.domain.regrouping import regroup
from sidecar.ingress.bodies import Bodies, Upload, too_large
from sidecar.ingress.clients import Client, Clients
from sidecar.ingress.coalescing import Coalescer
from sidecar.ingress.flood import FloodControl
from sidecar.ingress.headers import HeaderForwarder
from sidecar.ingress.inspection import Finding, Inspector, Verdict
from sidecar.ingress.intake import Intake, new_event, prove_store
from sidecar.ingress.key_cache import KeyCache
from sidecar.ingress.listener import MAX_HEAD_BYTES
from sidecar.ingress.outcomes import OBSERVED, REFUSAL_REPLIES, Refused, refusal
from sidecar.ingress.report import Reporter
from sidecar.ingress.responses import respond
from sidecar.ingress.routing import Router, ServedRoute, Sharing, split_target
from sidecar.schemes import Fetch, Handshake, Keyring, Probe, Refusal, Reply, Request, Verified, diagnose
from sidecar.telemetry import log

LOOP = "a delivery came back to the gateway: point `upstream` at the application itself, not at a proxy"
UNKNOWN_TENANT = (
    "The route has no such tenant: add it with `sidecar tenants set`, or correct the provider's URL."
)
NO_TENANT_NAMED = "It names no tenant where the route's `tenant` looks, or one that cannot exist."
UNTRUSTED_CHAIN = (
    "its X-Forwarded-For does not count: if this client is your own proxy, add it to `trusted_proxies`"
)


class Ingress:
    def __init__(self, settings: Settings, intake: Intake, key_cache: KeyCache, via: str) -> None:
        self.closing = False
        self._intake = intake
        self._key_cache = key_cache
        self._via = via
        self._bodies = Bodies(settings.limits)
        self._coalescer = Coalescer()
        self._under_way = 0
        self._flood = FloodControl()
        self._inspector = Inspector(self._flood, key_cache)
        self._unrouted = Reporter("")
        self._diagnoses = Bucket(rate=0.5, burst=10)
        self.configure(settings, [])

    def configure(self, settings: Settings, served_routes: list[ServedRoute]) -> None:
        self._router = Router(served_routes)
        self._clients = Clients(settings.trusted_proxies)
        self._forwarder = HeaderForwarder(settings.public_url)
        self._verifiers = {name: route.verifier for name, route in settings.routes.items()}
        self._bodies.limits = settings.limits

    async def handle(self, http: web.BaseRequest) -> web.StreamResponse:
        started = time.monotonic()
        path, query = split_target(http.raw_path)
        client = self._clients.of(http)
        content, upload, served, tenant = http.content, None, None, ""
        self._under_way += 1
        try:
            if "Via" in http.headers and any(self._via in via for via in http.headers.getall("Via")):
                with contextlib.suppress(Refused):
                    served = self._router.find(path, query)[0]
                raise Refused("loop", LOOP)
            sharing = self._router.find(path, query)
            served = sharing[0]
            if len(sharing) == 1:
                self._screen(http, served, client, started)
                max_body = served.route.max_body
            else:
                max_body = self._screen_all(http, sharing, client, started)
            costly = self._flood.is_costly(served.route.name, started)
            if content.is_eof() and not (costly or content.exception()):
                body = content.read_nowait()  # The usual case: it came with the headers.
                if len(body) > max_body:
                    raise too_large(max_body)
            else:
                upload = Upload(served.route.name)
                body = await self._bodies.read(http, upload, max_body)
                costly = self._flood.is_costly(served.route.name, time.monotonic())
            # Only once the body is read: aiohttp drops it when the sender hangs up.
            if turn := self._coalescer.join(time.monotonic(), self._under_way - 1):
                await turn
            request = Request(http.method, f"{path}?{query}" if query else path, http.headers, body)
            now, keyring, named = time.time(), None, None
            is_plain = len(sharing) == 1 and not (costly or len(body) > THREAD_BYTES)
            if is_plain and served.tenant_keys:
                named = served.route.verifier.named_tenant(request)
                keyring = served.tenant_keys.at_hand(named)
                tenant = keyring.tenant if keyring else ""
                await regroup()
                # The requests that went first meanwhile may have been forgeries.
                is_plain = keyring is not None and not self._flood.is_costly(served.route.name, started)
            verdict: Verdict | Fetch | Refused | None = (
                self._inspector.inspect_at_once(served, request, now, {}, keyring) if is_plain else None
            )
            if verdict is None or isinstance(verdict, Fetch):
                served, verdict, tenant, keyring = astuple(
                    await self._inspect(http, sharing, client, request, now, named)
                )
            elif keyring and isinstance(verdict, Refusal):
                refused = Finding(served, verdict, tenant, keyring)
                served, verdict, tenant, keyring = astuple(
                    await self._inspector.conclude(refused, request, now)
                )
            if isinstance(verdict, Verified):
                tenant = verdict.tenant
                headers = self._admitted_headers(http, served, client)
                event = new_event(served.route, request, headers, verdict, now)
                outcome, id, reply = await self._intake.take(served, event, verdict, http.transport)
                served.reporter.taken(outcome, event, id, client.text, started, tenant)
                await regroup()
            elif isinstance(verdict, Refusal):
                outcome = await self._reject(served, client, request, verdict, tenant, keyring)
                reply = REFUSAL_REPLIES[outcome]
            elif isinstance(verdict, Refused):
                outcome, reply = self._refuse(served, client, verdict, tenant)
            else:
                outcome, reply = await self._answer_check(served, client, request, verdict, tenant)
        except Exception as error:
            outcome, reply = self._refuse(served, client, error, tenant)
        finally:
            self._under_way -= 1
            if upload:
                self._bodies.release(upload)
        return respond(http, outcome, reply, close=self.closing or not content.is_eof())

    def _screen_all(self, http: web.BaseRequest, sharing: Sharing, client: Client, now: float) -> int:
        """The largest body that any of the routes would take from this request."""
        limits, refusals = [], []
        for served in sharing:
            try:
                self._screen(http, served, client, now)
                limits.append(served.route.max_body)
            except Refused as refused:
                refusals.append(refused)
        if not limits:
            raise max(refusals, key=lambda refused: refused.reply.status)
        return max(limits)

    def _screen(self, http: web.BaseRequest, served: ServedRoute, client: Client, now: float) -> None:
        """What can be refused before the body is read."""
        route = served.route
        if served.allowed is not None and client.ip not in served.allowed:
            behind_proxy = not client.via_proxy and "X-Forwarded-For" in http.headers
            raise Refused("forbidden_address", UNTRUSTED_CHAIN if behind_proxy else "")
        if http.method not in route.scheme.methods:
            plain = REFUSAL_REPLIES["bad_method"]
            allow = ("Allow", ", ".join(sorted(route.scheme.methods)))
            raise Refused("bad_method", reply=Reply(plain.status, plain.body, (*plain.headers, allow)))
        # `content_length` raises on thousands of leading zeros.
        if (
            not http.content.is_eof()
            and int(http.headers.get("Content-Length", "").lstrip("0") or 0) > route.max_body
        ):
            raise too_large(route.max_body)
        if self._flood.refuses((route.name, client.budget_key), now):
            raise Refused("overloaded", "this address sends many forgeries")

    def _inspect(
        self,
        http: web.BaseRequest,
        sharing: Sharing,
        client: Client,
        request: Request,
        now: float,
        named: str | None,
    ) -> Awaitable[Finding]:
        if len(sharing) == 1:
            return self._inspector.inspect(sharing[0], request, now, named)

        def screen(served: ServedRoute) -> None:
            self._screen(http, served, client, time.monotonic())
            if len(request.body) > served.route.max_body:
                raise too_large(served.route.max_body)

        return self._inspector.choose(sharing, request, now, screen)

    def _admitted_headers(self, http: web.BaseRequest, served: ServedRoute, client: Client) -> Headers:
        """The headers to keep with a verified request, if it is within the route's limits."""
        route = served.route
        headers = self._forwarder.end_to_end_headers(http, client, route.verifier.secret_headers)
        # Nothing signs them, and max_backlog counts only bodies.
        if len("".join(map("".join, headers))) > MAX_HEAD_BYTES:
            raise Refused("too_large", f"the headers are over {MAX_HEAD_BYTES} bytes")
        if served.rate and not served.rate.take(time.monotonic()):
            reply = refusal("rate_limited", 429 if route.scheme.retries_429 else 503)
            raise Refused("rate_limited", "over the route's rate_limit", reply)
        return headers

    async def _reject(
        self,
        served: ServedRoute,
        client: Client,
        request: Request,
        verdict: Refusal,
        tenant: str,
        keyring: Keyring | None,
    ) -> str:
        route, now = served.route, time.monotonic()
        caller = (route.name, client.budget_key)
        flooding = self._flood.note_failure(caller, route.verifier.cost, len(request.body), now)
        outcome = "rate_limited" if flooding and route.mode != "observe" else verdict.outcome
        if (extra := served.reporter.may_log(outcome)) is not None:
            diagnosis = ""
            if self._diagnoses.take(now):
                others = {name: each for name, each in self._verifiers.items() if name != route.name}
                async with served.verify_lock:
                    diagnosis = await asyncio.to_thread(
                        diagnose, route.verifier, request, time.time(), others, keyring
                    )
            detail = verdict.detail if outcome == verdict.outcome else f"repeated {verdict.outcome}"
            # Only now, so that the time taken does not show which tenants exist.
            if keyring and not keyring.tenant:
                diagnosis = UNKNOWN_TENANT if tenant else NO_TENANT_NAMED
            served.reporter.refused(outcome, client.text, detail, diagnosis, tenant, extra)
        return outcome

    async def _answer_check(
        self, served: ServedRoute, client: Client, request: Request, check: Handshake | Probe, tenant: str
    ) -> tuple[str, Reply]:
        notice = ""
        if served.route.mode == "observe" and (isinstance(check, Probe) or check.confirm):
            outcome, reply = "observed", OBSERVED
        elif isinstance(check, Probe):
            await prove_store(served, request)
            outcome, reply = "probe", Reply()
        else:
            if check.confirm:
                await self._key_cache.call(check.confirm)
            outcome, reply, notice = "handshake", check.reply, check.notice
        if (extra := served.reporter.may_log(outcome)) is not None:
            fields = {"route": served.route.name, "outcome": outcome, "client": client.text, **extra}
            if tenant:
                fields["tenant"] = tenant
            if notice:
                log.warning("request", **fields, notice=notice)
            else:
                log.info("request", **fields)
        return outcome, reply

    def _refuse(
        self, served: ServedRoute | None, client: Client, error: Exception, tenant: str
    ) -> tuple[str, Reply]:
        if not isinstance(error, Refused):
            log.defect(error)
            error = Refused("overloaded", "internal error")  # A 503 has the provider try again.
        reporter = served.reporter if served else self._unrouted
        if (extra := reporter.may_log(error.outcome)) is not None:
            reporter.refused(error.outcome, client.text, error.detail, "", tenant, extra)
        return error.outcome, error.reply
