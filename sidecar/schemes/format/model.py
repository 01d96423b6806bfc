"""A scheme as data. Selectors, templates and conditions stay text here; `values` compiles them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from sidecar.schemes.format.samples import body_with, filled_body
from sidecar.schemes.format.syntax import Selector, parse_selector, selectors_in_template
from sidecar.schemes.format.times import format_time

KeyPath = tuple[str | int, ...]
Fault = tuple[KeyPath, str]
Test = tuple[str, tuple[str, ...]]
"""A value and the patterns that it must match."""
Condition = tuple[tuple[Test, ...], ...]
"""Holds when all tests of any one group hold."""
ALWAYS: Condition = ((),)
NEVER: Condition = ()

HMACS = {"hmac-sha1": "sha1", "hmac-sha256": "sha256", "hmac-sha512": "sha512", "jwt-hs256": "sha256"}
DIGESTS = ("sha1", "sha256")
"""The hash of the signed bytes and then the secret. In the other order, anyone could extend it."""
TOKENS = ("token", "basic")
PUBLIC_KEYS = ("ed25519", "ecdsa-p256-sha256", "rsa-sha1", "rsa-sha256", "jwt-rs256", "jwt-es256")
ALGORITHMS = (*HMACS, *DIGESTS, *TOKENS, *PUBLIC_KEYS)


class SchemeError(Exception):
    """Every fault found, each with its key path and a message that names the fix."""

    def __init__(self, faults: Iterable[Fault]) -> None:
        self.faults = list(dict.fromkeys(faults))
        super().__init__(
            "; ".join(f"{'.'.join(map(str, path))}: {text}" if path else text for path, text in self.faults)
        )


@dataclass(frozen=True)
class Credentials:
    secrets: tuple[str, ...] = field(default=(), repr=False)
    public_keys: tuple[str, ...] = field(default=(), repr=False)
    options: Mapping[str, str] = field(default_factory=dict, repr=False)
    public_url: str | None = None
    path_parameters: Mapping[str, int] = field(default_factory=dict)
    """The position of each `{name}` among the segments of the route's path."""
    per_tenant: bool = False
    """The keys, and perhaps some options, are each tenant's own, and come with each request."""


@dataclass(frozen=True)
class Option:
    required: bool = True
    secret: bool = False
    help: str = ""
    default: str = ""
    several: bool = False
    """Takes a comma-separated list, of which any one may match."""


@dataclass(frozen=True)
class OrderRule:
    key: tuple[str, ...]
    """Without one, all events share an order."""
    version: tuple[str, ...]
    """Without one, events go in order of arrival."""
    skip_stale: tuple[str, ...] = ("*",)
    otherwise: tuple["OrderRule", ...] = ()
    """Tried in turn for an event that lacks this key or version."""
    period: float | None = None
    """Of an order that the provider keeps: how long it lets a failing event hold back the others."""


@dataclass(frozen=True)
class KeySource:
    """Where a public key is fetched from."""

    url: str
    allow: tuple[str, ...]
    post: str
    ttl: float
    subject: str


@dataclass(frozen=True)
class Chain:
    """What the certificates in a token's `x5c` must be."""

    roots: tuple[str, ...]
    """SHA-256 fingerprints, in hex."""
    extensions: tuple[str, ...]
    """An OID for each certificate below the root, the signer's first."""


