"""Checks one kind of signature on a request: first the signature, then its age."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sidecar.domain.comparison import same
from sidecar.schemes.format.encodings import DECODERS
from sidecar.schemes.format.model import ALWAYS, Signature
from sidecar.schemes.format.syntax import OPTION, Selector, parse_selector
from sidecar.schemes.format.times import parse_time
from sidecar.schemes.reading.ambiguity import reads_one_way
from sidecar.schemes.reading.keyring import Key, Keyring, Message
from sidecar.schemes.reading.urls import spellings
from sidecar.schemes.reading.values import Scope, View
from sidecar.schemes.signing.carriers import Jwt, Layout, read_jwt
from sidecar.schemes.signing.probes import is_marked
from sidecar.schemes.signing.shared_keys import SharedKey
from sidecar.schemes.verdicts import MISMATCH, MISSING, Fetch, Refusal

FRESH_SECONDS = 2.0
"""How long a provider's own signature is passed on. The strictest SDK, Paddle's, allows five."""

_BODY_DIGESTS = {"body_sha256", "body_crc32"}
_NO_TIME = Refusal("bad_signature", "the timestamp is missing or malformed")
_OTHER_BODY = Refusal("bad_signature", "the body does not have the signed SHA-256")
_AMBIGUOUS = Refusal("bad_signature", "a signed field is repeated, in another case, or not a plain value")
_REPEATED_ITEM = Refusal("bad_signature", "the batch has the same signed item twice")
_PROBE_IN_BATCH = Refusal("bad_signature", "the batch mixes a probe with events")
_EXPIRED = Refusal("stale_timestamp", "the token has expired")
_NOT_YET = Refusal("future_timestamp", "the token is not valid yet")


class Window(NamedTuple):
    tolerance: float | None = None
    future_skew: float = 0.0


class Check:
    def __init__(self, signature: Signature, scope: Scope, window: Window) -> None:
        self.signature = signature
        self.key_kind = signature.key_kind
        self._needs_key = signature.needs_key
        self._layout = None if OPTION.search(signature.format) else Layout(signature, {})
        self._malformed = Refusal(
            "bad_signature",
            f"the signature is not in the scheme's format: `{signature.format}`, in {signature.encoding}",
        )
        signs = signature.signs if len(signature.signs) < 80 else "the scheme's `signs`"
        self._incomplete = Refusal("bad_signature", f"a value is missing from what is signed, {signs}")
        self._applies = None if signature.when == ALWAYS else scope.condition(signature.when)
        self.message = scope.message("" if signature.is_token or signature.is_jwt else signature.signs)
        self.items = scope.items(parse_selector(signature.each)) if signature.each else None
        self._signed_paths = [] if scope.binds_body else signature.signed_paths
        self._in_fields = bool(self.items or self._signed_paths)
        self.timestamp = scope.optional_value(signature.timestamp)
        self.message_id = scope.optional_value(signature.message_id)
        self._window = window
        self._headers = signature.headers
        self._header = self._headers[0] if len(self._headers) == 1 else None
        self._fields = (
            {} if self._headers else {parse_selector(each): scope.value(each) for each in signature.places}
        )
        self._body_sha256 = scope.optional_value(signature.body_sha256)
        self._requirements = [
            (scope.test(value, patterns), Refusal("bad_signature", f"{value} is not what the route requires"))
            for value, patterns in signature.require[0]
        ]
        signed = {selector.source for selector in signature.signed}
        self._public_url = scope.public_url if "url" in signed else None
        self._covers_body_indirectly = bool(
            signature.is_token or signature.is_jwt or signature.body_sha256 or signed & _BODY_DIGESTS
        )
        """The body is not among the signed bytes, but its digest is, or it comes with a bearer's token."""
        self._timed = signature.timed
        self._is_jwt = signature.is_jwt
        self._aged = self._timed or self._is_jwt
        self._is_bearer = signature.is_token or signature.is_jwt
        self._has_own_time = signature.timed and not signature.time_in_body
        # A timestamp that is only part of the body waits, so that a forged body is never parsed for it.
        self._time_first = "timestamp" in signed or not signature.needs_key
        self._published = None
        if signature.fetch:
            from sidecar.schemes.signing.key_sources import PublishedKeys

            self._published = PublishedKeys(signature, signature.fetch, scope)

    def keys(self, keyring: Keyring) -> Sequence[Key]:
        return keyring.keys.get(self.key_kind, ())

    def suits(self, keyring: Keyring) -> bool:
        return bool(self.keys(keyring)) or not self._needs_key

    def layout(self, keyring: Keyring) -> Layout:
        return self._layout or Layout(self.signature, keyring.options)

    def applies_to(self, view: View) -> bool:
        return self._applies is None or self._applies(view)

    def texts(self, view: View) -> Sequence[str]:
        """What the request has where the signature belongs."""
        if self._header:
            return view.request.headers.getall(self._header, ())
        found = [text for name in self._headers for text in view.request.headers.getall(name, ())]
        return found + [text for field in self._fields.values() if (text := field(view))]

    def texts_at(self, view: View, place: Selector) -> Sequence[str]:
        if self._headers:
            return view.request.headers.getall(place.name, ())
        return [text] if (text := self._fields[place](view)) else []

    def signers(self, view: View, texts: Sequence[str]) -> list[SharedKey]:
        """After `run` has passed: the secrets that made those signatures, in the sender's order."""
        candidates = self.layout(view.keyring).read(texts)[0]
        if self._is_jwt:
            tokens = (read_jwt(each, self.signature.algorithm) for each in candidates)
            candidates = [token.signature for token in tokens if token]
        made = [(key, key.sign(view.signed)) for key in self.keys(view.keyring) if isinstance(key, SharedKey)]
        return list({key: None for each in candidates for key, signature in made if same(signature, each)})

    def protected(self, view: View) -> Message:
        """After `run` has passed: the bytes that the sender has vouched for."""
        return (view.request.body,) if self._covers_body_indirectly else view.signed

    def fresh_until(self, view: View, now: float) -> float:
        """After `run` has passed: until when the signature is as good as a new one."""
        if self._is_bearer and not self.signature.time_in_body:
            return 0.0
        if not self._has_own_time:
            return now + FRESH_SECONDS
        if view.signed_at is None or view.signed_at > now:
            return 0.0
        # SDKs refuse odd spellings.
        is_usual = self.layout(view.keyring).write(view.candidates, view.timestamp) == self.texts(view)[0]
        return view.signed_at + FRESH_SECONDS if is_usual else 0.0

    def run(self, view: View, now: float, documents: Mapping[str, bytes]) -> Key | Refusal | Fetch:
        """The key that verified the request, or why none did."""
        if self._applies and not self._applies(view):
            return MISSING
        if not self._in_fields:
            return self._run_once(view, now, documents)
        result: Key | Refusal | Fetch = MISSING
        seen, probes = set(), set()
        for item in self.items(view) if self.items else (None,):
            view.item = item
            result = self._run_once(view, now, documents)
            if isinstance(result, Refusal | Fetch):
                return result
            probes.add(view.probe)
            if len(probes) > 1:
                return _PROBE_IN_BATCH
            if self.items and self._signed_paths:
                # The batch's id would be new, so one captured item could be replayed without end.
                signed = b"".join(self.message(view) or ())
                if signed in seen:
                    return _REPEATED_ITEM
                seen.add(signed)
        paths = self._signed_paths if result is not MISSING else ()
        return _AMBIGUOUS if paths and not reads_one_way(view.json_text(), paths) else result

    def _run_once(self, view: View, now: float, documents: Mapping[str, bytes]) -> Key | Refusal | Fetch:
        texts, keys = self.texts(view), view.keyring.keys.get(self.key_kind)
        if not any(texts) or (self._needs_key and not keys):
            return MISSING
        candidates, view.timestamp = (self._layout or self.layout(view.keyring)).read(texts)
        if not candidates:
            return self._malformed
        token = None
        if self._is_jwt:
            token = read_jwt(candidates[0], self.signature.algorithm)
            if token is None:
                return self._malformed
            view.claims, candidates = token.claims, [token.signature]
        if self.timestamp and self._time_first:
            view.timestamp = self.timestamp(view)
        view.message_id = self.message_id(view) if self.message_id else None
        for passes, unmet in self._requirements:
            if not passes(view):
                return unmet
        message = [token.signed] if token else self.message(view)
        if message is None:
            return self._incomplete
        if self._body_sha256 and not self._is_digest(self._body_sha256(view) or "", view.request.body):
            return _OTHER_BODY

        if not keys:
            found = self._found_key(view, token, now, documents)
            if isinstance(found, Refusal | Fetch):
                return found
            keys = [found]
        view.signed, view.candidates = message, candidates
        for key in keys:
            if key.verifies(message, candidates) or (
                self._public_url and self._respelled(view, key, candidates)
            ):
                view.verified = True
                view.probe = is_marked(self.protected(view), key)
                if self.timestamp and not self._time_first:
                    view.timestamp = self.timestamp(view)
                return (self._aged and self._age(view, now)) or key
        return MISMATCH

    def _is_digest(self, text: str, body: bytes) -> bool:
        try:
            return DECODERS[self.signature.body_sha256_encoding](text) == hashlib.sha256(body).digest()
        except ValueError:
            return False

    def _found_key(
        self, view: View, token: Jwt | None, now: float, documents: Mapping[str, bytes]
    ) -> Key | Refusal | Fetch:
        """No fetch or chain is spent on a request that would be refused anyway."""
        if refusal := self._age(view, now):
            return refusal
        signed_at = view.signed_at or now
        if self._published:
            return self._published.find(view, token.key_id if token else "", signed_at, documents)
        from sidecar.schemes.signing.chains import key_in_chain

        assert token and self.signature.chain
        return key_in_chain(token.certificates, self.signature.chain, self.signature.algorithm, signed_at)

    def _respelled(self, view: View, key: Key, candidates: list[bytes]) -> bool:
        messages: list[Message | None] = []
        for url in spellings(view.scope.public_url, view.request)[1:]:
            view.url = url
            messages.append(self.message(view))
        view.url = None
        for message in filter(None, messages):
            if key.verifies(message, candidates):
                view.signed = message
                return True
        return False

    def _age(self, view: View, now: float) -> Refusal | None:
        tolerance, skew = self._window
        if self._is_jwt:
            if "exp" in view.claims and (parse_time(str(view.claims["exp"]), "s") or 0) < now - skew:
                return _EXPIRED
            if (parse_time(str(view.claims.get("nbf")), "s") or 0) > now + skew:
                return _NOT_YET
        if not self._timed:
            return None
        view.signed_at = signed_at = parse_time(view.timestamp or "", self.signature.timestamp_unit)
        if tolerance is None:
            return None
        if signed_at is None:
            return _NO_TIME
        if now - signed_at > tolerance:
            return Refusal(
                "stale_timestamp", f"signed {now - signed_at:.0f}s ago; the limit is {tolerance:.0f}s"
            )
        if signed_at - now > skew:
            return Refusal(
                "future_timestamp", f"signed {signed_at - now:.0f}s ahead; the limit is {skew:.0f}s"
            )
        return None


def build_checks(
    signatures: Sequence[Signature], scope: Scope, window: Window, keyring: Keyring | None
) -> list[Check]:
    """A check for each signature that the route has a key for. Without a keyring, some tenant may have one."""
    checks = [Check(signature, scope, window) for signature in signatures]
    return [check for check in checks if keyring is None or check.suits(keyring)]
