import asyncio
import socket
from pathlib import Path

import pytest

from harness.waiting import until

HEAD = b"HTTP/1.1 200 OK\r\nContent-Length: 9999999999\r\n\r\n"


async def drip(writer, text):
    for byte in text:
        writer.write(bytes([byte]))
        await writer.drain()
        await asyncio.sleep(0.3)


def open_sockets(gateway, port):
    """The gateway's connections to that port which it has not closed yet."""
    rows = [
        line.split() for line in Path(f"/proc/{gateway.process.pid}/net/tcp").read_text().splitlines()[1:]
    ]
    return [row for row in rows if row[2].endswith(f":{port:04X}") and row[9] != "0"]


@pytest.mark.slow
async def test_no_receiver_holds_an_attempt_past_its_limits(api, raw_server):
    async def silent(reader, writer):
        await reader.read()

    async def slow_head(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        await drip(writer, b"HTTP/1.1 200 OK\r\nX: " + b"x" * 999)

    async def slow_body(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(HEAD.replace(b"200 OK", b"500 No"))
        await drip(writer, b"x" * 999)

    async def endless(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(HEAD)
        while True:
            writer.write(b"x" * 65536)
            await writer.drain()

    ids = {}
    for handle in (silent, slow_head, slow_body, endless):
        await api.register(handle.__name__, url=f"http://127.0.0.1:{await raw_server(handle)}")
        ids[handle] = await api.send(endpoint=handle.__name__)

    await api.register("tls", url=f"https://127.0.0.1:{await raw_server(silent)}")
    [attempt] = (await api.reaches(await api.send(endpoint="tls"), "retrying"))["attempts"]
    assert 2900 < attempt["duration_ms"] < 5000
    [attempt] = (await api.reaches(ids[endless], "delivered"))["attempts"]
    assert (attempt["error"], attempt["answer"]) == ("", "x" * 512 + "… [cut]")
    for handle, seconds in ((silent, 5), (slow_head, 10), (slow_body, 10)):
        [attempt] = (await api.reaches(ids[handle], "retrying"))["attempts"]
        assert attempt["error"] == "timed out"
        assert seconds - 0.1 < attempt["duration_ms"] / 1000 < seconds + 2


@pytest.mark.slow
async def test_a_receiver_that_reads_a_byte_at_a_time_loses_its_connection(start_api):
    api = await start_api(timeout="1s")
    loop = asyncio.get_running_loop()
    with socket.socket() as listener:
        # Small segments keep the kernel from taking the whole message off the gateway's hands.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        listener.setblocking(False)
        port = listener.getsockname()[1]
        await api.register(url=f"http://127.0.0.1:{port}")
        id = await api.send(endpoint="ep", data="x" * 1_000_000)
        with (await loop.sock_accept(listener))[0] as connection:
            assert open_sockets(api.gateway, port)

            async def read_until_given_up():
                await loop.sock_recv(connection, 1)
                return api.gateway.logged("delivery")

            await until(read_until_given_up)
            [attempt] = (await api.reaches(id, "retrying"))["attempts"]
            assert (attempt["error"], attempt["duration_ms"] > 900) == ("timed out", True)
            await until(lambda: not open_sockets(api.gateway, port), 5)


async def test_a_handshake_that_never_ends_counts_as_connecting(start_api, raw_server):
    api = await start_api(timeout={"total": "60s", "connect": "200ms"})
    await api.register(url=f"https://127.0.0.1:{await raw_server(lambda reader, _: reader.read())}")
    [attempt] = (await api.reaches(await api.send(), "retrying"))["attempts"]
    assert attempt["error"] == "timed out while connecting"


@pytest.mark.slow
async def test_hanging_endpoints_leave_room_for_a_healthy_one(start_api, raw_server):
    api = await start_api(concurrency=9)
    port = await raw_server(lambda reader, _: reader.read())
    for number in range(6):
        await api.register(f"hang{number}", tenant="stuck", url=f"http://127.0.0.1:{port}")
    await api.register()
    for _ in range(10):
        await api.send(tenant="stuck")
    await api.gateway.wait_logged("delivery", 6, outcome="retrying")
    await api.gateway.wait_state("delivering", 3)
    await api.arrival()
    # It arrived while the hanging ones were still in their second round.
    assert len(api.gateway.logged("delivery", outcome="retrying")) == 6


async def test_a_tenant_with_many_endpoints_waits_its_turn(start_api, app):
    api, gate = await start_api(concurrency=1), asyncio.Event()

    async def reply(received):
        await gate.wait()
        return 200

    app.reply = reply
    for number in range(20):
        await api.register(f"big-{number}", tenant="big")
    await api.register("small", tenant="small")
    await api.send(tenant="big")
    await app.wait_for(1)
    await api.send(tenant="small")
    await api.endpoint("small")
    gate.set()
    assert "/small" in [received.target for received in await app.wait_for(21)][:5]


async def test_an_endpoint_gets_one_attempt_until_it_has_answered_and_then_its_cap(start_api, app):
    api = await start_api(endpoint_concurrency=3)
    await api.register()
    answers = asyncio.Queue()
    app.reply = lambda received: answers.get()
    for _ in range(8):
        await api.send()
    await app.wait_for(1)
    assert await api.gateway.metric("sidecar_events", state="delivering") == 1
    answers.put_nowait(200)
    await app.wait_for(4)
    assert await api.gateway.metric("sidecar_events", state="pending") == 4
