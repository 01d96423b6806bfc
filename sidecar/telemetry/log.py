"""Log lines on standard error: JSON, or readable text on a terminal.

Callers pass no secret, signature, query or payload. The `logging` module costs more for each line than
a whole signature check, so it serves only the libraries, whose records are passed on to here.
"""

import asyncio
import logging
import sys
import time
import traceback
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, TextIO

import msgspec

from sidecar.domain.bucket import Bucket
from sidecar.domain.text import printable
from sidecar.telemetry.output import Output

FLUSH_SECONDS = 1.0
BUSY_LINES = 200
BATCH_SECONDS = 0.01
"""Past that many lines in a second, those of the level `info` wait this long to share a write."""

_encode_lines = msgspec.json.Encoder().encode_lines
_lines: list[tuple[float, str, str, Mapping[str, object]]] = []
"""Time, level, event and fields. They are put together when written, which is quicker for many at once."""
_write_at = 0.0
_second = _lines_this_second = 0
_with_info = True


def configure(level: str) -> None:
    global _with_info
    _with_info = level == "info"
    logging.basicConfig(handlers=[_LibraryHandler()], level=logging.WARNING, force=True)
    logging.captureWarnings(True)


def info(event: str, **fields: object) -> None:
    write("info", event, fields)


def warning(event: str, **fields: object) -> None:
    write("warning", event, fields)


def error(event: str, **fields: object) -> None:
    write("error", event, fields)


def defect(exception: BaseException) -> None:
    """Says where an unexpected exception came from. Its text is left out: it may quote a payload."""
    frames = traceback.extract_tb(exception.__traceback__)[-4:]
    where = " < ".join(f"{frame.filename.rpartition('/')[2]}:{frame.lineno}" for frame in reversed(frames))
    _defects.write("error", "internal_error", exception=type(exception).__name__, where=where)


class Throttle:
    """Lets a burst of lines through, then one a second, each saying how many were left out before it."""

    def __init__(self, burst: int = 10, rate: float = 1.0) -> None:
        self._bucket = Bucket(rate, burst)
        self._suppressed = 0

    def allow(self) -> dict[str, int] | None:
        """None if the line is to be left out, else the fields to add to it."""
        if not self._bucket.take(time.monotonic()):
            self._suppressed += 1
            return None
        suppressed, self._suppressed = self._suppressed, 0
        return {"suppressed": suppressed} if suppressed else {}

    def write(self, level: str, event: str, **fields: object) -> None:
        if (extra := self.allow()) is not None:
            write(level, event, fields | extra)


_defects = Throttle()
_losses = Throttle()


def write(level: str, event: str, fields: Mapping[str, object]) -> None:
    global _write_at, _second, _lines_this_second
    if level == "info" and not _with_info:
        return
    now = time.time()
    _lines.append((now, level, event, fields))
    _lines_this_second = _lines_this_second + 1 if int(now) == _second else 1
    _second = int(now)
    may_wait = level == "info" and _lines_this_second > BUSY_LINES
    if may_wait and len(_lines) > 1 and abs(_write_at - now) <= BATCH_SECONDS:
        return  # A write is coming.
    wait = BATCH_SECONDS if may_wait else 0
    _write_at = now + wait
    try:
        asyncio.get_running_loop().call_later(wait, _write)
    except RuntimeError:
        _write()


@lru_cache(1)
def _timestamp(milliseconds: int) -> str:
    return f"{_whole_seconds(milliseconds // 1000)}.{milliseconds % 1000:03}Z"


@lru_cache(1)
def _whole_seconds(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))


def _write() -> None:
    global _lines
    output = _output(sys.stderr)
    if _lines and output and output.dropped and not output.is_behind and _losses.allow() is not None:
        dropped, output.dropped = output.dropped, 0
        warning("log_lines_dropped", count=dropped)
    lines, _lines = _lines, []
    if not (lines and output):
        return
    records = [
        {"time": _timestamp(int(at * 1000)), "level": level, "event": event, **fields}
        for at, level, event, fields in lines
    ]
    output.write("".join(map(_as_text, records)).encode() if output.is_terminal else _encode_lines(records))


def flush() -> None:
    """For the end of the process. It gives a reader that is behind a moment, and no more."""
    _write()
    if output := _output(sys.stderr):
        output.wait_until_written(FLUSH_SECONDS)


@lru_cache(1)
def _output(stream: TextIO | None) -> Output | None:
    """A process that was started without standard error has None."""
    return Output(stream.fileno()) if stream else None


def _as_text(record: dict[str, Any]) -> str:
    head = f"{record.pop('time')[11:23]} {record.pop('level'):7} {record.pop('event')}"
    fields = [
        f'{name}="{value}"' if " " in str(value) else f"{name}={value}"
        for name, value in record.items()
        if value not in ("", None)
    ]
    return printable(" ".join([head, *fields])) + "\n"


class _LibraryHandler(logging.Handler):
    """aiohttp quotes the offending header line in its errors, so only a record's template is kept."""

    def __init__(self) -> None:
        super().__init__()
        self._throttle = Throttle(rate=0.1)

    def emit(self, record: logging.LogRecord) -> None:
        exception = record.exc_info[1] if record.exc_info else None
        if type(exception).__module__ in ("aiohttp.http_exceptions", "aiohttp.web_protocol"):
            self._throttle.write("warning", "malformed_request", problem=type(exception).__name__)
        elif exception:
            defect(exception)
        else:
            message = printable(str(record.msg).partition("\n")[0])
            self._throttle.write("warning", "library", logger=record.name, message=message)
