import asyncio
from urllib.parse import quote

import pytest
from aiohttp import web

from harness.waiting import until
from sidecar.domain.storage import DAY
from sidecar.outbound.endpoint import Gap
from sidecar.outbound.gaps import GAPS_KEPT, merged
from sidecar.store.contract import OUTBOUND
from tests.outbound.support import outbound, requests_to, verify

SETTLES_SOON = {"timers": {"outbound.deletions.SETTLE_SECONDS": 0.1}}


async def test_a_tenant_sees_its_own_messages_and_can_filter_them(start_api, on_each, app):
    api = await start_api(on_each, retry=[])
    app.reply = lambda received: web.Response(status=500, text="oops") if received.target == "/bad" else 200
    await api.register("good", tenant="acme")
    await api.register("bad", tenant="acme", events=["invoice.*"])
    await api.register("other", tenant="acme2")
    invoices = [await api.send(tenant="acme", body=f"invoice {number}") for number in range(3)]
    user = await api.send(endpoint="good", type="user.created")
    await api.send(tenant="acme2")
    await api.gateway.settled()

    newest_first = [user, *invoices[::-1]]
    assert await api.listed() == await api.listed("limit=1") == await api.listed("since=1h") == newest_first
    for query in ("endpoint=bad", "state=dead&limit=2", "type=invoice.paid", "type=invoice.*&endpoint=good"):
        assert await api.listed(query) == newest_first[1:], query
    for query in ("endpoint=good&state=dead", "type=nothing", "since=2999-01-01T00:00:00Z"):
        assert await api.listed(query) == [], query
    assert await api.listed(tenant="nobody") == []

    [summary] = (await api.of_tenant("GET", "messages?type=invoice.paid&limit=1")).json["messages"]
    assert [
        (each["endpoint"], each["state"], each["attempt_count"], each["last_status"])
        for each in summary["deliveries"]
    ] == [
        ("bad", "dead", 1, 500),
        ("good", "delivered", 1, 200),
    ]
    message = (await api.of_tenant("GET", f"messages/{invoices[0]}")).json
    assert (message["body"], message["tenant"]) == ("invoice 0", "acme")
    assert [each["answer"] for each in message["deliveries"][0]["attempts"]] == ["oops"]
    for pair in ("state=lost", "since=soon", "after=x", "limit=0", "type=", "tenant=acme2"):
        assert (await api.of_tenant("GET", f"messages?{pair}")).json["field"] == pair.partition("=")[0]


async def test_what_is_another_tenants_is_not_found(api, app):
    odd = "a/{b}%2F?"
    await api.register(tenant=odd)
    await api.register("lone")
    id, lone = await api.send(), await api.send(endpoint="lone")
    await api.gateway.settled()
    assert await api.listed(tenant=quote(odd, safe="")) == [id]
    for method, path, fields in [
        *(("GET", f"messages/{each}", {}) for each in (id, lone)),
        *(("POST", f"messages/{each}/resend", {}) for each in (id, lone)),
        *(("POST", f"endpoints/{each}/recover", {"since": "1h"}) for each in ("ep", "lone")),
        *(("POST", f"endpoints/{each}/test", {}) for each in ("ep", "lone")),
        ("GET", "messages?endpoint=ep", {}),
    ]:
        assert (await api.of_tenant(method, path, "a", **fields)).status == 404, path
    assert (await api.of_tenant("GET", "messages", "endpoint%20lone")).status == 422
    assert (await api.call("DELETE", "/v1/tenants/a")).status == 204
    assert (await api.gateway.count(), len(app.received)) == (2, 2)