@dataclass(frozen=True)
class Signature:
    """One way in which a request proves where it came from."""

    algorithm: str
    places: tuple[str, ...]
    """Selectors. Several headers carry one secret's signature each."""
    format: str
    separators: tuple[str, ...]
    """The first is the one in `format`."""
    several: bool
    """The header takes one signature for each secret."""
    encoding: str
    signs: str
    key: tuple[str, ...]
    key_prefix: tuple[str, ...]
    timestamp: str
    timestamp_unit: str
    message_id: str
    body_sha256: str
    body_sha256_encoding: str
    each: str
    when: Condition
    require: Condition
    fetch: KeySource | None
    chain: Chain | None
    legacy: bool
    """Never trusted, but kept consistent when signing."""

    @property
    def shared(self) -> bool:
        return self.algorithm not in PUBLIC_KEYS

    @property
    def is_jwt(self) -> bool:
        return self.algorithm.startswith("jwt-")

    @property
    def needs_key(self) -> bool:
        """Whether the route has to give a secret or public key."""
        return not (self.fetch or self.chain)

    @property
    def key_kind(self) -> str:
        """Signatures of one kind make the same key of a secret."""
        return repr((self.algorithm, self.key, self.key_prefix, bool(self.headers)))

    @property
    def is_jwt_in_body(self) -> bool:
        """The event is then in the token's claims, and the rest of the body is unsigned."""
        return self.is_jwt and self.places[0].startswith("body.")

    @property
    def is_token(self) -> bool:
        return self.algorithm in TOKENS

    @property
    def headers(self) -> tuple[str, ...]:
        return tuple(place.removeprefix("header.") for place in self.places if place.startswith("header."))

    @property
    def timed(self) -> bool:
        return bool(self.timestamp) or "{timestamp}" in self.format

    @property
    def time_in_body(self) -> bool:
        within_signature = not self.timestamp or self.timestamp.startswith("claim.")
        place = self.places[0] if within_signature else self.timestamp
        return self.timed and place.lstrip("{").startswith(("body.", "form.", "item."))

    @property
    def resignable(self) -> bool:
        in_headers = bool(self.headers) and not self.timestamp.startswith("query.")
        token_in_query = self.is_token and self.places[0].startswith("query.")
        return self.shared and (in_headers or self.time_in_body or token_in_query)

    @property
    def signed(self) -> tuple[Selector, ...]:
        return () if self.is_jwt or self.is_token else selectors_in_template(self.signs)

    @property
    def signed_paths(self) -> list[tuple[str, ...]]:
        """The signed fields of a JSON body that is not signed as a whole."""
        if self.covers(Selector("body", "*")):
            return []
        if self.is_jwt_in_body:
            return [parse_selector(self.places[0]).path]
        return [each.path for each in self.signed if each.source == "body"] + self._signed_item_paths

    @property
    def _signed_item_paths(self) -> list[tuple[str, ...]]:
        items = parse_selector(self.each).path if self.each else ()
        return [items + each.path for each in self.signed if each.source == "item"]

    def covers(self, selector: Selector) -> bool:
        """Whether someone who replays a request is unable to change that value."""
        sources = {signed.source for signed in self.signed}
        if selector.source in ("body", "form"):
            # A bearer token covers nothing, but whoever holds it can send anything anyway.
            whole = sources & {"raw_body", "body_sha256", "sorted_form"}
            if whole or self.body_sha256 or self.is_token or (self.is_jwt and not self.is_jwt_in_body):
                return True
        if selector.source in ("option", "claim", "timestamp", "message_id"):
            return True
        if selector.source in ("url", "path") and self.is_token:
            return True
        if selector.source == "path" and "{url}" in self.signs and not self.is_jwt:
            return True
        if selector.source == "body" and selector.path in self._signed_item_paths:
            return True
        if selector.source == "query" and "url" in sources:
            return True
        if selector.source == "header" and self._must_be_named(selector.name.lower()):
            return True
        return any(selector.same_field(signed) for signed in self.signed)

    def _must_be_named(self, header: str) -> bool:
        """Whether `require` keeps the header in a list of signed headers that the request gives."""
        lists = {str(each) for each in self.signed if "named_headers" in each.filters}
        return any(value in lists and globs == (f"*{header}*",) for value, globs in self.require[0])


@dataclass(frozen=True)
class ReplyRule:
    status: int = 200
    body: str = ""
    headers: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class HandshakeRule:
    method: str
    when: Condition
    signed: bool
    reply: ReplyRule
    sign: str
    confirm: str
    allow: tuple[str, ...]
    offers_secret: str


