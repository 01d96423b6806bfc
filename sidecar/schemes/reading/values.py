"""Compiles selectors, templates and conditions into functions of one request."""

import fnmatch
import hashlib
import re
import zlib
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from sidecar.domain.comparison import same
from sidecar.domain.paths import segments_of
from sidecar.domain.text import to_bytes
from sidecar.schemes.format.model import Condition, Credentials, Scheme
from sidecar.schemes.format.syntax import Selector, Slot, Template, parse_template, parse_value
from sidecar.schemes.reading.filters import compile_filter
from sidecar.schemes.reading.json_paths import EVERY, JsonReader, OverLimit, Path, scalar_text, walk, walk_all
from sidecar.schemes.reading.keyring import Keyring, Message
from sidecar.schemes.reading.request import Pairs, Request, json_kind

MAX_INFLATED = 8 * 1024 * 1024

_UNREAD: Any = object()


class AmbiguousValue(Exception):
    """A header or a signed field came twice with different values, so the application might read the other one."""


class View:
    """One inspection of a request: what has been read, and what the signature has established."""

    # Class-level defaults keep the common case to three assignments.
    document: Any = _UNREAD
    verified = False
    signed: Message = ()
    candidates: Sequence[bytes] = ()
    """The well-formed signatures that came with what is signed."""
    probe = False
    gaps_allowed = False
    """Whether `*` gives empty text for an item that lacks the field, rather than no value at all."""
    signed_at: float | None = None
    timestamp: str | None = None
    message_id: str | None = None
    signature: str | None = None
    key_id: str | None = None
    url: str | None = None
    claims: Any = None
    item: Any = None
    item_index = 0
    _over_limit = False

    def __init__(self, request: Request, scope: "Scope", keyring: Keyring) -> None:
        self.request = request
        self.scope = scope
        self.keyring = keyring

    def move_to(self, request: Request) -> None:
        self.request, self.document = request, _UNREAD

    def json(self) -> Any:
        if self.document is _UNREAD:
            try:
                self.document = self.scope.reader.read(self.json_text())
            except OverLimit:
                self.document, self._over_limit = None, True
        return self.document

    def is_over_limit(self) -> bool:
        """Whether values that read as missing may be there after all."""
        return self._over_limit or self.request.has_too_many_fields

    def json_text(self) -> bytes:
        body = self.request.body
        if body.startswith(b"\x1f\x8b") and self.verified:
            try:
                inflated = zlib.decompressobj(wbits=31).decompress(body, MAX_INFLATED + 1)
            except zlib.error:
                return b""
            self._over_limit = self._over_limit or len(inflated) > MAX_INFLATED
            return inflated[:MAX_INFLATED]
        if self.scope.json_field and not json_kind(body):
            return to_bytes(_field(self, self.request.form, self.scope.json_field) or "")
        return body


Getter = Callable[[View], str | None]
Predicate = Callable[[View], bool]


def _field(view: View, pairs: Pairs, name: str) -> str | None:
    """Where the body is bound to a token, a name may repeat: Mailgun adds its fields after the sender's own."""
    values = [value for key, value in pairs if key == name]
    if not (view.verified or view.scope.binds_body) and len(set(values)) > 1:
        raise AmbiguousValue(f"the field {name}")
    return values[-1] if values else None


def _header(name: str) -> Getter:
    def read(view: View) -> str | None:
        values = view.request.headers.getall(name, None)
        if not values:
            return None
        if len(values) > 1 and len(set(values)) > 1:
            raise AmbiguousValue(f"the header {name}")
        return values[0]

    return read


def _path_segment(index: int | None) -> Getter:
    def read(view: View) -> str | None:
        segments = segments_of(view.request.target.partition("?")[0])
        return unquote(segments[index]) if index is not None and index < len(segments) else None

    return read


