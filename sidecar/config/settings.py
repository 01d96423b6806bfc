"""The validated configuration. Times are in seconds, sizes in bytes and rates per second."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import parse_qsl, urlencode

from sidecar.config.sources import Sources
from sidecar.domain.network import Egress, Networks
from sidecar.domain.paths import PARAMETER, TAIL, PathPattern
from sidecar.domain.roles import AdminToken
from sidecar.domain.storage import Backlog, Retention, StoreSettings
from sidecar.schemes import Scheme, Signer, Verifier

DEFAULT_TARGET = "app"
"""The name of a route's target when `to` names none."""
WHOLE_ROUTE = ""
"""Stands for the route where its `when` is listed among those of its targets."""
WILDCARD_HOSTS = ("0.0.0.0", "::")


class Address(NamedTuple):
    host: str
    port: int

    @property
    def local_host(self) -> str:
        """Where a program on the same host finds a listener on this address."""
        return "127.0.0.1" if self.host in WILDCARD_HOSTS else self.host

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Tls:
    cert: Path
    key: Path


@dataclass(frozen=True)
class Limits:
    connections: int
    request_time: float
    unverified_bytes: int


@dataclass(frozen=True)
class Target:
    name: str
    url: str = field(repr=False)
    """Percent-encoded, without credentials (they become a header), and without the route's query pairs."""
    follows_path: bool
    """`url` ends in the route's path, which has a parameter or tail, and the path that was called takes its place."""
    events: tuple[str, ...] | None
    """Globs on the event type. None takes all."""
    concurrency: int | None
    """None is `auto`."""
    rate: float | None
    timeout: float
    retry: tuple[float, ...]
    accept: tuple[int, ...]
    permanent: tuple[int, ...]
    headers: tuple[tuple[str, str], ...] = field(repr=False)
    sign: Signer | None
    """Adds a Standard Webhooks signature."""
    preserve_host: bool
    ca: Path | None

    @property
    def probe_url(self) -> str:
        """It names no tenant, so that the answer is not about one."""
        return PARAMETER.sub("_", self.url.removesuffix(TAIL) if self.follows_path else self.url)

    def accepts(self, status: int) -> bool:
        return 200 <= status < 300 or status in self.accept


@dataclass(frozen=True)
class Order:
    """The selectors for the key and the version are in the route's verifier."""

    settle: float
    skip_stale: tuple[str, ...]
    period: float | None = None


@dataclass(frozen=True)
class Recover:
    provider: str
    api_url: str
    subscription: str
    """The id of Stripe's endpoint, or the path of GitHub's hook."""
    credential: str = field(repr=False)
    """A token, or with `app_id` that App's private key."""
    app_id: str


@dataclass(frozen=True)
class Route:
    name: str
    path: str
    """As configured, percent-encoded, without its query."""
    pattern: PathPattern
    query: tuple[tuple[str, str], ...]
    """Decoded pairs that a request must have."""
    scheme: Scheme
    verifier: Verifier
    signer: Signer
    targets: tuple[Target, ...]
    """Empty for a stream route, and for an observing route that has nowhere to deliver."""
    stream: str | None
    events: tuple[str, ...] | None
    tenant: str
    """A selector. Empty if the route has no tenants."""
    mode: Literal["queue", "proxy", "observe"] | None
    """None leaves the choice to the scheme, request by request."""
    dedupe_ttl: float
    replay_window: float
    """How long a captured request passes as fresh. 0 if its age is not checked."""
    on_repeat: Literal["hold", "deliver"]
    on_store_error: Literal["forward", "refuse"]
    max_age: float | None
    order: Order | None
    max_body: int
    max_backlog: Backlog
    retention: Retention
    rate_limit: float | None
    allow_ips: Networks | None
    recover: Recover | None
    expect_every: float
    """0 if the route may be silent."""

    @property
    def proof_secrets(self) -> tuple[str, ...]:
        """Its secrets, if a stored request does not show who sent its body: a token is not stored."""
        sends_token = any(signature.is_token for signature in self.scheme.signatures)
        return tuple(self.verifier.credentials.secrets) if sends_token or not self.scheme.signs_body else ()

    @cached_property
    def takes_every_type(self) -> bool:
        return self.events is None and all(target.events is None for target in self.targets)

    @property
    def has_tenant_keys(self) -> bool:
        return self.verifier.credentials.per_tenant

    def with_own_query(self, query: str) -> str:
        """Adds those of the pairs that a request must have which it lacks."""
        present = parse_qsl(query, keep_blank_values=True)
        lacking = urlencode([pair for pair in self.query if pair not in present])
        return "&".join(filter(None, (query, lacking)))

    def path_values(self, tenant: str) -> dict[str, str]:
        """The parameter that stands for that tenant, if the path has one."""
        name = self.tenant.removeprefix("path.")
        return {name: tenant} if tenant and name != self.tenant and name in self.pattern.parameters else {}


class Timeouts(NamedTuple):
    connect: float
    read: float
    total: float


@dataclass(frozen=True)
class Outbound:
    tokens: tuple[str, ...] = field(repr=False)
    encryption_keys: tuple[str, ...] = field(repr=False)
    """The first encrypts; all decrypt."""
    schemes: dict[str, Scheme]
    """Those under `providers`."""
    retry: tuple[float, ...]
    timeout: Timeouts
    user_agent: str
    concurrency: int
    endpoint_concurrency: int
    max_backlog: Backlog
    """For each tenant."""
    retention: Retention
    disable_after: float | None
    report_to: str | None


@dataclass(frozen=True)
class Settings:
    listen: Address
    tls: Tls | None
    admin_listen: Address
    admin_tokens: tuple[AdminToken, ...]
    """With none, the API and the console are off."""
    admin_user_header: str | None
    store: StoreSettings
    name: str
    """Empty if none is given. The store's settings have it too, where it is needed."""
    encryption_keys: tuple[str, ...] = field(repr=False)
    """The first seals; all open. Empty if nothing is sealed."""
    public_url: str | None
    trusted_proxies: Networks
    notify: str | None = field(repr=False)
    limits: Limits
    log_level: Literal["info", "warning"]
    routes: dict[str, Route]
    egress: Egress
    outbound: Outbound | None
    sources: Sources = field(repr=False, compare=False)