@dataclass(frozen=True)
class Sample:
    body: str = ""
    type: str = ""
    headers: tuple[tuple[str, str], ...] = ()
    encoded: str = ""


@dataclass(frozen=True, eq=False)
class Scheme:
    name: str
    title: str
    secret_help: str
    route_help: str
    evidence: str
    notes: str
    signatures: tuple[Signature, ...]
    login_in_url: bool
    """The provider takes its Basic credentials as part of the URL."""
    options: Mapping[str, Option]
    event_methods: frozenset[str]
    tolerance: float | None
    dedupe_ttl: float | None
    max_body: int | None
    retries: bool
    retries_429: bool
    retry_period: float
    """How long after its first attempt the provider may still retry an event."""
    json_field: str
    id: tuple[str, ...]
    distinct_by: tuple[str, ...]
    """Signed values that tell apart events with one id. A missing one counts as empty."""
    several_urls: bool
    """The provider may send one event to several URLs, all under one key."""
    search: tuple[str, ...]
    body_is_id: Condition
    type: tuple[str, ...]
    created: str
    never_repeats: Condition
    repeat_scope: str
    single_use: str
    order: OrderRule | None
    sends_in_order: OrderRule | None
    """The order that the provider itself keeps, and so that of a route which states none."""
    live: Condition
    proxy_by_default: bool
    """A queue would lose something, such as replies in order or a token's life, but a route may choose one."""
    ack: ReplyRule
    handshakes: tuple[HandshakeRule, ...]
    sample: Sample
    source: Mapping[str, Any] = field(repr=False)
    """The definition with its ancestors merged in, for schemes that extend this one."""

    @property
    def family(self) -> str:
        """The scheme that it extends, or else its own name."""
        return str(self.source.get("extends", self.name))

    @property
    def trusted(self) -> tuple[Signature, ...]:
        return tuple(signature for signature in self.signatures if not signature.legacy)

    @property
    def credentials(self) -> tuple[str, ...]:
        configured = (signature for signature in self.trusted if signature.needs_key)
        return tuple(dict.fromkeys("secret" if each.shared else "public_key" for each in configured))

    @cached_property
    def methods(self) -> frozenset[str]:
        return self.event_methods | {handshake.method for handshake in self.handshakes}

    @property
    def needs_public_url(self) -> bool:
        return any(selector.source == "url" for each in self.signatures for selector in each.signed)

    @property
    def resignable(self) -> bool:
        """Whether the gateway can sign every request of the scheme again."""
        main = self.signatures[:1]
        return all(each.resignable for each in self.signatures if each.shared or each in main)

    def covers(self, selector: Selector) -> bool:
        """Whether the value is protected, whichever of the signatures a request comes with."""
        if self.single_use and selector.source in ("body", "form"):
            return True
        inner = self.json_field and selector.source == "body"
        container = Selector("form", self.json_field) if inner else selector
        return all(each.covers(selector) or each.covers(container) for each in self.trusted)

    @property
    def signs_body(self) -> bool:
        """All of it, whichever of the signatures a request comes with."""
        return all(
            each.covers(Selector("body", "*")) and (each.body_sha256 or not each.is_jwt)
            for each in self.trusted
        )

    def registering(self, options: Mapping[str, str]) -> bool:
        """Whether a route is waiting for the provider to offer its secret, and so may lack one."""
        return options.get("registering") == "true" and any(each.offers_secret for each in self.handshakes)

    def type_parts(self, type: str) -> list[str]:
        """What each selector of `type` reads, as far as the type goes: `pull_request` and `opened`."""
        return type.split(".", max(len(self.type) - 1, 0))

    def sample_body(self, id: str, now: float, type: str = "") -> bytes:
        """A small event of the shape that the provider sends."""
        type = type or self.sample.type
        if self.sample.body:
            return filled_body(self.sample.body, self.sample.encoded, id, type, now)
        fields = [(value, id) for value in ("body.id", *self.id)] + [(value, type) for value in self.type[:1]]
        return body_with([*fields, (self.created, format_time(now, "rfc3339"))])