async def test_a_message_is_sent_again_under_its_id(start_api, on_either, app):
    api = await start_api(on_either)
    secret = await api.register("a", tenant="acme")
    await api.register("b", tenant="acme")
    app.reply = lambda received: 500 if received.target == "/b" else 200
    id = await api.send(tenant="acme")
    await api.gateway.wait_state("retrying", 1)
    await api.gateway.wait_state("delivered", 1)
    app.reply = lambda received: 200

    assert (await api.of_tenant("POST", f"messages/{id}/resend", endpoint="b")).json["endpoints"] == ["b"]
    await api.gateway.wait_state("delivered", 2)
    await api.act("disable", "b")
    assert (await api.of_tenant("POST", f"messages/{id}/resend")).json["endpoints"] == ["a"]
    await api.gateway.settled()
    first, second = requests_to(app, "a")
    assert (verify(second, secret), second.headers["webhook-id"], len(app.received)) == (first.json, id, 4)

    assert (await api.of_tenant("POST", f"messages/{id}/resend", endpoint="b")).status == 409
    assert (await api.of_tenant("POST", f"messages/{id}/resend", endpoint="c")).status == 404
    await api.act("enable", "b")
    app.reply = lambda received: 500
    discarded = await api.send(endpoint="b")
    await api.reaches(discarded, "retrying")
    await api.gateway.command("events", "discard", discarded)
    assert (await api.of_tenant("POST", f"messages/{discarded}/resend")).status == 409
    unwanted = await api.send(tenant="nobody")
    assert (await api.of_tenant("POST", f"messages/{unwanted}/resend", "nobody")).status == 409


async def test_an_endpoint_recovers_what_it_missed_since_a_time(start_api, on_each, app):
    api = await start_api(on_each)
    await api.register(tenant="acme")
    await api.register("sibling", tenant="acme")
    await api.act("disable", "sibling")
    await api.reaches(await api.send(), "delivered")
    app.reply = lambda received: 410
    too_old = await api.send()
    await api.reaches(too_old, "dead")
    missed = [await api.send(tenant="acme") for _ in range(3)]
    since = (await api.of_tenant("GET", f"messages/{missed[0]}")).json["created_at"]
    assert (await api.of_tenant("POST", "endpoints/ep/recover", since=since)).status == 409
    await api.act("enable")
    app.reply = lambda received: 500
    missed.append(await api.send())
    await api.reaches(missed[-1], "retrying")

    app.reply, app.received = lambda received: 200, []
    assert (await api.of_tenant("POST", "endpoints/ep/recover", since=since)).json == {
        "resent": 4,
        "gap": None,
    }
    await api.gateway.settled()
    assert sorted(received.headers["webhook-id"] for received in app.received) == missed
    assert (await api.of_tenant("POST", "endpoints/ep/recover", since=since)).json["resent"] == 0
    assert await api.listed("endpoint=ep&state=dead") == [too_old]
    assert (await api.of_tenant("POST", "endpoints/ep/recover")).status == 400


@pytest.mark.slow
async def test_dead_messages_that_expired_are_counted_reported_and_named(start_api, on_either, app, new_app):
    chat = await new_app().start()
    api = await start_api(on_either | {"notify": chat.url}, report_to="ops")
    await api.register("ops")
    await api.register(tenant="acme")
    await api.act("disable")
    await api.gateway.wait_state("pending", 0)
    ids = [await api.send() for _ in range(6)]
    times = [(await api.of_tenant("GET", f"messages/{id}")).json["created_at"] for id in ids]

    await api.reload(outbound=outbound(report_to="ops", retention={"events": 2}))
    await api.gateway.wait_metric("sidecar_dead_messages_expired_total", 4)
    [report] = await app.wait_for(1)
    assert (report.json["type"], report.json["data"]["tenant"]) == ("messages.expired", "acme")
    assert "expired" in (await chat.wait_for(1))[0].json["text"]
    await api.reload(outbound=outbound())
    await api.act("enable")
    answer = (await api.of_tenant("POST", "endpoints/ep/recover", since="1h")).json
    lost = 6 - answer["resent"]
    assert (lost >= 4, answer["gap"]) == (
        True,
        {"since": times[0], "until": times[lost - 1], "messages": lost},
    )
    assert (await api.of_tenant("POST", "endpoints/ep/recover", since="0s")).json["gap"] is None