def _at_path(root: Callable[[View], Any], path: Path) -> Getter:
    def read_all(view: View) -> str | None:
        texts = [scalar_text(node) for node in walk_all(root(view), path)]
        present = any(texts) and (view.gaps_allowed or all(texts))
        return ",".join([text or "" for text in texts]) if present else None

    def read_top_level(view: View) -> str | None:
        document = root(view)
        found = document.get(path[0]) if type(document) is dict else walk(document, path)
        return found if type(found) is str else scalar_text(found)

    if EVERY in path:
        return read_all
    return read_top_level if len(path) == 1 else lambda view: scalar_text(walk(root(view), path))


def _sorted_form(view: View) -> str | None:
    form = view.request.form
    if view.request.body and (not form or view.request.kind != "form"):
        return None  # it would leave the body unsigned
    return "".join(name + value for name, value in sorted(set(form)))


_PLAIN: dict[str, Getter] = {
    "method": lambda view: view.request.method,
    "url": lambda view: view.url or view.scope.public_url + view.request.target,
    "timestamp": lambda view: view.timestamp,
    "message_id": lambda view: view.message_id,
    "signature": lambda view: view.signature,
    "key_id": lambda view: view.key_id,
    "body_kind": lambda view: view.request.kind,
    "body_sha256": lambda view: hashlib.sha256(view.request.body).hexdigest(),
    "body_crc32": lambda view: str(zlib.crc32(view.request.body)),
    "sorted_form": _sorted_form,
}


def _filtered(read: Getter, name: str, selector: Selector) -> Getter:
    apply = compile_filter(name, selector)
    return lambda view: None if (text := read(view)) is None else apply(text, view.request)


def _first_present(getters: Sequence[Getter]) -> Getter:
    def read(view: View) -> str | None:
        for getter in getters:
            if text := getter(view):
                return text
        return None

    return getters[0] if len(getters) == 1 else read


def _globs(patterns: Sequence[str]) -> Callable[[str], object]:
    return re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)").match


def _is_template(pattern: str) -> bool:
    return any(isinstance(part, Slot) for part in parse_template(pattern))


