"""A route as the listener sees it, and how a request finds those that serve its path."""

import asyncio
import re
from collections.abc import Iterable, Sequence
from urllib.parse import parse_qsl, unquote

from msgspec.structs import replace

from sidecar.config.settings import Route
from sidecar.delivery.application import ApplicationSender
from sidecar.domain.bucket import Bucket
from sidecar.domain.events import Delivery, Event
from sidecar.domain.paths import canonical_path, parameter_value, segments_of
from sidecar.domain.proofs import with_proof
from sidecar.ingress.clients import AddressSet
from sidecar.ingress.outcomes import Refused
from sidecar.ingress.report import Reporter
from sidecar.store.contract import Queue
from sidecar.tenants.keys import TenantKeys

MAX_SHOWN = 64
_WORDS = re.compile(r"[a-z_.-]{0,20}")
"""Any other segment of a path may be a token, and so is kept out of the log."""
_UNSAFE = "a parameter of the path is badly encoded, or could lead out of it, as .. and %2F do"


class ServedRoute:
    def __init__(
        self,
        route: Route,
        queue: Queue,
        senders: dict[str, ApplicationSender],
        tenant_keys: TenantKeys | None = None,
    ) -> None:
        self.route = route
        self.queue = queue
        self.senders = senders
        self.tenant_keys = tenant_keys
        self.always_proxies = route.mode == "proxy" or (
            route.mode is None and route.scheme.proxy_by_default and not route.order
        )
        self.reporter = Reporter(route.name)
        self.verify_lock = asyncio.Lock()
        """Costly checks run one at a time, so that other routes are served in between."""
        self.allowed = None if route.allow_ips is None else AddressSet(route.allow_ips)
        self.rate = Bucket(route.rate_limit, route.rate_limit) if route.rate_limit else None
        self._proof_secrets = route.proof_secrets

    def to_store(self, event: Event, deliveries: Sequence[Delivery], claims: tuple[bytes, ...]) -> Event:
        event = replace(event, targets=tuple([delivery.target for delivery in deliveries]), claims=claims)
        return with_proof(event, self._proof_secrets[0]) if self._proof_secrets else event


Sharing = list[ServedRoute]
"""The routes that have one path and the same query pairs, in the order of the configuration."""
_ByQuery = dict[frozenset[tuple[str, str]], Sharing]


class _Node:
    """The routes whose paths begin with the same segments."""

    __slots__ = ("ending", "leads_to_parameter", "literals", "parameter", "tail")

    def __init__(self) -> None:
        self.literals: dict[str, _Node] = {}
        self.parameter: _Node | None = None
        self.ending: _ByQuery = {}
        self.tail: _ByQuery = {}
        self.leads_to_parameter = False

    def child(self, literal: str | None) -> "_Node":
        if literal is not None:
            return self.literals.setdefault(literal, _Node())
        self.parameter = self.parameter or _Node()
        return self.parameter


class Router:
    """From left to right, a literal segment wins over a parameter, and that over `*`. Then more query pairs win."""

    def __init__(self, served_routes: Iterable[ServedRoute]) -> None:
        self._root = _Node()
        self._exact: dict[str, _ByQuery] = {}
        for served in sorted(served_routes, key=lambda each: -len(each.route.query)):
            node, pattern = self._root, served.route.pattern
            for literal in pattern.literals:
                node.leads_to_parameter |= not pattern.is_exact
                node = node.child(literal)
            node.leads_to_parameter |= not pattern.is_exact
            by_query = node.tail if pattern.has_tail else node.ending
            by_query.setdefault(frozenset(served.route.query), []).append(served)
            if pattern.is_exact:
                self._exact[canonical_path(pattern.text)] = by_query

    def find(self, path: str, query: str) -> Sharing:
        """Raises `Refused`."""
        exact = self._exact.get(path)
        found = (exact and _with_query(exact, query)) or _search(self._root, segments_of(path), 0, query)
        if not found:
            raise Refused("no_route", f"no route has a path like {self._shown(path)}")
        return found

    def _shown(self, path: str) -> str:
        """A mistyped path may hold a parameter's value, so it is shown only as far as such a route has it too."""
        shown, node, is_hidden = [], self._root, False
        for segment in path[:MAX_SHOWN].split("/"):
            if segment:
                is_literal = segment in node.literals
                is_hidden = is_hidden or (not is_literal and node.leads_to_parameter)
                node = node.literals[segment] if is_literal else _Node()
            shown.append("*" if segment and (is_hidden or not _WORDS.fullmatch(segment)) else segment)
        return "/".join(shown)


def _search(node: _Node, segments: Sequence[str], index: int, query: str) -> Sharing | None:
    if index == len(segments):
        return _with_query(node.ending, query) or _with_query(node.tail, query)
    segment = segments[index]
    # Decoded, as the application does it, or another spelling would get a route's path past that route.
    child = node.literals.get(unquote(segment) if "%" in segment else segment)
    if child and (found := _search(child, segments, index + 1, query)):
        return found
    if node.parameter and (found := _search(node.parameter, segments, index + 1, query)):
        values: Sequence[str] = (segment,)
    elif found := _with_query(node.tail, query):
        values = segments[index:]
    else:
        return None
    if None in map(parameter_value, values):
        raise Refused("bad_path", _UNSAFE)
    return found


def _with_query(by_query: _ByQuery, query: str) -> Sharing | None:
    for required, sharing in by_query.items():
        if not required or required <= set(parse_qsl(query, keep_blank_values=True)):
            return sharing
    return None


def split_target(target: str) -> tuple[str, str]:
    """The raw path and query of a request's target, which may be a whole URL."""
    path, _, query = target.partition("?")
    return (path if path.startswith("/") else "/" + "".join(path.split("/", 3)[3:])), query
