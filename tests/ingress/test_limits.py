import asyncio

import pytest

from harness.waiting import until
from sidecar.ingress import flood
from sidecar.ingress.listener import IDLE_SECONDS
from tests.support import github_events as github
from tests.support import raw, stripe_events

MIB = 1024 * 1024


async def chunked(body):
    for start in range(0, len(body), 50_000):
        yield body[start : start + 50_000]


@pytest.mark.slow
async def test_github_may_send_25_mb(start_gateway, app, on_either):
    gateway = await start_gateway(routes={"gh": github.route()}, **on_either)
    body = b'{"commits": "%s"}' % (b"x" * 25_000_000)

    assert (await gateway.post(github.PATH, chunked(body), github.headers(body))).result == (200, "accepted")

    assert (await app.wait_for(1))[0].body == body


async def test_the_size_limit_is_exact(start_gateway):
    gateway = await start_gateway(
        routes={"gh": github.route(max_body="2MiB"), "tiny": github.route(path="/t", max_body=9)}
    )

    for path, limit in ((github.PATH, 2 * MIB), ("/t", 9)):
        for size, expected in ((limit, (200, "accepted")), (limit + 1, (413, "too_large"))):
            body = b"x" * size
            assert await raw.exchange(gateway, path, github.headers(body), body) == expected
            assert (await gateway.post(path, chunked(body), github.headers(body))).result == expected


async def test_a_huge_length_is_refused_before_the_body(start_gateway):
    gateway = await start_gateway(routes={"gh": github.route()})
    connection = await raw.RawConnection.to(gateway)

    await connection.send(raw.head(github.PATH, {"Expect": "100-continue"}, 10**12))

    assert await connection.answer() == (413, "too_large")


@pytest.mark.slow
async def test_slow_senders_are_cut_off_and_idle_connections_are_not(start_gateway):
    gateway = await start_gateway(routes={"gh": github.route()}, limits={"request_time": "1s"})
    idle, body, chunk, head, silent, gone = [await raw.RawConnection.to(gateway) for _ in range(6)]
    whole = raw.head(github.PATH, github.headers(b"{}"), 2) + b"{}"
    await idle.send(whole)
    assert await idle.answer() == (200, "accepted")

    await body.send(whole[:-1])
    await chunk.send(raw.head(github.PATH, {"Transfer-Encoding": "chunked"}) + b"1\r\nx\r\n")
    await head.send(whole[:30])
    await gone.send(whole[:-1])
    gone.close()

    assert [await body.answer(), await chunk.answer()] == [(408, "slow_body")] * 2
    assert [await head.is_closed(), await silent.is_closed()] == [True, True]
    await idle.send(whole)
    assert await idle.answer() == (200, "duplicate")
    assert IDLE_SECONDS > 620  # Google's load balancers keep a connection for that long


async def test_huge_headers_are_cut_off(start_gateway):
    gateway = await start_gateway(routes={"gh": github.route()})
    padding = {f"X-{n}": "x" * 8000 for n in range(10)}
    connection = await raw.RawConnection.to(gateway)

    await connection.send(raw.head(github.PATH, padding)[:-2])

    assert await connection.is_closed()
    assert await raw.exchange(gateway, github.PATH, github.headers(b"{}") | padding, b"{}") == (
        413,
        "too_large",
    )


async def test_held_connections_do_not_lock_providers_out(start_gateway):
    gateway = await start_gateway(routes={"gh": github.route()}, limits={"connections": 10})
    held = [await raw.RawConnection.to(gateway) for _ in range(30)]

    assert (await github.post(gateway)).result == (200, "accepted")
    assert all([await connection.is_closed() for connection in held[:20]])


async def test_stalled_uploads_give_way_to_another_route(start_gateway):
    routes = {"gh": github.route(max_body="2MiB"), "stripe": stripe_events.route(max_body="2MiB")}
    gateway = await start_gateway(routes=routes, limits={"unverified_bytes": "4MiB"})
    stalled = [await raw.RawConnection.to(gateway) for _ in range(3)]
    for connection in stalled:
        await connection.send(raw.head(github.PATH, {}, 2 * MIB) + b"x" * (2 * MIB - 1))
    await gateway.wait_metric("sidecar_requests_total", 1, route="gh", outcome="overloaded")

    assert (await gateway.stripe(padding="x" * MIB)).result == (200, "accepted")

    await gateway.wait_metric("sidecar_requests_total", 2, route="gh", outcome="overloaded")


@pytest.mark.slow
async def test_a_flood_gets_429_and_its_address_is_not_banned(start_gateway):
    gateway = await start_gateway(routes={"gh": github.route(), "stripe": stripe_events.route()})
    forged = github.headers(b"other")
    outcomes = []

    async def keep_forging():
        for _ in range(200):
            outcomes.append((await gateway.post(github.PATH, b"{}", forged)).outcome)

    forging = asyncio.gather(*(keep_forging() for _ in range(8)))
    await until(lambda: "rate_limited" in outcomes)
    genuine = [(await github.post(gateway)).result for _ in range(10)]
    elsewhere = await gateway.stripe(secret="whsec_wrong")
    await forging

    assert genuine == [(200, "accepted")] * 10
    assert elsewhere.outcome == "bad_signature"
    assert set(outcomes) == {"bad_signature", "rate_limited"}
    assert len(gateway.logged("request", route="gh")) < len(outcomes) / 10


def test_costly_floods_are_turned_away_until_the_shared_budget_refills():
    control, sender = flood.FloodControl(), ("gh", "203.0.113.5")

    over = [
        control.note_failure(sender, cost=10, size=25 * MIB, now=100) for _ in range(flood.FAILURE_BURST + 5)
    ]

    assert over == [False] * flood.FAILURE_BURST + [True] * 5
    assert control.refuses(sender, now=100)
    assert not control.refuses(("gh", "203.0.113.6"), now=100)
    assert not control.refuses(sender, now=101)