class Scope:
    """Compiles for one route, and collects the JSON paths so that a body is decoded once for all."""

    def __init__(self, scheme: Scheme, credentials: Credentials) -> None:
        self.json_field = scheme.json_field
        self.binds_body = bool(scheme.single_use)
        self.public_url: str = (credentials.public_url or "").rstrip("/")
        self._path_parameters = credentials.path_parameters
        self._lists = {f"{{option.{name}}}" for name, option in scheme.options.items() if option.several}
        self._paths: set[Path] = set()
        self._extra_paths: set[Path] = set()

    @cached_property
    def reader(self) -> JsonReader:
        return JsonReader(self._paths, self._extra_paths)

    def items(self, each: Selector) -> Callable[[View], list[Any]]:
        self._paths.add(each.path)
        return lambda view: walk_all(view.json(), each.path)

    def selector(self, selector: Selector) -> Getter:
        read = self._source(selector)
        for name in selector.filters:
            read = _filtered(read, name, selector)
        return read

    def _source(self, selector: Selector) -> Getter:
        name = selector.name
        match selector.source:
            case "header":
                return _header(name)
            case "body":
                self._paths.add(selector.path)
                return _at_path(View.json, selector.path)
            case "item":
                return _at_path(lambda view: view.item, selector.path)
            case "claim":
                return _at_path(lambda view: view.claims, selector.path)
            case "form":
                return lambda view: _field(view, view.request.form, name)
            case "query":
                return lambda view: _field(view, view.request.query, name)
            case "path":
                return _path_segment(self._path_parameters.get(name))
            case "option":
                return lambda view: view.keyring.options.get(name) or None
        return _PLAIN[selector.source]

    def part(self, part: str | Slot) -> Getter:
        if isinstance(part, str):
            return lambda _: part
        read = _first_present([self.selector(choice) for choice in part.choices])
        return (lambda view: read(view) or "") if part.optional else read

    def _joined(self, template: Template, empty_is_missing: bool) -> Getter:
        parts = [
            (self.part(part), empty_is_missing and isinstance(part, Slot) and not part.optional)
            for part in template
        ]

        def read(view: View) -> str | None:
            texts = []
            for getter, needs_text in parts:
                text = getter(view)
                if text is None or (needs_text and not text):
                    return None
                texts.append(text)
            return "".join(texts)

        if len(template) == 2 and isinstance(suffix := template[1], str) and not empty_is_missing:
            first = parts[0][0]  # such as "{timestamp}.", which most requests go through
            return lambda view: None if (text := first(view)) is None else text + suffix
        return parts[0][0] if len(parts) == 1 else read

    def template(self, text: str) -> Getter:
        return self._joined(parse_template(text), empty_is_missing=False)

    def value(self, text: str) -> Getter:
        return _first_present([self._joined(choice, empty_is_missing=True) for choice in parse_value(text)])

    def extra_value(self, text: str) -> Getter:
        """A value that decides nothing, and so may go unread in a huge document."""
        needed, self._paths = self._paths, self._extra_paths
        try:
            return self.value(text)
        finally:
            self._paths = needed

    def optional_value(self, text: str) -> Getter | None:
        return self.value(text) if text else None

    def message(self, text: str) -> Callable[[View], Message | None]:
        """The signed bytes, with the body as a piece of its own. None if a value is missing."""
        runs: list[list[str | Slot]] = [[]]
        for part in parse_template(text):
            if isinstance(part, Slot) and part.choices[0].source == "raw_body":
                runs.append([])
            else:
                runs[-1].append(part)
        steps: list[Getter | None] = []
        for run in runs:
            steps += [self._joined(tuple(run), empty_is_missing=False), None] if run else [None]
        steps.pop()

        def build_prefixed(view: View) -> Message | None:
            prefix = first(view) if first else ""
            return None if prefix is None else (to_bytes(prefix), view.request.body)

        def build(view: View) -> Message | None:
            pieces = []
            for step in steps:
                if step is None:
                    pieces.append(view.request.body)
                elif (piece := step(view)) is not None:
                    pieces.append(to_bytes(piece))
                else:
                    return None
            return pieces

        # Nearly every scheme signs the body alone, or after a prefix.
        first = steps[0] if steps else None
        if steps == [None]:
            return lambda view: (view.request.body,)
        return build_prefixed if first and steps[1:] == [None] else build

    def condition(self, condition: Condition) -> Predicate:
        groups = [[self.test(value, patterns) for value, patterns in group] for group in condition]

        def holds(view: View) -> bool:
            for group in groups:
                for test in group:
                    if not test(view):
                        break
                else:
                    return True
            return False

        return holds

    def test(self, value: str, patterns: Sequence[str]) -> Predicate:
        """A missing value reads as empty, which `*` does not match. A template must match exactly."""
        read = self.value(value)
        if tuple(patterns) == ("*",):
            return lambda view: bool(read(view))
        patterns = ["?*" if pattern == "*" else pattern for pattern in patterns]
        wanted = [pattern for pattern in patterns if not pattern.startswith("not ")] or ["*"]
        exact = self._exact(wanted)
        allowed = _globs([pattern for pattern in wanted if not _is_template(pattern)])
        unwanted = [pattern[4:] for pattern in patterns if pattern.startswith("not ")]
        denied = _globs(unwanted)
        others = self._exact(unwanted)

        def passes(view: View) -> bool:
            text = read(view) or ""
            if allowed(text):
                return not (denied(text) or (others and text in others(view)))
            candidates = exact(view) if text and exact else ()
            return any(same(to_bytes(text), to_bytes(each or "")) for each in candidates)

        return passes

    def _exact(self, patterns: Sequence[str]) -> Callable[[View], list[str | None]] | None:
        """The texts that the templates among the patterns stand for. An option may hold a list of them."""
        templates = [
            (self.template(pattern), pattern in self._lists) for pattern in patterns if _is_template(pattern)
        ]

        def read(view: View) -> list[str | None]:
            texts: list[str | None] = []
            for getter, is_list in templates:
                text = getter(view)
                texts += map(str.strip, text.split(",")) if text and is_list else (text,)
            return texts

        return read if templates else None
