"""Judges the requests of one route."""

from collections.abc import Mapping
from types import MappingProxyType

from sidecar.schemes.format.model import Condition, Credentials, OrderRule, Scheme, SchemeError
from sidecar.schemes.format.route_selectors import order_faults, selector_faults, tenant_faults
from sidecar.schemes.reading.conditions import Conditions
from sidecar.schemes.reading.extraction import Extractor
from sidecar.schemes.reading.keyring import Key, Keyring
from sidecar.schemes.reading.request import Request
from sidecar.schemes.reading.tenancy import Tenancy
from sidecar.schemes.reading.values import AmbiguousValue, Scope, View
from sidecar.schemes.signing.checks import Check, Window, build_checks
from sidecar.schemes.signing.editing import replace_parameters
from sidecar.schemes.signing.handshakes import MAX_HANDSHAKE, Responder
from sidecar.schemes.signing.keyrings import Keyrings
from sidecar.schemes.signing.shared_keys import hint_of
from sidecar.schemes.verdicts import MISMATCH, MISSING, Fetch, Handshake, Probe, Refusal, Verified

_NO_DOCUMENTS: Mapping[str, bytes] = MappingProxyType({})
_MICROSECONDS = {"ed25519": 90, "ecdsa-p256-sha256": 80, "jwt-es256": 110, "jwt-rs256": 60, "jwt-hs256": 20}
_FORM_MICROSECONDS = 100


class Verifier:
    """Immutable once built, so threads may share it."""

    def __init__(
        self,
        scheme: Scheme,
        credentials: Credentials,
        *,
        tolerance: float | None,
        future_skew: float,
        event_id: tuple[str, ...] | None = None,
        order: OrderRule | None = None,
        want_created: bool = False,
        tenant: str = "",
        conditions: Mapping[str, Condition] | None = None,
    ) -> None:
        """`tenant` is a selector. `conditions` are tried on each event, under names of the caller's choice."""
        self.scheme = scheme
        self.credentials = credentials
        self.scope = scope = Scope(scheme, credentials)
        self.keyrings = Keyrings(scheme, credentials)
        faults = self.keyrings.route_faults() + selector_faults(("event_id",), event_id or ())
        faults += order_faults(scheme, order) if order and order is not scheme.sends_in_order else []
        faults += tenant_faults(tenant, credentials.per_tenant) if tenant else []
        try:
            self.keyring = self.keyrings.of_route()
        except SchemeError as error:
            faults += error.faults
        if faults:
            raise SchemeError(faults)

        fixed = None if credentials.per_tenant else self.keyring
        self.checks = build_checks(scheme.trusted, scope, Window(tolerance, future_skew), fixed)
        self._methods = scheme.event_methods
        self._extractor = Extractor(scheme, scope, event_id or (), order, want_created)
        self._tenancy = Tenancy(scheme, scope, tenant, credentials.per_tenant) if tenant else None
        self.proves_tenant = bool(self._tenancy and self._tenancy.is_proven)
        self._conditions = Conditions(scope, conditions) if conditions else None
        self._handshakes = [Responder(rule, scheme, scope, self.checks) for rule in scheme.handshakes]
        self._unsigned_handshakes = [each for each in self._handshakes if not each.rule.signed]

        tokens = [signature for signature in scheme.signatures if signature.is_token]
        self.secret_headers = frozenset(name.lower() for token in tokens for name in token.headers)
        self.secret_parameters = token_parameters(scheme)
        self.cost = sum(_cost(check, self.keyring) for check in self.checks)

    def inspect(
        self,
        request: Request,
        now: float,
        documents: Mapping[str, bytes] = _NO_DOCUMENTS,
        keyring: Keyring | None = None,
    ) -> Verified | Refusal | Handshake | Probe | Fetch:
        """`keyring` is the tenant's, where each has its own."""
        view = View(request, self.scope, keyring or self.keyring)
        try:
            refusal = MISSING
            for check in self.checks:
                result = check.run(view, now, documents)
                if isinstance(result, Refusal):
                    if result is not MISSING and (refusal is MISSING or _says_more(result, refusal)):
                        refusal = result
                elif isinstance(result, Fetch):
                    return result
                else:
                    return Probe() if view.probe else self._accept(view, check, result, now)
            if self._unsigned_handshakes and len(request.body) <= MAX_HANDSHAKE:
                for handshake in self._unsigned_handshakes:
                    if answer := handshake.answer(view, None):
                        return answer
        except AmbiguousValue as conflict:
            return Refusal("bad_signature", f"{conflict} came twice, with different values")
        return refusal

    def _accept(self, view: View, check: Check, key: Key, now: float) -> Verified | Refusal | Handshake:
        for handshake in self._handshakes:
            if answer := handshake.answer(view, key):
                return answer
        if view.request.method not in self._methods:
            return Refusal("bad_signature", "this method is only for the provider's handshake")
        is_only_key = len(view.keyring.keys.get(check.key_kind, ())) == 1
        event = self._extractor.describe(view, key.hint if is_only_key else _hint(view, check, key))
        event.fresh_until = check.fresh_until(view, now)
        if self._conditions:
            event.unmet = self._conditions.unmet(view)
        return self._tenancy.assign(view, event) if self._tenancy else event

    def named_tenant(self, request: Request) -> str:
        """Whom the request says it is for. Nothing has been verified."""
        try:
            return (self._tenancy and self._tenancy.read(View(request, self.scope, self.keyring))) or ""
        except AmbiguousValue:
            return ""

    def describe_again(self, request: Request) -> Verified | None:
        """For a request that was verified before. What only its signature carries reads as missing."""
        try:
            event = self._extractor.describe(view := self._view_of_stored(request), "")
            event.unmet = self._conditions.unmet(view) if self._conditions else None
        except AmbiguousValue:
            return None
        return event

    def search_terms(self, request: Request, event_id: str) -> bytes:
        """For a request that was verified before."""
        return self._extractor.search.terms(self._view_of_stored(request), event_id)

    def _view_of_stored(self, request: Request) -> View:
        view = View(request, self.scope, self.keyring)
        view.verified = True
        return view

    def conceal_query(self, query: str) -> str:
        """The query without the value of a token, fit to be stored."""
        return replace_parameters(query, self.secret_parameters, "")


def token_parameters(scheme: Scheme) -> frozenset[str]:
    places = (place for signature in scheme.signatures if signature.is_token for place in signature.places)
    return frozenset(place.removeprefix("query.") for place in places if place.startswith("query."))


def _hint(view: View, check: Check, key: Key) -> str:
    """Names every secret that signed the request. `key` is the first that was found."""
    texts = check.texts(view)
    several = len(check.layout(view.keyring).read(texts)[0]) > 1
    return hint_of((several and check.signers(view, texts)) or [key])


def _says_more(refusal: Refusal, other: Refusal) -> bool:
    """A good signature with a bad time explains most, and a well-formed one more than a malformed one."""
    return other.outcome == "bad_signature" and (refusal.outcome != "bad_signature" or refusal is MISMATCH)


def _cost(check: Check, keyring: Keyring) -> int:
    signature = check.signature
    each_key = _MICROSECONDS.get(signature.algorithm, 5 if signature.shared else 50)
    sorts_form = any(selector.source == "sorted_form" for selector in signature.signed)
    return each_key * max(len(check.keys(keyring)), 1) + sorts_form * _FORM_MICROSECONDS
