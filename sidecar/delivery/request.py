"""Turns a stored event into the request that the application gets."""

import asyncio
import string
import time
from typing import cast
from urllib.parse import quote

from multidict import CIMultiDict

from sidecar.config.settings import Route, Target
from sidecar.delivery.addressing import Addresser
from sidecar.delivery.sender import Undeliverable, Withheld
from sidecar.domain.events import Event
from sidecar.schemes import Request, Signer
from sidecar.store.contract import StoreUnavailable
from sidecar.tenants.keys import TenantKeys
from sidecar.tenants.sealing import KeysUnusable

THREAD_BYTES = 256 * 1024
"""Larger bodies are hashed in a thread, so that other requests go on meanwhile."""
SIGNATURE_REFUSALS = frozenset({400, 401, 403, 406, 422})
"""What applications answer to a signature that they do not trust."""

_STANDARD_HEADERS = ("webhook-id", "webhook-timestamp", "webhook-signature")


class RequestBuilder:
    def __init__(self, route: Route, target: Target, via: str, tenant_keys: TenantKeys | None = None) -> None:
        self._route = route
        self._target = target
        self._via = f"1.1 {via}"
        self._tenant_keys = tenant_keys
        self._addresser = Addresser(route, target)
        # A provider that uses Standard Webhooks itself shares its headers with the target's `sign`.
        self._shares_headers = target.sign is not None and any(
            name.lower() == "webhook-signature" for each in route.scheme.signatures for name in each.headers
        )

    async def build(self, event: Event, attempt: int, *, stale: bool) -> tuple[str, CIMultiDict[str], bytes]:
        """The path and query, the headers and the body. Raises `Undeliverable` or `Withheld`."""
        signer = await self._signer(event, self._tenant_keys) if self._tenant_keys else self._route.signer
        headers = CIMultiDict(event.headers)
        headers["Sidecar-Id"] = event.id
        headers["Sidecar-Route"] = self._route.name
        headers["Sidecar-Event-Id"] = _header_text(event.event_id)
        headers["Sidecar-Event-Type"] = _header_text(event.type)
        headers["Sidecar-Attempt"] = str(attempt)
        if event.tenant:
            headers["Sidecar-Tenant"] = _header_text(event.tenant)
        if event.recovered:
            headers["Sidecar-Recovered"] = "true"
        if stale:
            headers["Sidecar-Stale"] = "true"
        headers["Via"] = ", ".join((*headers.getall("Via", ()), self._via))
        if len(event.body) > THREAD_BYTES:
            query, headers, body = await asyncio.to_thread(self._signed, signer, event, attempt, headers)
        else:
            query, headers, body = self._signed(signer, event, attempt, headers)
        if not self._target.preserve_host:
            headers.popall("Host", None)
        headers.update(self._target.headers)
        return self._addresser.path_and_query(event, query), headers, body

    def tenant_of(self, event: Event) -> str:
        """An event holds only a proven tenant, and none if it is from before its route had tenants."""
        if event.tenant or not self._route.tenant:
            return event.tenant
        return self._route.verifier.named_tenant(Request.of(event))

    async def _signer(self, event: Event, keys: TenantKeys) -> Signer:
        tenant = self.tenant_of(event)
        try:
            keyring = keys.at_hand(tenant) or await keys.current(tenant)
            if keyring and not keyring.has_named(event.key_hint):
                keyring = await keys.confirmed(tenant)  # Another replica may know of a newer secret.
        except (StoreUnavailable, KeysUnusable) as error:
            raise Withheld(str(error)) from None
        if keyring is None:
            raise Undeliverable("unknown_tenant")
        return self._route.signer.with_keyring(keyring)

    async def advice(self, event: Event, status: int) -> str:
        """What to record with a failed attempt, if the secret that it was signed with may be the cause."""
        if status not in SIGNATURE_REFUSALS:
            return ""
        try:
            signer = await self._signer(event, self._tenant_keys) if self._tenant_keys else self._route.signer
        except (Undeliverable, Withheld):
            return ""
        if (position := signer.older_secret(event.key_hint)) is None:
            return ""
        owner = "tenant" if self._tenant_keys else "route"
        return (
            f"the event bears only an older secret, number {position + 1} in the {owner}'s `secret`. If the "
            "application no longer trusts that one, remove it, and the event is signed with the first. If it "
            f"is another sender's, discard the event and give that sender its own {owner}"
        )

    def _signed(
        self, signer: Signer, event: Event, attempt: int, headers: CIMultiDict[str]
    ) -> tuple[str, CIMultiDict[str], bytes]:
        now = time.time()
        query = event.query and signer.restore_query(event.query, event.key_hint)
        request = Request(event.method, f"{event.path}?{query}" if query else event.path, headers, event.body)
        # An operator's copy has an origin, or no claims if release 0.1 made it.
        as_received = attempt == 1 and event.claims and not (event.origin or self._shares_headers)
        renewed = signer.renew(
            request, now, event.key_hint, event.received_at / 1000 if as_received else None
        )
        if renewed is not request:
            query, headers = renewed.target.partition("?")[2], cast("CIMultiDict[str]", renewed.headers)
        if sign := self._target.sign:
            shared = (
                self._shares_headers
                and renewed is not request
                and all(name in headers for name in _STANDARD_HEADERS)
            )
            id, theirs = (headers["webhook-id"], headers["webhook-signature"]) if shared else (event.id, "")
            headers.update(sign.signature_headers(renewed.body, now, id))
            if theirs:
                headers["webhook-signature"] += f" {theirs}"
        return query, headers, renewed.body


def _header_text(text: str) -> str:
    return text if text.isascii() and text.isprintable() else quote(text, safe=string.punctuation + " ")
