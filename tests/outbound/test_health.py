"""Slowing down, disabling, and telling the application."""

import asyncio

import pytest
from aiohttp import web

from harness.ports import free_port
from harness.waiting import until
from sidecar.delivery.results import Result
from sidecar.domain.events import Delivery
from sidecar.domain.storage import DAY
from sidecar.outbound import uptime
from sidecar.outbound.endpoint import Endpoint
from sidecar.outbound.health import Observation, after_attempt
from tests.outbound.support import requests_to, seconds_between, verify

NEW = Endpoint("ep", "", None, None, "", (), 1)
OFTEN = ["30ms"] * 500


def attempt(endpoint, seconds, status=500, blame="endpoint", retry_after=0, limit=5 * DAY, state="retrying"):
    now = round(seconds * 1000)
    result = Result("delivered" if status == 200 else "retry", status=status, retry_after=retry_after)
    delivery = Delivery("id", "ep", "delivered" if status == 200 else state, 0)
    return after_attempt(endpoint, delivery, Observation(result, blame, now, now), limit)


@pytest.mark.parametrize(
    ("days", "state"),
    [
        ("0 2 5", "disabled"),
        ("0 1 2 3 4 4.9", "active"),
        ("0 0.1 0.2 9", "active"),
        ("0 9 9.5", "active"),
        ("0 9 10", "disabled"),
        ("0 1 2 3:ok 4 5 6", "active"),
        ("0 1 2 3:gateway 4 5 6", "active"),
        ("0:gateway 2:gateway 5:gateway", "active"),
        ("0:unknown 2:unknown 5:unknown", "active"),
        ("0 2:unknown 5", "active"),
        ("0 1 2:unknown 5", "disabled"),
    ],
)
def test_five_days_of_its_own_failures_on_three_days_disable_an_endpoint(days, state):
    endpoint = NEW
    for day, _, what in (each.partition(":") for each in days.split()):
        endpoint = attempt(endpoint, float(day) * DAY, 200 if what == "ok" else 500, what or "endpoint")
    assert endpoint.state == state


def test_disabling_can_be_off_and_our_own_fault_degrades_nobody():
    endpoint = NEW
    for day in range(30):
        endpoint = attempt(endpoint, day * DAY, limit=None)
    for each in (endpoint, attempt(NEW, 0, blame="gateway", state="dead")):
        assert (each.state, each.failing, each.outage.since) == ("active", None, 0)


def test_a_bare_429_doubles_the_wait_until_a_message_is_taken():
    endpoint, waits = NEW, []
    for _ in range(8):
        now = endpoint.slowed.until / 1000 if endpoint.slowed else 0
        endpoint = attempt(endpoint, now, 429)
        # Those that were under way at the same time change nothing.
        assert attempt(endpoint, now, 429).slowed == attempt(endpoint, now, 200).slowed == endpoint.slowed
        waits.append(endpoint.slowed.seconds)
    assert waits == [5, 10, 20, 40, 80, 160, 300, 300]
    assert attempt(endpoint, now, 503, retry_after=900).slowed.seconds == 900
    assert attempt(endpoint, now + 301, 200).slowed is attempt(NEW, 0, 503).slowed is None


async def test_uptime_counts_once_while_any_replica_runs_and_not_at_all_otherwise(monkeypatch):
    class Records(dict):
        async def get(self, keys):
            return [dict.get(self, key) for key in keys]

        async def swap(self, expected, new):
            self.update(new)
            return True

    now, records = 1000, Records()
    monkeypatch.setattr(uptime, "time", type("Clock", (), {"time": staticmethod(lambda: now)}))
    replicas = [uptime.Uptime(records) for _ in range(2)]
    assert replicas[0].read() is None
    for now in range(1000, 1601, 5):  # noqa: B007
        for each in replicas:
            await each.tick(60)
    assert [each.read() for each in replicas] == [600_000] * 2
    now += 9 * DAY
    assert replicas[0].read() is None
    for each in (replicas[0], uptime.Uptime(records)):
        await each.tick(60)
        assert each.read() == 600_000


@pytest.mark.parametrize("status", [429, 503])
async def test_retry_after_holds_all_of_an_endpoints_messages_on_every_replica(
    start_api, on_redis, app, status
):
    first, second = await start_api(on_redis), await start_api(on_redis)
    await first.register()
    await first.register("other")
    app.reply = lambda received: web.Response(status=status, headers={"Retry-After": "600"})
    await first.reaches(await first.send(), "retrying")
    assert (await second.endpoint())["slowed_until"]  # Otherwise it would know within a second.
    app.reply = lambda received: 200
    for api in (first, second) * 3:
        await api.send()
        await api.reaches(await api.send(endpoint="other"), "delivered")
    assert (len(requests_to(app, "ep")), await first.gateway.count("pending")) == (1, 6)

    await first.patch(url=f"{app.url}/elsewhere")
    await first.gateway.wait_state("delivered", 12)


