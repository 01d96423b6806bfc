"""Brings the provider's signature up to date for a delivery attempt.

The application must take the result only if it would have taken the provider's own request, its age aside. So a
signature is made only with the secrets that verified the event, and never covers more than the one that did.
"""

from collections.abc import Sequence

from sidecar.schemes.format.model import Scheme, SchemeError
from sidecar.schemes.format.syntax import Selector
from sidecar.schemes.reading.keyring import Keyring
from sidecar.schemes.reading.request import Request
from sidecar.schemes.reading.values import AmbiguousValue, Scope, View
from sidecar.schemes.signing.editing import Write, written_in_place
from sidecar.schemes.signing.shared_keys import PUBLIC_KEY_HINT
from sidecar.schemes.signing.writer import SignatureWriter, Signers


class Renewer:
    def __init__(self, scheme: Scheme, scope: Scope, writers: Sequence[SignatureWriter]) -> None:
        self._scope = scope
        # One that changes the body comes before those that sign the body.
        self._writers = sorted(writers, key=lambda writer: not writer.time_in_body)
        in_headers = [each for each in writers if each.header and scheme.resignable]
        # A stored request that has no signature at all came with a token, if the scheme takes one.
        self._for_unsigned = sorted(in_headers, key=lambda writer: not writer.check.signature.is_token)

    def renew(self, request: Request, now: float, key_hint: str, keyring: Keyring) -> Request:
        if key_hint == PUBLIC_KEY_HINT or not keyring.secrets:
            return request
        view = View(request, self._scope, keyring)
        try:
            present = [writer for writer in self._writers if writer.is_present(view)]
            for writer, signers in self._choose(present, view, now, key_hint):
                if writer.renewable and (
                    writer.expires or not signers.verified or view.request.body != request.body
                ):
                    self._write(writer, signers, view, now)
        except (AmbiguousValue, SchemeError):
            # Only a replay can be unfit for the scheme. The application's answer will show it.
            return request
        return view.request

    def _choose(
        self, present: list[SignatureWriter], view: View, now: float, key_hint: str
    ) -> list[tuple[SignatureWriter, Signers]]:
        """The signatures to make, each with its secrets."""
        if len(present) == 1 and present[0].expires and present[0].has_one_choice(view.keyring):
            return [(present[0], present[0].unverified_signers(view, key_hint))]
        verified = [
            (each, signers) for each in present if (signers := each.verified_signers(view, now, key_hint))
        ]
        if any(not writer.legacy for writer, _ in verified):
            return _one_for_each_place(verified)
        # The secret was replaced, or an operator edited or moved the event, or it is a token, which is not stored.
        writers = present or [each for each in self._for_unsigned if each.check.applies_to(view)][:1]
        writers = [each for each in writers if not each.covers_body] or writers
        return _one_for_each_place([(each, each.unverified_signers(view, key_hint)) for each in writers])

    def _write(self, writer: SignatureWriter, signers: Signers, view: View, now: float) -> None:
        if not writer.time_in_body:
            self._apply(view, writer.prepare(view, now, ""))
            self._apply(view, writer.signatures(view, signers))
            return
        before = view.request
        self._apply(view, [write for _ in writer.items(view) for write in _time_writes(writer, view, now)])
        writes = []
        for _ in writer.items(view):
            # A second time, since a hash of the body must be that of the new body.
            self._apply(view, [write for write in writer.prepare(view, now, "") if write[0].source != "body"])
            writes += writer.signatures(view, signers)
        self._apply(view, writes)
        if not writer.holds(view, now):
            view.move_to(before)  # The time is somewhere that cannot be changed in place, such as in gzip.

    def _apply(self, view: View, writes: list[Write]) -> None:
        if writes:
            view.move_to(written_in_place(view.request, writes, self._scope.json_field))


def _time_writes(writer: SignatureWriter, view: View, now: float) -> list[Write]:
    """Also for a header that repeats the time, as Linear's does."""
    old, writes = writer.received_time(view), writer.prepare(view, now, "")
    repeats = [
        name for name, text in view.request.headers.items() if text == old and "timestamp" in name.lower()
    ]
    return writes + [(Selector("header", name), view.timestamp or "") for name in repeats]


def _one_for_each_place(
    chosen: list[tuple[SignatureWriter, Signers]],
) -> list[tuple[SignatureWriter, Signers]]:
    """A scheme may read one header in several ways."""
    first: dict[Selector, tuple[SignatureWriter, Signers]] = {}
    for writer, signers in chosen:
        first.setdefault(writer.places[0], (writer, signers))
    return list(first.values())
