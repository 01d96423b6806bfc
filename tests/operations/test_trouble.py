"""Trouble shows when it starts, on every replica, and a waiting event says why it waits."""

import asyncio
import re
import time

import pytest
from aiohttp import web

from harness.waiting import until
from sidecar.config import load
from sidecar.delivery import outages
from sidecar.operations import traffic
from sidecar.operations.operator import Operator
from sidecar.operations.selection import now_ms
from sidecar.operations.traffic import Traffic
from sidecar.operations.waiting import explained_rows
from sidecar.telemetry import metrics
from tests.operations.scenes import BEARER, OUTBOUND, kill, outbound, printed, put, rows
from tests.operations.visitor import Visitor
from tests.support import stripe_events
from tests.support.queues import lease, move

AT_ONCE = {
    "delivery.outage_keeper.RECORD_AFTER_SECONDS": 0.0,
    "alerts.failures.READ_EVERY_SECONDS": 0.0,
    "alerts.failures.TARGET_GRACE": 0.1,
    "alerts.failures.ENDPOINT_GRACE": 0.2,
    "alerts.notifier.DIGEST_GAP": 0.0,
}


async def routes_of(gateway):
    found = (await gateway.admin("GET", "/api/routes", None, BEARER)).json["routes"]
    return {each["route"]: each for each in found}


@pytest.mark.slow
@pytest.mark.parametrize("route", ["queued", "proxied", "_outbound"])
@pytest.mark.parametrize("problem", ["answered 500", "timed out"])
async def test_a_failing_target_leads_the_overview_and_is_told(
    start_admin, app, new_app, on_redis, route, problem
):
    routes = {
        "idle": stripe_events.route(path="/idle"),
        "stripe": stripe_events.route(retry=["10ms"]),
        "queued": stripe_events.route(path="/queued", retry=["1h"], timeout="300ms"),
        "proxied": stripe_events.route(path="/proxied", mode="proxy", timeout="300ms"),
    }
    sending = OUTBOUND | {"timeout": "300ms", "disable_after": "off"}
    config = {"routes": routes, "outbound": sending, "timers": AT_ONCE, **on_redis}
    chat, gateway = await new_app().start(), await start_admin(**config)
    await kill(gateway, app, "evt_dead")
    await gateway.stripe(id="evt_good")
    await gateway.wait_state("delivered", 1)
    app.reply = lambda received: 500 if "500" in problem else asyncio.Event().wait()
    if route == "_outbound":
        await outbound(gateway, "PUT", "endpoints/app", url=app.url, tenant="t1")
        await outbound(gateway, "POST", "messages", type="order.paid", data=1, tenant="t1")
    else:
        await gateway.stripe(path=f"/{route}")
    await until(lambda: gateway.metric("sidecar_failing_since_timestamp_seconds", route=route))

    gateway.write_config(gateway.config | {"notify": chat.url})
    told = "failing for 1 endpoint" if route == "_outbound" else f"{route}: app is failing"
    await until(lambda: any(told in each.json["text"] for each in chat.received))
    await gateway.stop()
    visitor = await Visitor(other := await start_admin(**config)).sign_in()
    order = re.findall(
        r'<section class="card route( failing)?" aria-label="(\w+)"', (await visitor.get("/")).body.decode()
    )
    assert order[:3] == [(" failing", route), ("", "stripe"), ("", "idle")]
    assert re.search(rf"app is failing Every attempt has failed for \w+: {problem}", await visitor.text("/"))
    assert [each["id"] for each in await printed(other, "endpoints", "list", "--state", "failing")] == (
        ["app"] if route == "_outbound" else []
    )

    app.reply = lambda received: 200
    await other.stripe(path="/proxied", id="evt_2")
    await other.admin("POST", "/api/replay?state=retrying", None, BEARER)

    async def is_over():
        return not (await routes_of(other))[route]["failing"]

    await until(is_over)


async def test_charts_add_up_all_replicas_and_the_commonest_cause_leads(start_admin, on_redis):
    first, second = await start_admin(**on_redis), await start_admin(**on_redis)
    for _ in range(30):
        await first.stripe(secret="whsec_wrong")
    for number, gateway in enumerate((first, second, second)):
        await gateway.stripe(id=f"evt_{number}")
        await gateway.post(stripe_events.PATH, method="GET")
    [diagnosed, *_] = first.logged("request", outcome="bad_signature")
    await first.stop()

    route = (await routes_of(second))["stripe"]
    assert [(each["outcome"], each["count"]) for each in route["causes"]] == [
        ("bad_signature", 30),
        ("bad_method", 3),
    ]
    assert route["causes"][0]["example"]["diagnosis"] == diagnosed["diagnosis"]
    text = await (await Visitor(second).sign_in()).text("/")
    assert "3 taken, 33 refused" in text and "Wrong signature 30 requests refused in the last hour" in text


