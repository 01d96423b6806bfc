"""The HTTP client against servers that answer byte for byte as told."""

import asyncio

import aiohttp
import pytest

from tests.net.servers import OK


async def test_the_request_is_written_as_given(server):
    await server.send(headers={"x-Odd": "é"})

    lines = [
        "POST /a/../%7e?q=%2f HTTP/1.1",
        f"Host: localhost:{server.port}",
        "x-Odd: é",
        "Content-Length: 0",
    ]
    assert server.heads == ["\r\n".join([*lines, "", ""]).encode()]


@pytest.mark.parametrize("name", ["Host", "host", "HOST"])
async def test_a_host_that_is_given_is_the_only_one(server, name):
    await server.send(headers={name: "shop.example"})

    assert [line for line in server.heads[0].lower().split(b"\r\n") if b"host" in line] == [
        b"host: shop.example"
    ]


async def test_a_line_break_in_a_header_is_never_sent(server):
    answer = await server.send(headers={"A": "1\r\nB: 2"})

    assert (answer.error, server.connections) == ("a header holds a line break", 0)


async def test_the_answer_to_head_has_no_body(server):
    server.answer = OK[:-2]

    answer = await server.send("HEAD")

    assert (answer.status, answer.whole) == (200, True)


@pytest.mark.slow
async def test_a_late_answer_is_not_taken_for_the_next_request(server):
    server.answer = b""
    assert (await server.send(timeout=aiohttp.ClientTimeout(total=20, sock_read=0.05))).error == "timed out"
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(server.send(), 0.5)

    server.answer = OK
    assert (await server.send()).body == b"ok"
    assert server.connections == 3
