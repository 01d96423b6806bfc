"""What one tenant, or one of its endpoints, does to the others."""

import asyncio
from collections import Counter

import pytest

from harness.waiting import until
from tests.outbound.support import requests_to
from tests.support import stripe_events

LARGE = "x" * 100_000


async def send_many(api, count, **fields):
    """Returns how often each status came."""
    statuses, numbers = Counter(), iter(range(count))
    api.is_checked = False

    async def work():
        for _ in numbers:
            statuses[(await api.post(**fields)).status] += 1

    await asyncio.gather(*(work() for _ in range(8)))
    api.is_checked = True
    return statuses


@pytest.fixture
async def small_redis(start_api, start_redis, app):
    server = start_redis(maxmemory="30mb")
    api = await start_api({"store": server.url, "name": "test", "routes": {"stripe": stripe_events.route()}})
    for id, tenant in (("abandoned", "acme"), ("sibling", "acme"), ("neighbour", "other")):
        await api.register(id, tenant=tenant)
    return api, server


@pytest.mark.slow
@pytest.mark.parametrize("status", [410, 500])
async def test_an_abandoned_endpoint_in_a_small_store_is_noticed_by_nobody(small_redis, app, status):
    api, server = small_redis
    app.reply = lambda received: status if received.target == "/abandoned" else 200
    statuses = Counter()
    for number in range(40):
        statuses += await send_many(api, 10, endpoint="abandoned", body=LARGE)
        assert (await api.gateway.stripe(id=f"evt_{number}")).status == 200
        await api.arrival(endpoint="neighbour")
        await api.arrival(endpoint="sibling")
    if status == 410:
        assert await api.gateway.metric("sidecar_dead_messages_expired_total") > 0
    else:
        assert statuses[429] == await api.gateway.metric("sidecar_messages_refused_total", limit="store") > 0
    assert len(await api.listed(tenant="other")) == 40

    await api.call("DELETE", "/v1/endpoints/abandoned")
    await until(lambda: server.client.info("memory")["used_memory"] < 6_000_000)


@pytest.mark.parametrize("limit", [{"events": 5}, {"bytes": "500B"}])
async def test_a_full_endpoint_does_not_stop_its_siblings_and_can_recover(start_api, on_each, app, limit):
    api = await start_api(on_each, max_backlog=limit, retry=["1h"])
    name, message = f"max_backlog.{next(iter(limit))}", {"tenant": "acme", "body": "x" * 100}
    app.reply = lambda received: 500 if received.target == "/staging" else 200
    await api.register("staging", tenant="acme")
    await api.register("production", tenant="acme")
    receipts = []
    for number in range(1, 13):
        receipts.append((await api.post(**message)).json)
        await api.gateway.wait_state("delivered", number)
    assert [each.get("refused") for each in receipts] == [None] * 5 + [["staging"]] * 7
    assert await api.listed("endpoint=staging&state=dead") == [each["id"] for each in receipts[:4:-1]]

    refused = await api.post(endpoint="staging")
    assert (refused.status, name in refused.json["message"]) == (429, True)
    assert (await api.of_tenant("POST", "endpoints/staging/recover", since="1h")).status == 429
    await api.gateway.wait_logged("message_refused", 9, limit=name, tenant="acme", endpoints="staging")
    assert await api.gateway.metric("sidecar_messages_refused_total", limit=name) == 9

    app.reply = lambda received: 200
    await api.of_tenant("POST", f"messages/{receipts[0]['id']}/resend", endpoint="staging")
    await api.gateway.wait_state("delivered", 13)
    assert (await api.of_tenant("POST", "endpoints/staging/recover", since="1h")).json["resent"] == 11
    await api.gateway.wait_state("delivered", 24)


async def test_a_disabled_endpoint_takes_none_of_the_backlog(start_api, on_either, app):
    api = await start_api(on_either, max_backlog={"events": 2})
    await api.register("staging", tenant="acme")
    await api.register("production", tenant="acme")
    await api.act("disable", "staging")
    assert await send_many(api, 30, endpoint="staging") == {202: 30}
    await api.arrival(tenant="acme")
    assert (await api.gateway.count("dead"), api.gateway.logged("message_refused")) == (31, [])


