"""Distinct requests, prepared before the clock starts so that the load generator has little to do."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from bench.signers import STRIPE, Provider

_HOLE = re.compile(rb"<<(\w+)>>")
_FRESH_SECONDS = 120
"""Leaves most of the usual tolerance of 300 s for the run itself."""
HEADERS = {
    "Host": "hooks.example.com",
    "User-Agent": "Stripe/1.0 (+https://stripe.com/docs/webhooks)",
    "Accept": "*/*; q=0.5, application/xml",
    "Cache-Control": "no-cache",
    "Content-Type": "application/json; charset=utf-8",
}

Values = dict[str, str]
Signed = tuple[list[bytes], list[bytes]]
"""The fixed pieces of a request, and the values that go between them."""


@dataclass(frozen=True)
class Shape:
    body: bytes
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Workload:
    shapes: Sequence[Shape]
    """Used in turn."""
    provider: Provider = STRIPE
    vary: Callable[[int], Values] = lambda number: {}
    """For a request's number: its own `id`, `key` or `path`, or a value for a hole in a header."""

    @property
    def mean_size(self) -> int:
        return sum(len(shape.body) for shape in self.shapes) // len(self.shapes)

    def sign(self, numbers: range) -> Iterator[Signed]:
        now = str(int(time.time()))
        bodies = [_HOLE.split(shape.body) for shape in self.shapes]
        templates: dict[int, tuple[list[bytes], list[str]]] = {}
        for number in numbers:
            index = number % len(self.shapes)
            values = {"id": event_id(number), "key": f"{number:014}", "path": self.provider.path}
            values.update(self.vary(number))
            pieces = bodies[index].copy()
            pieces[1::2] = [values[name.decode()].encode() for name in pieces[1::2]]
            body = b"".join(pieces)
            signature = self.provider.sign(body, values["id"], now)
            values.update(
                zip(map(_hole_name, signature), signature.values(), strict=True), length=str(len(body))
            )
            if index not in templates:
                templates[index] = _template(self.shapes[index], list(signature))
            fixed, names = templates[index]
            yield fixed, [values[name].encode() for name in names]

    @cached_property
    def signed_as_sent(self) -> "Workload":
        """Has load.lua sign each request with the current time, as a provider does. It knows only Stripe's way."""
        if not (secret := self.provider.stripe_secret):
            return self
        marked = replace(self.provider, sign=lambda body, id, now: {"Stripe-Signature": f"\2{secret(id)}"})
        return replace(self, provider=marked)

    def requests(self, numbers: range) -> Iterator[bytes]:
        for fixed, values in self.sign(numbers):
            yield b"".join(piece + value for piece, value in zip(fixed, [*values, b""], strict=True))


def event_id(number: int) -> str:
    return f"evt_{number:024}"


def _hole_name(header: str) -> str:
    return header.replace("-", "_")


def _template(shape: Shape, signed_headers: list[str]) -> tuple[list[bytes], list[str]]:
    headers = {
        **HEADERS,
        "Content-Length": "<<length>>",
        **shape.headers,
        **{name: f"<<{_hole_name(name)}>>" for name in signed_headers},
    }
    head = "POST <<path>> HTTP/1.1\r\n" + "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    pieces = _HOLE.split(f"{head}\r\n".encode() + shape.body)
    return pieces[::2], [name.decode() for name in pieces[1::2]]


class Supply:
    """Files of signed requests for load.lua. Contenders share them, since each run has an empty store."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._signed_at: dict[tuple[Workload, range], float] = {}

    def files(self, workload: Workload, numbers: range) -> tuple[Path, Path]:
        """The templates (byte 0 ends a piece, byte 1 a template), and a line of values for each request."""
        values_file = self._directory / f"{id(workload)}-{numbers.start}-{numbers.stop}.values"
        templates_file = values_file.with_suffix(".templates")
        if time.time() - self._signed_at.get((workload, numbers), 0) > _FRESH_SECONDS:
            self._signed_at[workload, numbers] = time.time()
            templates = []
            with values_file.open("wb") as lines:
                for fixed, values in workload.sign(numbers):
                    if len(templates) < len(workload.shapes):
                        templates.append(b"\0".join(fixed) + b"\0\1")
                    lines.write(b"\t".join(values) + b"\n")
            templates_file.write_bytes(b"".join(templates))
        return templates_file, values_file
