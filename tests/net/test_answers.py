"""Odd answers. Whatever curl takes, the client takes, with the same status and body."""

import asyncio
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidecar.net import pool
from sidecar.net.response import NOT_HTTP, ResponseReader
from tests.net.servers import OK

CUT_SHORT = "the answer was cut short"
TOO_LARGE = "the answer's headers or framing are too large"
CHUNKS = b"1\r\no\r\n1\r\nk\r\n0\r\n\r\n"
LENGTH, CHUNKING = b"Content-Length: 2", b"Transfer-Encoding: chunked"


def answer(*headers, line=b"HTTP/1.1 200 OK", body=b"ok"):
    return b"\r\n".join([line, *headers, b"", body])


FRAMED = {
    "length twice": answer(LENGTH, LENGTH),
    "two lengths": answer(b"Content-Length: 1", LENGTH),
    "length as a list": answer(b"Content-Length: 2, 2"),
    "length with a sign": answer(b"Content-Length: +2"),
    "length with zeros and spaces": answer(b"content-length:\t002 "),
    "length and chunks": answer(LENGTH, CHUNKING, body=CHUNKS),
    "chunks and length": answer(CHUNKING, b"Content-Length: 99", body=CHUNKS),
    "chunked twice": answer(CHUNKING, CHUNKING, body=CHUNKS),
    "chunked in capitals": answer(b"TRANSFER-ENCODING: Chunked", body=CHUNKS),
    "identity then chunked": answer(b"Transfer-Encoding: identity, chunked", body=CHUNKS),
    "identity with a length": answer(b"Transfer-Encoding: identity", LENGTH),
    "chunk extension": answer(CHUNKING, body=b"2;a=b\r\nok\r\n0\r\n\r\n"),
    "chunk size padded": answer(CHUNKING, body=b"0002 \r\nok\r\n00\r\n\r\n"),
    "chunks with bare line feeds": answer(CHUNKING, body=b"2\nok\n0\n\n"),
    "trailer": answer(CHUNKING, body=b"2\r\nok\r\n0\r\nTrailer: 1\r\n\r\n"),
    "space before a colon": answer(b"X-Odd : 1", LENGTH),
    "space before the colon of the length": answer(b"Content-Length : 2"),
    "space in a name": answer(b"X Odd: 1", LENGTH),
    "no name": answer(b": 1", LENGTH),
    "no colon": answer(b"Odd", LENGTH),
    "name that is not ASCII": answer("Größe: 1".encode(), LENGTH),
    "control characters": answer(b"Odd: a\x01\x7f\xff", LENGTH),
    "null byte": answer(b"Odd: a\x00b", LENGTH),
    "folded": answer(b"Odd: a", b" b", b"\tc", LENGTH),
    "200 KB of headers": answer(*[b"Set-Cookie: " + b"x" * 1000] * 200, LENGTH),
    "one long header": answer(b"Odd: " + b"x" * 90_000, LENGTH),
    "many headers": answer(*[b"A: 1"] * 4000, LENGTH),
    "bare line feeds": b"HTTP/1.1 200 OK\nContent-Length: 2\n\nok",
    "no reason": answer(LENGTH, line=b"HTTP/1.1 200"),
    "no space before the reason": answer(LENGTH, line=b"HTTP/1.1 200OK"),
    "reason that is not ASCII": answer(LENGTH, line=b"HTTP/1.1 200 \xe9\x01"),
    "two spaces": answer(LENGTH, line=b"HTTP/1.1  200  OK"),
    "lower case": answer(LENGTH, line=b"http/1.1 200 OK"),
    "version 1.0": answer(LENGTH, line=b"HTTP/1.0 200 OK"),
    "version 2": answer(LENGTH, line=b"HTTP/2 200"),
    "interim answers": b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nLink: x\r\n\r\n" + OK,
    "offer to upgrade": answer(b"Upgrade: h2", b"Connection: Upgrade", LENGTH),
    "second answer": OK + b"HTTP/1.1 500 Unasked\r\nContent-Length: 0\r\n\r\n",
    "junk after it": OK + b"junk",
}
ENDED_BY_CLOSING = {
    "no framing": answer(line=b"HTTP/1.0 200 OK"),
    "length that is no number": answer(b"Content-Length: two"),
    "negative length": answer(b"Content-Length: -1"),
    "empty length": answer(b"Content-Length:"),
    "huge length": answer(b"Content-Length: " + b"9" * 30),
    "no line after the last chunk": answer(CHUNKING, body=b"2\r\nok\r\n0\r\n"),
}
OTHERS = {
    "no content": (answer(line=b"HTTP/1.1 204 No Content", body=b""), (204, b"", True, "")),
    "no content, with a length": (answer(LENGTH, line=b"HTTP/1.1 204 x", body=b""), (204, b"", True, "")),
    "no content, with chunks": (answer(CHUNKING, line=b"HTTP/1.1 204 x", body=b""), (204, b"", True, "")),
    "unknown status": (answer(LENGTH, line=b"HTTP/1.1 999 x"), (999, b"ok", True, "")),
    "failure with a length twice": (answer(LENGTH, LENGTH, line=b"HTTP/1.1 500 x"), (500, b"ok", True, "")),
    "only a status line": (b"HTTP/1.1 200 OK\r\n", (200, b"", False, CUT_SHORT)),
    "half a header": (b"HTTP/1.1 200 OK\r\nContent-Le", (200, b"", False, CUT_SHORT)),
    "half a body": (OK[:-1], (200, b"o", False, CUT_SHORT)),
    "bad chunk": (answer(CHUNKING, body=b"nothing\r\n"), (200, b"", False, NOT_HTTP)),
    "endless headers": (answer(*[b"A: " + b"x" * 1000] * 900), (200, b"", False, TOO_LARGE)),
    "half a status": (b"HTTP/1.1 20", (0, b"", False, CUT_SHORT)),
    "nothing": (b"", (0, b"", False, "connection closed without an answer")),
    "another protocol": (b"SSH-2.0-OpenSSH\r\n", (0, b"", False, NOT_HTTP)),
    "endless interim answers": (b"HTTP/1.1 100 Continue\r\n\r\n" * 20_000, (0, b"", False, TOO_LARGE)),
}
WHOLE = (200, b"ok", True, "")
ALL = {name: (data, WHOLE) for name, data in (FRAMED | ENDED_BY_CLOSING).items()} | OTHERS