async def test_traffic_is_written_only_when_there_is_some_and_expires(operator, monkeypatch):
    records, started = operator.store.records, time.time()
    ours = Traffic(operator.store.records)

    async def sample_at(minute, requests):
        monkeypatch.setattr(traffic.time, "time", lambda: started + 60 * minute)
        metrics.REQUESTS.values["charted", "accepted"] += requests
        await ours.sample()
        return len(await records.scan(traffic.PREFIX, limit=100))

    assert [await sample_at(*each) for each in [(0, 0), (1, 2), (1, 3), (2, 0), (3, 1)]] == [0, 1, 1, 1, 2]
    assert (await Traffic(records).read())["charted"].taken[-4:] == [0, 5, 0, 1]
    assert await sample_at(70, 1) == 1 and sum((await Traffic(records).read())["charted"].taken) == 1


async def waits(operator, **filters):
    return [view["waiting"] for view in await explained_rows(operator, await rows(operator, **filters))]


async def test_a_waiting_event_says_why_and_until_when(new_operator):
    operator = new_operator({"stripe": {}, "slow": {"path": "/slow", "rate": "1/s"}})
    queue = operator.store.queue("stripe")
    head = await put(operator, "pending", lane="a", rank="1", event_id="evt_head")
    await move(queue, *await lease(queue), "retrying", wait=3600)
    await put(operator, "pending", lane="a", rank="2")
    await put(operator, "pending")
    await put(operator, "pending", account="acme")
    await put(operator, "pending", reason="key_missing")
    await put(operator, "pending", targets=["renamed"])
    await put(operator, "pending", route="removed")
    await put(operator, "pending", route="slow")
    await put(operator, "dead")

    retry, order, *rest = found = await waits(operator)
    assert [each and each["cause"] for each in found] == [
        *(
            "retry",
            "order",
            "in_line",
            "tenant_share",
            "key_missing",
            "not_configured",
            "not_configured",
            "rate",
            None,
        )
    ]
    assert order["until"] == retry["until"] is not None and order["behind"] == head
    assert "evt_head, which is failing" in order["text"] and "acme" in rest[1]["text"]

    down = outages.Outage("stripe", "app", now_ms(), now_ms(), "unreachable", "connection refused", down=True)
    await operator.store.records.swap({}, {down.key: outages.encode(down)})
    causes = [each["cause"] for each in (await waits(operator))[:3]]
    assert causes == ["target_down", "order", "target_down"]
    await operator.set_paused("stripe", True)
    assert {each["cause"] for each in (await waits(operator))[:5]} == {"paused"}


@pytest.mark.slow
async def test_every_interface_says_why_an_event_waits(start_admin, app):
    gateway = await start_admin(outbound=OUTBOUND)
    await gateway.admin("POST", "/api/routes/stripe/pause", None, BEARER)
    await gateway.stripe()
    words = "The route stripe is paused"
    assert words in (await gateway.command("events", "show", "evt_1")).stdout
    assert re.search(r"pending +paused", (await gateway.command("events", "list")).stdout)
    [event] = (await gateway.admin("GET", "/api/events/evt_1", None, BEARER)).json["events"]
    assert words in event["waiting"]["text"] and event["deliveries"][0]["waiting"] == event["waiting"]
    visitor = await Visitor(gateway).sign_in()
    assert words in await visitor.text("/events/stripe/evt_1") and "pending paused" in await visitor.text(
        "/events"
    )

    app.reply = lambda received: web.Response(status=429, headers={"Retry-After": "600"})
    await outbound(gateway, "PUT", "endpoints/acme", url=app.url, tenant="t1")
    await outbound(gateway, "POST", "messages", type="order.paid", data=1, tenant="t1")
    await until(lambda: gateway.metric("sidecar_failing_since_timestamp_seconds", route="_outbound"))
    id = (await outbound(gateway, "POST", "messages", type="order.paid", data=2, tenant="t1"))["id"]
    assert re.search(
        r"asked for fewer requests.* Not before in 9m", await visitor.text(f"/events/_outbound/{id}")
    )


async def test_stranded_events_and_a_silent_route_are_on_the_overview(start_admin):
    routes = {"idle": stripe_events.route(path="/idle"), "stripe": stripe_events.route(expect_every="100ms")}
    gateway = await start_admin(routes=routes)
    async with gateway.store() as store:
        await put(
            Operator(store, load(gateway.config_path), "test"), "pending", "removed", at=now_ms() - 3_600_000
        )
    await gateway.wait_logged("route_silent")
    text = await (await Visitor(gateway).sign_in()).text("/")
    assert re.search(r"No event yet.* 1 event cannot be delivered.* idle ", text)
