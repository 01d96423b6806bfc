"""What inspecting a request can conclude."""

from collections.abc import Mapping
from typing import Literal

import msgspec

HeaderPairs = tuple[tuple[str, str], ...]


class Reply(msgspec.Struct, frozen=True, gc=False):
    status: int = 200
    body: bytes = b""
    headers: HeaderPairs = ()


class Refusal(msgspec.Struct, frozen=True, gc=False):
    outcome: Literal[
        "missing_signature", "bad_signature", "stale_timestamp", "future_timestamp", "bad_tenant"
    ]
    detail: str = ""
    """Safe to log: it holds no text from the request."""


class Fetch(msgspec.Struct, frozen=True, gc=False):
    """A request that the gateway must make. Its URL has passed the scheme's allow list."""

    url: str
    method: str = "GET"
    body: bytes = b""
    headers: HeaderPairs = ()
    cache_key: str = ""
    ttl: float = 0.0
    refresh: bool = False
    """The cached document lacks the key, so only a newer one can help."""

    def __repr__(self) -> str:
        return f"Fetch({self.method} {self.url.partition('?')[0]}, refresh={self.refresh})"


class Handshake(msgspec.Struct, frozen=True, gc=False):
    reply: Reply
    confirm: Fetch | None = None
    """To be made before answering."""
    notice: str = ""
    """To be shown to the operator."""


class Probe(msgspec.Struct, frozen=True, gc=False):
    """From `sidecar send --probe`: signed like an event, and never one."""


class Verified(msgspec.Struct, gc=False):
    event_id: str
    type: str
    """For a batch, its distinct types, separated by commas."""
    claim: bytes | None
    """Identifies the event for deduplication. None means that every copy is delivered."""
    fingerprint: bytes | None
    """Set for a request that never repeats in normal use, where the id is unsigned."""
    binding: tuple[bytes, str] | None
    """Digests of a signed token and of the only body that it may come with."""
    live: bool
    """The provider needs the application's own answer."""
    ack: Reply
    key_hint: str
    fresh_until: float = 0.0
    """Until then, its signature is as good as a new one."""
    created: float | None = None
    order_key: str | None = None
    rank: str | None = None
    subscription: str = ""
    """A digest of what tells apart the copies that share an id. Empty if the scheme names nothing."""
    url: str = ""
    """A digest of the path and query, where the same bytes by another URL can be a second subscription."""
    id_is_unsigned: bool = False
    type_is_unread: bool = False
    """A limit kept `type` from being complete, so no filter can rule the event out."""
    terms: bytes = b""
    """For `Event.terms`."""
    unmet: Mapping[str, bool] | None = None
    """Each `when` that does not hold, and whether that is certain: a limit may have hidden a field."""
    tenant: str = ""
    tenant_is_proven: bool = False
    """By its own key, or because the signature covers it."""
    shared_claim: bytes | None = None
    """Where the tenant is not proven: identifies the same id and bytes under any tenant."""


MISSING = Refusal("missing_signature")
MISMATCH = Refusal("bad_signature")
