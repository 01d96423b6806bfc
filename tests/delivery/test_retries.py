import asyncio
import time
from email.utils import formatdate

import pytest
from aiohttp import web
from msgspec.structs import replace

from sidecar.config.starter import draft
from sidecar.delivery import policy
from sidecar.delivery.application import judge
from sidecar.net.client import Response
from sidecar.store.contract import Leased
from tests.delivery.configs import target
from tests.support.queues import admission
from tests.support.stripe_events import route

NOW = 1_800_000_000.0
SCHEDULE = policy.Policy((1.0,) * 5, 3, "rejected")


def leased(**fields):
    new = admission()
    return Leased(replace(new.deliveries[0], state="delivering", **{"attempts": 1, **fields}), new.event, "")


def conclude(status, attempts=1, keys=None, **headers):
    response = Response(status, "".join(f"\n{name}: {value}" for name, value in headers.items()).encode())
    return policy.conclude(
        leased(attempts=attempts), judge(response, target(**keys or {})), NOW, NOW, SCHEDULE
    )


@pytest.mark.parametrize("status", [0, 301, 400, 401, 404, 413, 422, 429, 500, 503])
def test_failures_follow_the_whole_schedule(status):
    assert [conclude(status, n).delivery.state for n in (3, 5, 6)] == ["retrying", "retrying", "dead"]


@pytest.mark.parametrize(
    ("keys", "status", "states"),
    [
        ({}, 410, ["retrying", "dead"]),
        ({"permanent": [422, 501]}, 501, ["retrying", "dead"]),
        ({"permanent": 422}, 410, ["retrying", "retrying"]),
        ({"permanent": []}, 410, ["retrying", "retrying"]),
        ({"accept": [404, 302]}, 302, ["delivered", "delivered"]),
        ({"accept": 410}, 410, ["delivered", "delivered"]),
    ],
)
def test_a_target_says_which_statuses_end_an_event(keys, status, states):
    assert [conclude(status, n, keys).delivery.state for n in (2, 3)] == states


@pytest.mark.parametrize(
    ("challenge", "to", "advice"),
    [
        ('Basic realm="shop"', "http://app/", "asks for a login: put it in `to`"),
        ('Bearer realm="api", basic', "http://app/", "asks for a login: put it in `to`"),
        ('Basic realm="shop"', "http://user:wrong@app/", "refused the login"),
        ('Digest realm="shop", nonce="1"', "http://app/", "Digest"),
        ('Bearer realm="basic"', "http://app/", None),
    ],
)
def test_a_challenge_names_the_fix(challenge, to, advice):
    [attempt] = conclude(401, keys={"to": to}, **{"WWW-Authenticate": challenge}).delivery.history

    assert advice in attempt.error if advice else attempt.error == ""


@pytest.mark.parametrize(
    ("asked", "least", "most"),
    [
        ("3", 3, 3.6),
        (formatdate(NOW + 100, usegmt=True), 100, 120),
        ("soon", 0.8, 1.2),
        ("-5", 0.8, 1.2),
        ("31536000", 3600, 4320),
        ("9" * 5000, 3600, 4320),
    ],
    ids=["seconds", "date", "junk", "negative", "a year", "endless"],
)
def test_retry_after_is_honoured_capped_and_spread(asked, least, most, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: NOW)
    result = judge(Response(429, f"\nRetry-After: {asked}".encode()), target())
    waits = [policy.conclude(leased(), result, NOW, NOW, SCHEDULE).wait for _ in range(200)]

    assert least <= min(waits) <= max(waits) <= most
    assert max(waits) - min(waits) > (most - least) / 2


def test_an_event_that_keeps_losing_its_lease_ends_dead():
    assert policy.screen(leased(attempts=6), SCHEDULE) is None

    dead = policy.screen(leased(attempts=7), SCHEDULE).delivery

    assert (dead.state, dead.attempts) == ("dead", 6)
    assert [attempt.error for attempt in dead.history] == [policy.LOST_LEASE] * 6


