"""Signs as the provider would: again for each delivery attempt, or a whole new request."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from urllib.parse import quote

from multidict import CIMultiDict

from sidecar.domain.text import to_bytes
from sidecar.schemes.format.model import Credentials, Scheme, SchemeError
from sidecar.schemes.format.samples import fill
from sidecar.schemes.format.syntax import Selector, first_selector
from sidecar.schemes.reading.keyring import Keyring
from sidecar.schemes.reading.request import Request
from sidecar.schemes.reading.values import AmbiguousValue, Scope, View
from sidecar.schemes.signing import probes
from sidecar.schemes.signing.checks import Check, Window
from sidecar.schemes.signing.editing import Write, replace_parameters, written_anew, written_in_place
from sidecar.schemes.signing.keyrings import Keyrings
from sidecar.schemes.signing.renewal import Renewer
from sidecar.schemes.signing.verifier import token_parameters
from sidecar.schemes.signing.writer import SignatureWriter

PROBE_TYPE = "sidecar.probe"

_CONTENT_TYPES = {"form": "application/x-www-form-urlencoded", "other": "text/plain"}
_UNFIT_BODY = (ValueError, LookupError, TypeError, AttributeError, RecursionError, AmbiguousValue)


class Signer:
    def __init__(self, scheme: Scheme, credentials: Credentials) -> None:
        self.scheme = scheme
        self._scope = scope = Scope(scheme, credentials)
        self.keyring = Keyrings(scheme, credentials).of_route()
        shared = [signature for signature in scheme.signatures if signature.shared]
        self._writers = [SignatureWriter(Check(signature, scope, Window()), scope) for signature in shared]
        self._renewer = Renewer(scheme, scope, self._writers)
        self._parameters = token_parameters(scheme)

    def with_keyring(self, keyring: Keyring) -> "Signer":
        """The signer of one tenant. Nothing is compiled again."""
        signer = object.__new__(Signer)
        signer.scheme, signer._scope, signer.keyring = self.scheme, self._scope, keyring
        signer._writers, signer._renewer, signer._parameters = self._writers, self._renewer, self._parameters
        return signer

    def renew(self, request: Request, now: float, key_hint: str) -> Request:
        """The request for one delivery attempt."""
        return self._renewer.renew(request, now, key_hint, self.keyring)

    def older_secret(self, key_hint: str) -> int | None:
        """The position of the secret that such an event is signed with, unless the first signs it too."""
        named = [
            key for each in self._writers if each.renewable for key in each.keys_named(self.keyring, key_hint)
        ]
        return min((key.position for key in named), default=0) or None

    def restore_query(self, query: str, key_hint: str = "") -> str:
        """Puts back the token that `Verifier.conceal_query` blanked."""
        if not self._parameters or not self.keyring.secrets:
            return query
        writer = next(each for each in self._writers if each.check.signature.is_token and not each.header)
        key = (writer.keys_named(self.keyring, key_hint) or writer.keys(self.keyring))[0]
        token = to_bytes(writer.check.layout(self.keyring).write([key.sign(())], None))
        return replace_parameters(query, self._parameters, quote(token, safe=""))

    def signature_headers(
        self, body: bytes, now: float, id: str, headers: Mapping[str, str] | None = None
    ) -> dict[str, str]:
        """The given headers, and those that sign the body, with every secret."""
        self._require_secret()
        scheme, writer = self.scheme, next((each for each in self._writers if each.header), None)
        if not (writer and scheme.resignable) or writer.time_in_body or scheme.needs_public_url:
            raise SchemeError([((), f"{scheme.name} does not sign with headers alone; choose another")])
        view = View(Request("POST", "/", CIMultiDict(headers or ()), body), self._scope, self.keyring)
        _sign(writer, view, now, id, None)
        return dict(view.request.headers)

    def sign(
        self,
        body: bytes,
        now: float,
        *,
        id: str,
        type: str = "",
        target: str = "/",
        fields: Sequence[Write] = (),
    ) -> Request:
        """A whole request, with every secret. For `fields` or a signature inside it, the body is written anew."""
        self._require_secret()
        request = self._unsigned(body, now, id, type or self.scheme.sample.type, target)
        return self._signed(_with_fields(request, fields), now, id)

    def sign_again(
        self, request: Request, now: float, headers: Iterable[str], fields: Sequence[Write] = ()
    ) -> Request:
        """For a recorded request, of which those headers were left out. Only its signatures and their times change."""
        self._require_secret()
        request = _with_fields(request, fields)
        view = View(request, self._scope, self.keyring)
        in_place = partial(written_in_place, json_field=self.scheme.json_field)
        with contextlib.suppress(*_UNFIT_BODY):
            writers = self._writers_of(view, set(map(str.lower, headers)))
            for writer in writers:
                _sign(writer, view, now, "", None, in_place)
            if writers[0].holds(view, now):
                return view.request
        # It lacks a field, or has one where it cannot be changed in place.
        return self._signed(request, now, "")

    def _writers_of(self, view: View, omitted: set[str]) -> list[SignatureWriter]:
        """Those whose signatures the request had. One that changes the body comes before those that sign it."""
        applicable = self._applicable(view.request)
        had: dict[Selector, SignatureWriter] = {}
        for writer in sorted(applicable, key=lambda each: not each.time_in_body):
            if omitted & set(map(str.lower, writer.check.signature.headers)) or writer.is_present(view):
                had.setdefault(writer.places[0], writer)
        # A token in a header is not stored, so its name is missing too.
        return [*([applicable[0]] if all(each.legacy for each in had.values()) else []), *had.values()]

    def probe(self, now: float, target: str, fields: Sequence[Write] = ()) -> Request:
        """A request that a gateway with the first secret knows for a probe."""
        self._require_secret()
        blank = probes.BLANK_MARK.decode()
        sample = self._unsigned(
            self.scheme.sample_body(blank, now, PROBE_TYPE), now, "probe", PROBE_TYPE, target
        )
        sample = _with_fields(sample, fields)
        writer = self._applicable(sample)[0]
        for request in _with_blank_mark(sample, writer.check.signature.signed):
            view = View(self._signed(request, now, "probe", 1), self._scope, self.keyring)
            if not writer.holds(view, now):
                continue
            mark = probes.mark_for(b"".join(writer.check.protected(view)), writer.keys(self.keyring)[0])
            body = request.body.replace(probes.BLANK_MARK, mark)
            marked = self._signed(
                Request(request.method, request.target, request.headers, body), now, "probe", 1
            )
            if writer.holds(view := View(marked, self._scope, self.keyring), now) and view.probe:
                return marked
        raise SchemeError(
            [((), f"{self.scheme.name}'s sample has no signed field that can hold a probe's mark")]
        )

    def _applicable(self, request: Request) -> list[SignatureWriter]:
        view = View(request, self._scope, self.keyring)
        return [writer for writer in self._writers if writer.check.applies_to(view)] or self._writers[:1]

    def _signed(self, request: Request, now: float, id: str, key_count: int | None = None) -> Request:
        view = View(request, self._scope, self.keyring)
        try:
            main, *others = self._applicable(request)
            for writer in (main, *(other for other in others if other.legacy)):
                _sign(writer, view, now, id, key_count)
        except _UNFIT_BODY:
            raise SchemeError(
                [((), f"{self.scheme.name} signs inside the body; give one of its shape")]
            ) from None
        return view.request

    def _unsigned(self, body: bytes, now: float, id: str, type: str, target: str) -> Request:
        scheme = self.scheme
        headers = CIMultiDict(
            (name, fill(template, id, type, now)) for name, template in scheme.sample.headers
        )
        request = Request(
            "POST" if "POST" in scheme.event_methods else min(scheme.event_methods), target, headers, body
        )
        headers.setdefault("Content-Type", _CONTENT_TYPES.get(request.kind, "application/json"))
        for values, text in ((scheme.id, id), (scheme.type[:1], scheme.type_parts(type)[0])):
            for place in map(first_selector, values):
                if place and place.source == "header":
                    headers.setdefault(place.name, text)
        for place in map(first_selector, scheme.id):
            if place and place.source == "query" and place.name not in dict(request.query):
                request = written_anew(request, place, id)
        return request

    def _require_secret(self) -> None:
        name = self.scheme.name
        if "secret" not in self.scheme.credentials:
            raise SchemeError([((), f"only the provider has the private key that signs {name} requests")])
        if not self.keyring.secrets:
            raise SchemeError([((), f"signing as {name} needs a `secret`")])


def _all_written_anew(request: Request, writes: Sequence[Write]) -> Request:
    for place, value in writes:
        request = written_anew(request, place, value)
    return request


def _sign(
    writer: SignatureWriter,
    view: View,
    now: float,
    id: str,
    key_count: int | None,
    written: Callable[[Request, Sequence[Write]], Request] = _all_written_anew,
) -> None:
    for _ in writer.items(view):
        if writes := writer.prepare(view, now, id):
            view.move_to(written(view.request, writes))
    for _ in writer.items(view):
        signers = writer.spread(view, writer.keys(view.keyring)[:key_count])
        view.move_to(written(view.request, writer.signatures(view, signers)))


def _with_fields(request: Request, fields: Sequence[Write]) -> Request:
    for place, value in fields:
        try:
            request = written_anew(request, place, value)
        except _UNFIT_BODY:
            raise SchemeError([((), f"the request has no place for {place}")]) from None
    return request


def _with_blank_mark(sample: Request, signed: Sequence[Selector]) -> Iterator[Request]:
    """The sample has the mark as its id. In case that is unsigned or too large, the others have it elsewhere."""
    yield sample
    extra = Selector("form" if sample.kind == "form" else "body", "sidecar_probe")
    for place in (extra, *(each for each in signed if each.source in ("body", "form"))):
        with contextlib.suppress(*_UNFIT_BODY):
            yield written_anew(sample, place, probes.BLANK_MARK.decode())
    yield Request(sample.method, sample.target, sample.headers, b'{"sidecar_probe":"%b"}' % probes.BLANK_MARK)
