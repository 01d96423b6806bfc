"""Shows that the gateway stored an event whose body bears no signature, such as a message or a request with a token.

Once there is an `encryption_key`, an event that was stored without one is delivered only with such proof, or with
its provider's signature.
"""

import hashlib
import hmac
from collections.abc import Iterable
from functools import lru_cache

import msgspec

from sidecar.domain.comparison import same
from sidecar.domain.events import Event
from sidecar.domain.text import to_bytes

_encode = msgspec.msgpack.Encoder().encode


def identity_of(event: Event) -> bytes:
    """What a proof or a seal binds the content to. It is part of the store format."""
    return _encode(
        (
            event.id,
            event.route,
            event.tenant,
            event.event_id,
            event.type,
            event.received_at,
            event.method,
            event.targets,
            event.key_hint,
            event.origin,
            event.recovered,
            event.erased,
        )
    )


def with_proof(event: Event, secret: str) -> Event:
    return msgspec.structs.replace(event, proof=_proof(event, secret))


def has_proof(event: Event, secrets: Iterable[str]) -> bool:
    return bool(event.proof) and any(same(event.proof, _proof(event, secret)) for secret in secrets)


def _proof(event: Event, secret: str) -> bytes:
    state = _keyed(secret).copy()
    state.update(identity_of(event) + _encode((event.path, event.query, event.headers)))
    state.update(event.body)
    return state.digest()[:16]


@lru_cache(maxsize=1024)
def _keyed(secret: str) -> hmac.HMAC:
    """Derived slowly, since a token may be a password."""
    return hmac.new(hashlib.pbkdf2_hmac("sha256", to_bytes(secret), b"sidecar proof", 2000), None, "sha256")
