"""Paths with `{name}` segments or a final `/*`, and which values those may take."""

import re
from collections.abc import Mapping
from functools import cached_property
from urllib.parse import quote, unquote

PARAMETER = re.compile(r"\{([A-Za-z_][A-Za-z0-9_-]{0,63})\}")
TAIL = "*"

_PLAIN = re.compile(r"[\w@-][\w.@:-]*", re.ASCII)
_WELL_ENCODED = re.compile(r'(?:[!"$&-~]|%[0-9A-Fa-f]{2})+')
# Servlet containers read `..;` as `..`, and Windows ignores the spaces after it.
_LEAVES_SEGMENT = re.compile(r"[/\\\x00-\x1f\x7f]|^\.\.? *(;|$)")


def segments_of(path: str) -> list[str]:
    """Trailing and doubled slashes do not count."""
    return list(filter(None, path.split("/")))


def canonical_path(path: str) -> str:
    return "/" + "/".join(segments_of(path))


def parameter_value(segment: str) -> str | None:
    """The decoded segment. None if a server might read it as more than one, or as a step upwards."""
    if _PLAIN.fullmatch(segment):
        return segment
    if not _WELL_ENCODED.fullmatch(segment):
        return None
    try:
        value = unquote(segment, errors="strict")
    except UnicodeDecodeError:
        return None
    # A proxy before the application may decode it too.
    return None if _LEAVES_SEGMENT.search(value) or _LEAVES_SEGMENT.search(unquote(value)) else value


def fill_parameters(template: str, values: Mapping[str, str]) -> str:
    """For a path or a URL. Raises `KeyError` for a parameter that has no value, or an unsafe one."""

    def encoded(found: re.Match[str]) -> str:
        text = quote(values[found[1]], safe="@:")
        if parameter_value(text) is None:
            raise KeyError(found[1])
        return text

    return PARAMETER.sub(encoded, template)


class PathPattern:
    def __init__(self, text: str) -> None:
        """`text` is percent-encoded, so braces and a star are never literal."""
        self.text = text
        self.has_tail = text.endswith(f"/{TAIL}")
        segments = segments_of(text.removesuffix(TAIL))
        self.parameters = {
            found[1]: index
            for index, segment in enumerate(segments)
            if (found := PARAMETER.fullmatch(segment))
        }
        """The position of each among the segments."""
        self.literals = [None if PARAMETER.fullmatch(segment) else unquote(segment) for segment in segments]
        """Each segment before the tail, decoded. None stands for a parameter."""
        self.is_exact = not (self.parameters or self.has_tail)

    @cached_property
    def _usual(self) -> re.Pattern[str]:
        """Matches the paths that need no decoding, which is several times quicker."""
        pieces = PARAMETER.split(self.text.removesuffix(TAIL))
        pieces[::2] = map(re.escape, pieces[::2])
        pieces[1::2] = [f"({_PLAIN.pattern})"] * len(self.parameters)
        return re.compile("".join(pieces), re.ASCII)

    def fits(self, path: str) -> bool:
        return bool(self._usual.fullmatch(path)) or self.match(path) is not None

    def match(self, path: str) -> dict[str, str] | None:
        """The values of the parameters, or None unless the path fits and is safe to pass on."""
        if usual := self._usual.fullmatch(path):
            return dict(zip(self.parameters, usual.groups(), strict=True))
        segments, literals = segments_of(path), self.literals
        if len(segments) < len(literals) or (len(segments) > len(literals) and not self.has_tail):
            return None
        for index, segment in enumerate(segments):
            if index < len(literals) and literals[index] is not None:
                if segment != literals[index] and unquote(segment) != literals[index]:
                    return None
            elif (value := parameter_value(segment)) is None:
                return None
            else:
                segments[index] = value
        return {name: segments[index] for name, index in self.parameters.items()}

    def tail_of(self, path: str) -> str:
        return "/".join(segments_of(path)[len(self.literals) :])

    def fill(self, values: Mapping[str, str], tail: str = "") -> str:
        """A path that fits. Raises `KeyError` as `fill_parameters` does."""
        path = fill_parameters(self.text, values)
        return path.removesuffix(TAIL) + tail if self.has_tail else path