def test_gaps_stay_apart_if_they_are_and_none_is_forgotten():
    day = int(DAY * 1000)
    assert merged([Gap(3 * day, 3 * day, 1), Gap(0, 5, 2), Gap(9, 9, 1)]) == (
        Gap(0, 9, 3),
        Gap(3 * day, 3 * day, 1),
    )
    many = merged(Gap(2 * number * day, 2 * number * day, 1) for number in range(40))
    assert (len(many), many[0].since, sum(each.messages for each in many)) == (GAPS_KEPT, 0, 40)


async def test_a_test_message_passes_the_filter_and_is_listed(api, app):
    secret = await api.register(tenant="acme", events=["invoice.*"])
    id = (await api.of_tenant("POST", "endpoints/ep/test")).json["id"]
    assert verify((await app.wait_for(1))[0], secret).items() >= {"type": "endpoint.test", "data": {}}.items()
    await api.of_tenant("POST", "endpoints/ep/test", type="order.paid", body="sample")
    assert (await app.wait_for(2))[1].body == b"sample"
    assert await api.listed("type=endpoint.test") == [id]
    await api.act("disable")
    assert (await api.of_tenant("POST", "endpoints/ep/test")).status == 409


async def stored(api, ids):
    """The records of the outbound queue, and those of the events that it still has."""
    async with api.gateway.store() as store:
        queue = store.queue(OUTBOUND)
        keys = {key for key, _ in await queue.records.scan("", limit=100) if ":" in key}
        return keys, [event.id for event in await queue.events(ids) if event]


@pytest.mark.slow
async def test_deleting_leaves_no_message_in_any_state_and_spares_the_others(start_api, on_each, app):
    api = await start_api(on_each | SETTLES_SOON, retry=["1h"])
    answers = {"/delivered": lambda: 200, "/retrying": lambda: 500, "/dead": lambda: 410}
    app.reply = lambda received: answers.get(received.target, asyncio.Event().wait)()
    for id in ("delivered", "retrying", "dead", "hanging"):
        await api.register(id, tenant="acme", events=["invoice.*"], headers={"X-Key": "1"})
    await api.register("kept", tenant="acme2")
    shared, own = await api.send(tenant="acme"), await api.send(endpoint="hanging")
    ids = [shared, own, await api.send(tenant="acme", type="unwanted"), await api.send(tenant="acme2")]
    for state in ("delivered", "retrying", "dead"):
        await api.gateway.wait_state(state, 1)

    await api.call("DELETE", "/v1/endpoints/hanging")
    assert (await stored(api, ids))[1] == [shared, *ids[2:]]
    assert len((await api.of_tenant("GET", f"messages/{shared}")).json["deliveries"]) == 3
    assert (await api.call("DELETE", "/v1/tenants/acme")).status == 204
    assert (await api.listed(), await api.gateway.count()) == ([], 1)

    async def only_the_other_is_left():
        return await stored(api, ids) == ({"endpoint:kept", "tenant:acme2"}, ids[3:])

    await until(only_the_other_is_left)


@pytest.mark.parametrize("path", ["endpoints/ep", "tenants/acme"])
@pytest.mark.slow
async def test_a_deletion_is_finished_after_a_crash_and_spares_a_namesake(start_api, on_redis, path):
    api = await start_api(on_redis | {"timers": {"outbound.deletions.STEPS_AT_ONCE": 0}})
    await api.register(tenant="acme")
    await api.act("disable")
    await asyncio.gather(*(api.send() for _ in range(20)))
    await api.call("DELETE", f"/v1/{path}")
    await api.register(tenant="acme", events=["invoice.*"])
    new = [await api.send(), await api.send(tenant="acme", type="unwanted")]
    await api.gateway.kill()
    assert await api.gateway.count() == 22

    api = await start_api(on_redis | {"timers": SETTLES_SOON["timers"] | {"outbound.deletions.TRIM_STEP": 7}})
    await api.gateway.wait_state("dead", 0)
    assert await api.listed() == new[::-1]
