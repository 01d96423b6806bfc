"""Makes one kind of signature. All that does not depend on the request is worked out once."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sidecar.schemes.format.encodings import ENCODERS
from sidecar.schemes.format.model import SchemeError
from sidecar.schemes.format.syntax import Selector, first_selector, parse_selector, selectors_in_value
from sidecar.schemes.format.times import format_time, unit_of
from sidecar.schemes.reading.json_paths import Path, put
from sidecar.schemes.reading.keyring import Keyring
from sidecar.schemes.reading.values import Scope, View
from sidecar.schemes.signing.carriers import read_jwt, write_jwt
from sidecar.schemes.signing.checks import Check
from sidecar.schemes.signing.editing import Write
from sidecar.schemes.signing.shared_keys import SharedKey, keys_named
from sidecar.schemes.verdicts import Refusal

_TIME_CLAIMS = {"iat": 0, "nbf": -60, "exp": 300}
"""Seconds from the time of signing."""


class Signers(NamedTuple):
    places: list[tuple[Selector, Sequence[SharedKey]]]
    """Each place that gets a signature, and the keys to make it with."""
    verified: bool = False
    """The request has their signatures in those places already."""


class SignatureWriter:
    def __init__(self, check: Check, scope: Scope) -> None:
        signature = check.signature
        self.check = check
        self.places = [parse_selector(place) for place in signature.places]
        self.header = signature.headers[0] if signature.headers else ""
        self.legacy = signature.legacy
        self.renewable = signature.resignable
        self.time_in_body = signature.time_in_body
        self.expires = signature.timed or signature.is_jwt
        self.covers_body = signature.covers(Selector("body", "*"))

        self._several = signature.several
        self._is_list = bool(signature.separators)
        self._jwt = signature.algorithm if signature.is_jwt else ""
        self._unit = signature.timestamp_unit if signature.timed else ""
        self._each = parse_selector(signature.each).path if signature.each else ()
        self._time_place = first_selector(signature.timestamp)
        self._time_places = [(each, scope.selector(each)) for each in selectors_in_value(signature.timestamp)]
        self._hash_place = first_selector(signature.body_sha256)
        self._encode_hash = ENCODERS[signature.body_sha256_encoding]
        self._id_place = first_selector(signature.message_id)
        self._signed_headers = [
            place
            for place in (self._id_place, *signature.signed)
            if place
            and place.source == "header"
            and not (self._time_place and place.same_field(self._time_place))
        ]
        self._required_claims = {
            value.removeprefix("claim."): scope.template(patterns[0].replace("*", "sample"))
            for value, patterns in signature.require[0]
            if re.fullmatch(r"claim\.[\w-]+", value) and patterns[0] and not patterns[0].startswith("not ")
        }
        self._required: list[Write] = [
            (place, patterns[0])
            for value, patterns in signature.require[0]
            if (place := first_selector(value))
            and place.source in ("header", "claim")
            and not set(patterns[0]) & set("*?[{")
        ]

    def keys(self, keyring: Keyring) -> Sequence[SharedKey]:
        return keyring.keys[self.check.key_kind]  # type: ignore[return-value]

    def has_one_choice(self, keyring: Keyring) -> bool:
        """Whether there is no question with which key to sign, or where."""
        return len(self.keys(keyring)) == len(self.places) == 1

    def is_present(self, view: View) -> bool:
        if not self.check.applies_to(view):
            return False
        if self._each:
            return any(any(self.check.texts(view)) for _ in self.items(view))
        return any(self.check.texts(view))

    def holds(self, view: View, now: float) -> bool:
        return not isinstance(self.check.run(view, now, {}), Refusal)

    def items(self, view: View) -> Iterator[None]:
        """Moves the view to each signed item in turn. A request that is signed as a whole is one item."""
        items = self.check.items(view) if self.check.items else [None]
        for index, item in enumerate(items):
            view.item_index, view.item = index, item
            yield

    def keys_named(self, keyring: Keyring, key_hint: str) -> list[SharedKey]:
        return keys_named(self.keys(keyring), key_hint)

    def verified_signers(self, view: View, now: float, key_hint: str) -> Signers | None:
        """The listed keys whose signatures the request has, unless those that verified it are not among them."""
        if not self.holds(view, now):
            return None
        if self.has_one_choice(view.keyring):
            return Signers([(self.places[0], self.keys(view.keyring))], True)
        places = [
            (place, self.check.signers(view, self.check.texts_at(view, place))) for place in self.places
        ]
        named = self.keys_named(view.keyring, key_hint)
        if named and not any(key in named for _, keys in places for key in keys):
            return None
        return Signers([(place, keys if self._is_list else keys[:1]) for place, keys in places if keys], True)

    def unverified_signers(self, view: View, key_hint: str) -> Signers:
        """The keys that verified the event, or else the first secret's."""
        keys = self.keys(view.keyring)
        if len(keys) == 1:
            return self.spread(view, keys)
        return self.spread(view, keys_named(keys, key_hint) or [key for key in keys if not key.position])

    def spread(self, view: View, keys: Sequence[SharedKey]) -> Signers:
        """Gives each key its place, and a key to each place that the request has."""
        if len(self.places) == 1:
            return Signers([(self.places[0], keys if self._several else keys[:1])])
        wanted = len(keys) if self.header else 1
        return Signers(
            [
                (place, [keys[index % len(keys)]])
                for index, place in enumerate(self.places)
                if index < wanted or self.check.texts_at(view, place)
            ]
        )

    def prepare(self, view: View, now: float, id: str) -> list[Write]:
        """What must be in the request before it is signed. The view gets the time, the id and the claims."""
        request, writes = view.request, self._required.copy()
        if self._jwt:
            view.claims = self._renewed_claims(view, now)
        if unit := self._unit:
            unit = unit_of(self.received_time(view) or "") if unit == "auto" else unit
            view.timestamp = timestamp = format_time(now, unit)
            if self._time_place:
                place = next((each for each, read in self._time_places if read(view)), self._time_place)
                writes.append(
                    (self.in_item(view, place), int(timestamp) if unit in ("s", "ms") else timestamp)
                )
        if self.check.message_id:
            view.message_id = self.check.message_id(view)
        for place in self._signed_headers:
            if not request.headers.get(place.name):
                id = id or request.headers.get("Sidecar-Id") or hashlib.sha256(request.body).hexdigest()[:32]
                writes.append((place, id))
                view.message_id = id if place is self._id_place else view.message_id
        if self._hash_place:
            writes.append((self._hash_place, self._encode_hash(hashlib.sha256(request.body).digest())))
        if self._jwt:
            for place, value in writes:
                if place.source == "claim":
                    put(view.claims, place.path, value)
            return [write for write in writes if write[0].source != "claim"]
        return writes

    def signatures(self, view: View, signers: Signers) -> list[Write]:
        return [(self.in_item(view, place), self._text(view, keys)) for place, keys in signers.places]

    def received_time(self, view: View) -> str | None:
        if self.check.timestamp:
            return self.check.timestamp(view)
        return self.check.layout(view.keyring).read(self.check.texts(view))[1]

    def in_item(self, view: View, place: Selector) -> Selector:
        if place.source != "item":
            return place
        item: Path = tuple(str(view.item_index) if step == "*" else step for step in self._each)
        return Selector("body", ".".join((*item, place.name)))

    def _text(self, view: View, keys: Sequence[SharedKey]) -> str:
        if self._jwt:
            return self.check.layout(view.keyring).write([write_jwt(view.claims, self._jwt, keys[0])], None)
        message = self.check.message(view)
        if message is None:
            raise SchemeError([((), "the body lacks a field that the scheme signs")])
        return self.check.layout(view.keyring).write([key.sign(message) for key in keys], view.timestamp)

    def _renewed_claims(self, view: View, now: float) -> dict[str, Any]:
        tokens, _ = self.check.layout(view.keyring).read(self.check.texts(view))
        token = read_jwt(tokens[0], self._jwt, parse_float=float) if tokens else None
        claims = token.claims if token else {}
        for name, offset in _TIME_CLAIMS.items():
            if name in claims or name in self._required_claims:
                claims[name] = int(now) + offset
        for name, read in self._required_claims.items():
            claims.setdefault(name, read(view))
        return claims
