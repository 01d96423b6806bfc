"""Judges an event that is stored unsealed although there is a key.

It may be from before the key, or from a replica that did not have it yet. It may also be the work of someone who can
write to the store, and nothing kept there could tell these apart. So the event must speak for itself: by its
provider's signature, or by the proof that the gateway gave it.
"""

import asyncio
from collections.abc import Mapping

from msgspec.structs import replace

from sidecar.config.settings import Settings
from sidecar.delivery.sender import Withheld
from sidecar.domain.events import Event
from sidecar.domain.proofs import has_proof
from sidecar.ingress.inspection import MAX_FETCHES
from sidecar.ingress.key_cache import KeyCache
from sidecar.ingress.outcomes import Refused
from sidecar.schemes import Fetch, Request, Verified
from sidecar.upkeep.proofs import proof_secrets


def examine(event: Event, settings: Settings, documents: Mapping[str, bytes]) -> Event | Fetch:
    """The event, no longer `unproven` if it is genuine. Or else a published key that is needed to tell."""
    if has_proof(event, proof_secrets(event, settings)):
        return replace(event, unproven=False)
    route = settings.routes.get(event.route)
    if route is None or any(name.lower().startswith("sidecar-") for name, _ in event.headers):
        return event
    if route.proof_secrets and not route.scheme.signs_body:
        return event  # Its signature would hold for another body too.
    verdict = route.verifier.inspect(Request.of(event), event.received_at / 1000, documents)
    if isinstance(verdict, Verified) and event.tenant in ("", verdict.tenant_is_proven and verdict.tenant):
        return replace(event, unproven=False, type=verdict.type, key_hint=verdict.key_hint)
    return verdict if isinstance(verdict, Fetch) else event


async def examine_fully(event: Event, settings: Settings, key_cache: KeyCache) -> Event:
    """Raises `Withheld` if a published key cannot be had now."""
    documents: dict[str, bytes] = {}
    for _ in range(MAX_FETCHES):
        result = await asyncio.to_thread(examine, event, settings, documents)
        if isinstance(result, Event):
            return result
        try:
            documents[result.cache_key] = await key_cache.get(event.route, result)
        except Refused as refused:
            raise Withheld(
                f"the provider's key is needed to check an unsealed event, but {refused.detail}"
            ) from None
    return event