@pytest.mark.parametrize("limit", [{"events": 2}, {"bytes": "200B"}])
async def test_recovering_far_more_than_the_cap_does_not_stop_a_sibling(start_api, app, limit):
    api = await start_api(max_backlog=limit, retry=["1h"])
    app.reply = lambda received: 500 if received.target == "/staging" else 200
    await api.register("staging", tenant="acme")
    await api.register("production", tenant="acme")
    await api.act("disable", "staging")
    await send_many(api, 30, endpoint="staging", body="x" * 100)
    await api.act("enable", "staging")
    assert (await api.of_tenant("POST", "endpoints/staging/recover", since="1h")).json["resent"] == 30
    await api.arrival(endpoint="production")
    assert (await api.post(endpoint="staging")).status == 429


@pytest.mark.slow
async def test_each_failing_endpoint_gets_a_smaller_part_and_the_healthy_one_goes_on(start_api, app):
    api = await start_api(max_backlog={"events": 12}, retry=["1h"])
    app.reply = lambda received: 200 if received.target == "/healthy" else 500
    for id in ("a", "b", "c", "healthy"):
        await api.register(id, tenant="acme")
    accepted = [(await send_many(api, 30, endpoint=id))[202] for id in "abc"]
    assert accepted[0] == 12 and 6 <= accepted[1] <= 12 and 4 <= accepted[2] <= 12
    for _ in range(20):
        await api.reaches(await api.send(endpoint="healthy"), "delivered")


async def test_a_burst_past_the_cap_is_never_blamed_on_the_store(start_api):
    api = await start_api(max_backlog={"events": 2})
    await api.register(tenant="acme")
    refused = (await send_many(api, 150, tenant="acme"))[429]
    lines = await api.gateway.wait_logged("message_refused", refused)
    assert {line["limit"] for line in lines} == {"max_backlog.events"}


async def test_a_refusal_is_told_with_its_limit(start_api, app, new_app):
    chat = await new_app().start()
    api = await start_api({"notify": chat.url}, max_backlog={"events": 1})
    app.reply = lambda received: 500
    await api.register()
    assert [(await api.post()).status for _ in range(2)] == [202, 429]
    assert "outbound.max_backlog.events" in (await chat.wait_for(1))[0].json["text"]


async def test_a_busy_tenant_does_not_push_out_a_quiet_ones_history(start_api, on_either):
    api = await start_api(on_either, retention={"events": 20})
    await api.register(tenant="quiet")
    id = await api.send(tenant="quiet", body=LARGE)  # It is their number that is too large, not their size.
    await api.reaches(id, "delivered")
    await send_many(api, 100, tenant="no-endpoints")
    await api.gateway.wait_state("skipped", 19)
    assert await api.listed(tenant="quiet") == [id]


async def test_a_tenant_whose_endpoints_all_start_to_hang_keeps_nobody_waiting(start_api, app):
    api = await start_api(concurrency=16, timeout="60s")
    await asyncio.gather(*(api.register(f"big-{number}", tenant="big") for number in range(40)))
    for id in ("known", "new"):
        await api.register(id, tenant=id)
    await api.send(tenant="big")
    await api.send(tenant="known")
    await api.gateway.wait_state("delivered", 41)

    app.reply = lambda received: asyncio.Event().wait() if "big" in received.target else 200
    for _ in range(3):
        await api.send(tenant="big")
    await app.wait_for(41 + 12)
    for id in ("known", "new"):
        await api.reaches(await api.send(tenant=id), "delivered")
    assert (len(requests_to(app, "known")), len(app.received)) == (2, 41 + 12 + 2)


async def test_a_tenants_large_messages_that_hang_leave_memory_for_everyone_elses(start_api, app):
    routes, timers = {"stripe": stripe_events.route()}, {"delivery.memory.ROOM_WAIT": 600.0}
    api, body = await start_api({"routes": routes, "timers": timers}, timeout="60s"), 10 * LARGE
    await asyncio.gather(*(api.register(f"big-{number}", tenant="big") for number in range(18)))
    await api.register("other", tenant="other")
    app.reply = lambda received: asyncio.Event().wait() if "big" in received.target else 200
    await api.send(tenant="big", body=body)
    await api.gateway.wait_state("delivering", 18)

    await api.arrival(tenant="other", body=body)
    await api.gateway.stripe(padding=body)
    await api.gateway.wait_state("delivered", 1, route="stripe")
