"""Verifies a request with the right keys, and chooses among the routes that share its path."""

import asyncio
import time
from collections.abc import Callable, Mapping

import msgspec

from sidecar.delivery.planning import is_wanted
from sidecar.delivery.request import THREAD_BYTES
from sidecar.domain.tenants import REGISTERED_NAME
from sidecar.ingress.flood import FloodControl
from sidecar.ingress.key_cache import KeyCache
from sidecar.ingress.outcomes import Refused
from sidecar.ingress.routing import ServedRoute, Sharing
from sidecar.schemes import Fetch, Handshake, Keyring, Probe, Refusal, Request, Verified
from sidecar.schemes.signing.probes import ROUTE_HEADER
from sidecar.schemes.verdicts import MISMATCH, MISSING
from sidecar.store.contract import StoreUnavailable
from sidecar.tenants.keys import TenantKeys
from sidecar.tenants.sealing import KeysUnusable

MAX_FETCHES = 3

Verdict = Verified | Refusal | Handshake | Probe


class Finding(msgspec.Struct, gc=False):
    served: ServedRoute
    verdict: Verdict | Refused
    tenant: str = ""
    """Whom the request says it is for, where tenants have their own keys. Empty unless it could be a name."""
    keyring: Keyring | None = None


class Inspector:
    def __init__(self, flood: FloodControl, key_cache: KeyCache) -> None:
        self._flood = flood
        self._key_cache = key_cache

    def inspect_at_once(
        self,
        served: ServedRoute,
        request: Request,
        now: float,
        documents: Mapping[str, bytes],
        keyring: Keyring | None = None,
    ) -> Verdict | Fetch:
        started = time.monotonic()
        verdict = served.route.verifier.inspect(request, now, documents, keyring)
        if not isinstance(verdict, Verified):
            self._flood.note_check(served.route.name, started)
        return verdict

    async def choose(
        self, sharing: Sharing, request: Request, now: float, screen: Callable[[ServedRoute], None]
    ) -> Finding:
        """The first route that verifies and wants the request, or else the one with most to say about it."""
        findings = []
        for served in sharing:
            try:
                screen(served)
            except Refused as refused:
                findings.append(Finding(served, refused))
                continue
            findings.append(finding := await self.inspect(served, request, now))
            if isinstance(finding.verdict, Verified) and is_wanted(served.route, finding.verdict):
                return finding
        return min(findings, key=lambda finding: _rank(finding, request))

    async def inspect(
        self, served: ServedRoute, request: Request, now: float, named: str | None = None
    ) -> Finding:
        """`named` is the request's tenant, if it has been read. To read it again would show that it is unknown."""
        return await self.conclude(Finding(served, MISSING), request, now, named)

    async def conclude(
        self, finding: Finding, request: Request, now: float, named: str | None = None
    ) -> Finding:
        """A finding that has a keyring already is a refusal by that."""
        served = finding.served
        try:
            if served.tenant_keys:
                await self._inspect_for_tenant(finding, served.tenant_keys, request, now, named)
            else:
                finding.verdict = await self._verify(served, request, now, None)
        except Refused as refused:
            finding.verdict = refused
        except StoreUnavailable as error:
            finding.verdict = Refused("store_unavailable", str(error))
        except KeysUnusable as error:
            finding.verdict = Refused("key_unavailable", str(error))
        return finding

    async def _inspect_for_tenant(
        self, finding: Finding, keys: TenantKeys, request: Request, now: float, named: str | None
    ) -> None:
        served, keyring = finding.served, finding.keyring
        if keyring is None:
            tenant = await _named_tenant(served, request) if named is None else named
            finding.tenant = tenant if REGISTERED_NAME.fullmatch(tenant) else ""
            keyring = finding.keyring = await keys.current(tenant) or keys.decoy
            finding.verdict = await self._verify(served, request, now, keyring)
        if keyring.tenant and isinstance(finding.verdict, Refusal):
            # Its secret may have changed a moment ago. And so, without the store, all refusals are a 503 alike.
            finding.keyring = await keys.confirmed(keyring.tenant) or keys.decoy
            if finding.keyring is not keyring:
                finding.verdict = await self._verify(served, request, now, finding.keyring)

    async def _verify(
        self, served: ServedRoute, request: Request, now: float, keyring: Keyring | None
    ) -> Verdict:
        """A large body, or any on a route under a costly flood, waits for its turn."""
        route = served.route
        documents: dict[str, bytes] = {}
        for _ in range(MAX_FETCHES):
            if len(request.body) > THREAD_BYTES:
                async with served.verify_lock:
                    verdict = await asyncio.to_thread(
                        route.verifier.inspect, request, now, documents, keyring
                    )
            elif documents or self._flood.is_costly(route.name, time.monotonic()):
                async with served.verify_lock:
                    await asyncio.sleep(0)
                    verdict = self.inspect_at_once(served, request, now, documents, keyring)
            else:
                verdict = self.inspect_at_once(served, request, now, documents, keyring)
            if keyring is not None and not keyring.tenant and not isinstance(verdict, Refusal):
                return MISMATCH  # An unknown tenant gets no handshake, and has no key fetched.
            if not isinstance(verdict, Fetch):
                return verdict
            documents[verdict.cache_key] = await self._key_cache.get(route.name, verdict)
        raise Refused("key_unavailable", "the provider does not publish the key that the request names")


async def _named_tenant(served: ServedRoute, request: Request) -> str:
    if len(request.body) <= THREAD_BYTES:
        return served.route.verifier.named_tenant(request)
    async with served.verify_lock:
        return await asyncio.to_thread(served.route.verifier.named_tenant, request)


def _rank(finding: Finding, request: Request) -> int:
    """Lowest first. An event is not skipped while a route that could not judge it may want it."""
    verdict = finding.verdict
    if isinstance(verdict, Probe):
        return 0 if request.headers.get(ROUTE_HEADER) == finding.served.route.name else 1
    if isinstance(verdict, Refused):
        return 8 if verdict.outcome in ("forbidden_address", "bad_method") else 2
    if isinstance(verdict, Refusal):
        return 7 if verdict is MISSING else 6 if verdict.outcome == "bad_signature" else 3
    return 4 if isinstance(verdict, Verified) else 5
