"""Writes a reply to the provider."""

import time
from email.utils import formatdate
from functools import lru_cache

from aiohttp import HttpVersion11, web

from sidecar.schemes import Reply

_VARYING = ("forwarded", "handshake")


def respond(request: web.BaseRequest, outcome: str, reply: Reply, *, close: bool) -> web.StreamResponse:
    usual = request.method == "POST" and request.keep_alive and request.version == HttpVersion11
    if usual and not close and outcome not in _VARYING:
        return _Prepared.of(outcome, reply, int(time.time()))
    response = web.Response(status=reply.status, body=reply.body or None, headers=_headers(outcome, reply))
    if close:
        response.force_close()
    return response


def _headers(outcome: str, reply: Reply) -> tuple[tuple[str, str], ...]:
    return (("Sidecar-Outcome", outcome), ("Server", "webhook-sidecar"), *reply.headers)


class _Prepared(web.StreamResponse):
    """A constant answer, written out once a second. Building each anew takes a sixth of an event's time."""

    _wire: bytes

    @staticmethod
    @lru_cache(256)
    def of(outcome: str, reply: Reply, second: int) -> "_Prepared":
        response = _Prepared(status=reply.status)
        lines = [f"HTTP/1.1 {reply.status} {response.reason}", f"Date: {formatdate(second, usegmt=True)}"]
        lines += map(": ".join, _headers(outcome, reply))
        if reply.status != 204:
            lines.append(f"Content-Length: {len(reply.body)}")
        response._wire = "\r\n".join([*lines, "", ""]).encode() + (reply.body if reply.status != 204 else b"")
        return response

    @property
    def keep_alive(self) -> bool:
        return True

    async def prepare(self, request: web.BaseRequest) -> None:
        await request.writer.write_eof(self._wire)

    async def write_eof(self, data: bytes = b"") -> None:
        """`prepare` has written it all."""