@pytest.mark.slow
async def test_messages_go_on_when_the_wait_is_over(start_api, app):
    api = await start_api({"timers": {"outbound.health.FIRST_WAIT": 0.5}})
    await api.register()
    app.reply = lambda received: 429 if len(app.received) == 1 else 200
    [refused] = (await api.reaches(await api.send(), "retrying"))["attempts"]
    [taken] = (await api.reaches(await api.send(), "delivered"))["attempts"]
    assert seconds_between(refused["started_at"], taken["started_at"]) > 0.49


async def test_the_application_is_told_of_what_ends_and_of_endpoints_that_fail(start_api, on_either, app):
    api = await start_api(on_either, retry=["10ms"], report_to="ops")
    secret = await api.register("ops")
    await api.register(tenant="acme")
    app.reply = lambda received: (
        200 if received.target == "/ops" else web.Response(status=500, text="private")
    )
    ids = await asyncio.gather(api.send(), api.send())
    await api.gateway.wait_state("dead", 2)
    app.reply = lambda received: 200 if received.target == "/ops" else 410
    await api.reaches(await api.send(), "dead")
    await api.gateway.settled()

    reports = sorted(
        (verify(each, secret) for each in requests_to(app, "ops")), key=lambda each: each["type"]
    )
    assert [(each["type"], each["data"].get("reason")) for each in reports] == [
        ("endpoint.degraded", "retries_exhausted"),
        ("endpoint.disabled", "gone"),
        *[("message.exhausted", None)] * 2,
    ]
    assert {(each["data"]["tenant"], each["data"]["endpoint"]) for each in reports} == {("acme", "ep")}
    exhausted = {each["data"]["message"]: each["data"]["last_attempt"]["status"] for each in reports[2:]}
    assert (exhausted, "private" in str(reports)) == (dict.fromkeys(ids, 500), False)


async def test_a_recipient_that_is_missing_is_named_and_one_that_fails_causes_no_loop(start_api, app):
    api = await start_api(retry=[], report_to="ops")
    app.reply = lambda received: 500
    await api.register()
    await api.send()
    await api.gateway.wait_logged("report_dropped", 2, report_to="ops")
    await api.register("ops")
    await api.send()
    await api.gateway.wait_state("dead", 3)
    await api.gateway.settled()
    assert len(requests_to(app, "ops")) == 1


@pytest.mark.slow
async def test_a_report_outlasts_an_outage_of_the_store(start_api, start_redis, app):
    server = start_redis(appendfsync="always")
    api = await start_api({"store": server.url, "name": "test"}, retry=[], report_to="ops")
    await api.register("ops")
    await api.register()
    answer = asyncio.get_running_loop().create_future()
    app.reply = lambda received: answer if received.target == "/ep" else 200
    await api.send()
    await app.wait_for(1)
    server.kill()
    answer.set_result(500)
    await api.gateway.wait_logged("delivery", outcome="dead")
    server.start()
    assert (await app.wait_for(2))[1].json["type"] == "message.exhausted"


@pytest.mark.slow
async def test_only_an_endpoint_that_fails_by_its_own_fault_is_disabled(
    stubbed_with, resolver, app, forbidden
):
    api = await stubbed_with(disable_after="600ms", retry=OFTEN, report_to="ops")
    app.reply = lambda received: 500 if received.target == "/erring" else 200
    resolver.names["moved.test"] = ["127.0.0.1"]
    urls = {
        "refusing": f"http://127.0.0.1:{free_port()}",
        "no-dns": "http://a.test",
        "guarded": f"http://moved.test:{app.port}",
    }
    for id in ("ops", "erring", *urls):
        await api.register(id, tenant=None if id == "ops" else "acme", url=urls.get(id, f"{app.url}/{id}"))
    resolver.names.clear()
    await api.send(endpoint="no-dns")
    for id in ("erring", "refusing"):
        await api.send(endpoint=id)
        await api.wait_for_endpoint(id, state="disabled", reason="failing")
    await until(lambda: len(requests_to(app, "ops")) == 2)
    assert {each.json["type"] for each in requests_to(app, "ops")} == {"endpoint.disabled"}
    assert (await api.endpoint("no-dns"))["state"] == "active"
    assert (await api.act("enable", "erring")).json["failing_since"] is None

    # Now that DNS finds another name, the one that it does not find is the customer's fault.
    resolver.names["moved.test"] = ["127.0.0.2"]
    await api.send(endpoint="guarded")
    await api.wait_for_endpoint("no-dns", state="disabled")
    assert (await api.endpoint("guarded")).items() >= {"state": "active", "failing_since": None}.items()
    assert forbidden == []


@pytest.mark.slow
async def test_the_gateways_own_outage_does_not_count(start_api, app):
    api = await start_api(disable_after="3s", retry=OFTEN)
    app.reply = lambda received: 500
    await api.register()
    await api.send()
    await until(lambda: app.received and app.received[-1].at - app.received[0].at > 2.1)
    await api.gateway.stop()
    await asyncio.sleep(3)
    before = len(app.received)
    await api.gateway.start()
    await api.wait_for_endpoint(state="disabled")
    assert len(app.received) - before > 3