@pytest.mark.slow
async def test_a_dead_letter_keeps_each_attempt(start_gateway, app, on_either):
    async def hang(received):
        await asyncio.Event().wait()

    replies = [
        lambda received: web.Response(status=500, text="database is locked " + "x" * 200_000),
        lambda received: web.Response(status=301, headers={"Location": "/webhooks/stripe/?token=private"}),
        hang,
    ]
    app.reply = lambda received: replies[len(app.received) - 1](received)
    gateway = await start_gateway(routes={"stripe": route(retry=["10ms", "10ms"], timeout="1s")}, **on_either)

    await gateway.stripe()

    await gateway.wait_state("dead", 1)
    [dead] = await gateway.deliveries("dead")
    assert (dead.reason, [attempt.status for attempt in dead.history]) == ("retries_exhausted", [500, 301, 0])
    first, second, third = dead.history
    assert first.answer.startswith("database is locked")
    assert second.answer == "Location: /webhooks/stripe/" and second.error.startswith("redirected")
    assert third.error == "timed out"
    assert [each.headers["Sidecar-Attempt"] for each in app.received] == ["1", "2", "3"]
    assert await gateway.metric("sidecar_deliveries_total", route="stripe", target="app", outcome="dead") == 1


async def test_a_crash_after_the_connect_spends_an_attempt(start_gateway, new_app):
    crashing = new_app()
    server = await asyncio.start_server(
        lambda reader, writer: writer.transport.abort(), "127.0.0.1", crashing.port
    )
    gateway = await start_gateway(routes={"stripe": route(retry=["10ms"])}, upstream=crashing.url)

    await gateway.stripe()

    await gateway.wait_state("dead", 1)
    server.close()
    assert (await gateway.deliveries("dead"))[0].attempts == 2


@pytest.mark.slow
async def test_an_application_that_is_down_spends_no_attempts(start_gateway, app, on_either):
    await app.stop()
    gateway = await start_gateway(
        routes={"stripe": route(retry=[], max_backlog={"events": 100})}, **on_either
    )

    answers = [await gateway.stripe(id=f"evt_{n}") for n in range(150)]
    await gateway.wait_state("pending", 100)
    assert await gateway.metric("sidecar_backlog_fill_ratio") == 1
    await app.start()

    assert [each.result for each in answers] == [(200, "accepted")] * 100 + [(503, "backlog_full")] * 50
    await gateway.wait_state("delivered", 100)
    assert sorted(app.event_ids) == sorted(f"evt_{n}" for n in range(100))
    assert {each.headers["Sidecar-Attempt"] for each in app.received} == {"1"}
    assert len(gateway.logged("circuit_open")) == 1
    assert (await gateway.stripe(id="evt_149")).outcome == "accepted"


async def test_a_replica_with_a_healthy_application_takes_the_work(start_gateway, app, new_app, on_redis):
    broken = await start_gateway(routes={"stripe": route()}, upstream=new_app().url, **on_redis)
    await start_gateway(routes={"stripe": route()}, **on_redis)

    for n in range(10):
        await broken.stripe(id=f"evt_{n}")

    assert {each.headers["Sidecar-Attempt"] for each in await app.wait_for(10)} == {"1"}


async def test_connections_that_the_application_closes_cost_nothing(start_gateway, app):
    await app.stop()
    await app.start(keepalive_timeout=0.05)
    gateway = await start_gateway(routes={"stripe": route(retry=[])})

    for n in range(3):
        await gateway.stripe(id=f"evt_{n}")
        await gateway.wait_state("delivered", n + 1)
        await app.wait_until_idle()

    assert len(app.received) == 3


@pytest.mark.slow
async def test_finished_events_are_kept_within_the_retention(start_gateway, app, on_either):
    gateway = await start_gateway(routes={"stripe": route(retention={"events": 5})}, **on_either)

    await asyncio.gather(*(gateway.stripe(id=f"evt_{n}") for n in range(600)))

    await app.wait_for(600)
    await gateway.settled()
    await gateway.wait_state("delivered", 5)
    assert (await gateway.stripe(id="evt_0")).outcome == "duplicate"


@pytest.mark.slow
async def test_redis_memory_returns_to_the_claims(start_gateway, app, shared_redis, on_redis):
    gateway = await start_gateway(routes={"stripe": route(retention={"events": 0}, order=True)}, **on_redis)

    await asyncio.gather(*(gateway.stripe(id=f"evt_{n}") for n in range(200)))
    await gateway.settled()
    await gateway.wait_state("delivered", 0)

    prefix = f"{on_redis['name']}:{{stripe}}:".encode()
    kinds = [key[len(prefix) : len(prefix) + 1] for key in shared_redis.client.scan_iter(prefix + b"*", 1000)]
    assert kinds.count(b"c") == 200
    assert set(kinds) - {b"t", b"k", b"n"} == {b"c", b"m", b"w", b"x"}


def test_the_first_configuration_for_slack_mentions_accept():
    assert "# accept: [404]" in draft(["slack"], "http://127.0.0.1:3000").text