@pytest.mark.parametrize("name", ALL)
async def test_an_answer_and_the_request_after_it(server, name, monkeypatch):
    server.answer, expected = ALL[name]
    server.close_after = name not in FRAMED
    if server.close_after:
        monkeypatch.setattr(pool, "PROOF_SECONDS", 10)

    got = await server.send()

    assert (got.status, got.body, got.whole, got.error) == expected
    server.answer = OK.replace(b"200", b"201")
    assert (await server.send()).status == 201


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
@pytest.mark.slow
async def test_what_curl_takes_is_taken(server, monkeypatch):
    monkeypatch.setattr(pool, "PROOF_SECONDS", 10)
    taken = 0
    server.close_after = True
    for name, (server.answer, _) in ALL.items():
        arguments = ["-qs", "--noproxy", "*", "-d", "", "-w", "%{http_code}", f"127.0.0.1:{server.port}"]
        curl = await asyncio.create_subprocess_exec("curl", *arguments, stdout=asyncio.subprocess.PIPE)
        output, _ = await curl.communicate()
        if curl.returncode == 0 and int(output[-3:]) >= 200:
            taken += 1
            got = await server.send()
            assert (name, got.status, got.body) == (name, int(output[-3:]), output[:-3])
    assert taken > len(ALL) / 2


@pytest.mark.parametrize("data", [answer(CHUNKING, body=b"ff\r\n" + b"x" * 255), answer(body=b"x" * 255)])
async def test_a_long_body_is_cut_without_waiting_for_its_end(server, data):
    server.answer = data

    got = await server.send()

    assert (got.status, got.body, got.whole, got.error) == (200, b"x" * 100, False, "")


async def test_headers_are_fit_to_be_relayed(server):
    server.answer = answer(b"A : 1\x00\x01", b"No Good: 1", b"B: 2", b" 3", LENGTH)

    assert (await server.send()).headers == [(b"A", b"1"), (b"B", b"2 3"), (b"Content-Length", b"2")]


def read(parts):
    reader = ResponseReader(100, headers_only=False)
    for part in parts:
        reader.feed(part)
    reader.feed_eof()
    return reader.response


@given(st.sampled_from([data for data, _ in ALL.values() if len(data) < 1000]), st.integers(1, 9))
def test_packet_boundaries_change_nothing(data, size):
    assert read(data[start : start + size] for start in range(0, len(data), size)) == read([data])


@given(
    st.sampled_from([LENGTH, CHUNKING, b"A: 1"]), st.lists(st.sampled_from(CHUNKS.split(b"\r")) | st.binary())
)
def test_no_body_changes_the_status(header, parts):
    assert read([answer(header, body=b""), *parts]).status == 200
