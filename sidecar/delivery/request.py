"""Turns a stored event into the request that the application gets."""

import asyncio
import string
import time
from functools import partial
from typing import cast
from urllib.parse import quote

from multidict import CIMultiDict

from sidecar.config.settings import Route, Target
from sidecar.delivery.addressing import Addresser
from sidecar.delivery.sender import Undeliverable, Withheld
from sidecar.domain.events import Event, Headers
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
        self._always_signs = bool(target.sign or route.verifier.secret_parameters)
        self._replaced = {name.lower() for name, _ in target.headers}
        if not target.preserve_host:
            self._replaced.add("host")

    async def build(self, event: Event, attempt: int, *, stale: bool) -> tuple[str, Headers, bytes]:
        """The path and query, the headers and the body. Raises `Undeliverable` or `Withheld`."""
        query, body = event.query, event.body
        headers = [
            *event.headers,
            ("Sidecar-Id", event.id),
            ("Sidecar-Route", self._route.name),
            ("Sidecar-Event-Id", _header_text(event.event_id)),
            ("Sidecar-Event-Type", _header_text(event.type)),
            ("Sidecar-Attempt", str(attempt)),
            ("Via", self._via),
        ]
        if event.tenant:
            headers.append(("Sidecar-Tenant", _header_text(event.tenant)))
        if event.recovered:
            headers.append(("Sidecar-Recovered", "true"))
        if stale:
            headers.append(("Sidecar-Stale", "true"))
        is_prompt = attempt == 1 and time.time() * 1000 <= event.fresh_until and not self._shares_headers
        if self._always_signs or not (is_prompt and self._surely_has_its_key(event)):
            signer = await self._signer(event)
            renew = not (is_prompt and signer.keyring.has_named(event.key_hint))
            sign = partial(self._signed, signer, event, CIMultiDict(headers), renew=renew)
            query, headers, body = await asyncio.to_thread(sign) if len(body) > THREAD_BYTES else sign()
        if self._replaced:
            headers = [each for each in headers if each[0].lower() not in self._replaced]
            headers += self._target.headers
        return self._addresser.path_and_query(event, query), headers, body

    def _surely_has_its_key(self, event: Event) -> bool:
        """For an event that has just been verified. It spares opening the tenant's keys."""
        if self._tenant_keys:
            return self._tenant_keys.are_settled()
        return self._route.verifier.keyring.has_named(event.key_hint)

    def tenant_of(self, event: Event) -> str:
        """An event holds only a proven tenant, and none if it is from before its route had tenants."""
        if event.tenant or not self._route.tenant:
            return event.tenant
        return self._route.verifier.named_tenant(Request.of(event))

    async def _signer(self, event: Event) -> Signer:
        if (keys := self._tenant_keys) is None:
            return self._route.signer
        tenant = self.tenant_of(event)
        try:
            keyring = await keys.current(tenant)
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
            signer = await self._signer(event)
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
        self, signer: Signer, event: Event, headers: CIMultiDict[str], *, renew: bool
    ) -> tuple[str, Headers, bytes]:
        now = time.time()
        query = event.query and signer.restore_query(event.query, event.key_hint)
        request = Request(event.method, f"{event.path}?{query}" if query else event.path, headers, event.body)
        renewed = signer.renew(request, now, event.key_hint) if renew else request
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
        return query, list(headers.items()), renewed.body


def _header_text(text: str) -> str:
    return text if text.isascii() and text.isprintable() else quote(text, safe=string.punctuation + " ")
