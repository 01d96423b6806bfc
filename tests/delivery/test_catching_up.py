"""Outages through real sockets and stores. The simulations have the bounds."""

import asyncio
import time

import pytest
from msgspec.structs import replace

from harness.waiting import until
from sidecar.delivery import policy
from sidecar.delivery.outages import read_outages
from sidecar.delivery.planning import requeued
from sidecar.delivery.results import Result
from sidecar.domain.events import Attempt, Delivery
from sidecar.store.contract import Leased
from tests.support.stripe_events import check, route

NOW = 1_800_000_000
SCHEDULE = policy.Policy((3600.0,) * 2, 1, "rejected")
RECORD_AT_ONCE = {"delivery.outage_keeper.RECORD_AFTER_SECONDS": 0.0}


def retrying(status=500, retry_after=0):
    """It failed just now, and its next attempt is in an hour."""
    history = (Attempt(1, NOW * 1000, 0, status, retry_after=retry_after),)
    return Delivery("0" * 24, "app", "retrying", 1, attempts=1, due=(NOW + 3600) * 1000, history=history)


def leased_early(leases=1, after=0):
    early = policy.bring_forward(retrying(), NOW, NOW).delivery
    due = round((NOW + after + policy.LEASE_SECONDS) * 1000)
    return Leased(replace(early, state="delivering", attempts=1 + leases, due=due), None, "")


def test_an_early_attempt_that_fails_keeps_the_schedule_whatever_its_status():
    change = policy.conclude(leased_early(), Result("rejected", status=410), NOW, NOW + 2, SCHEDULE)

    assert (change.delivery.state, change.wait) == ("retrying", 3598)
    assert policy.early_attempts_left(change.delivery) == 0
    assert requeued(change.delivery, "replay", "test").early_attempts == 0


def test_an_early_attempt_whose_lease_was_lost_is_not_made_again():
    change = policy.screen(leased_early(leases=2, after=15), SCHEDULE)

    assert (change.wait, change.delivery.early_attempts, change.delivery.scheduled_at) == (3585, 1, 0)


def test_an_attempt_is_not_early_once_its_time_has_come():
    change = policy.conclude(leased_early(after=3601), Result("retry"), NOW, NOW, SCHEDULE)

    assert (change.delivery.early_attempts, change.delivery.scheduled_at) == (0, 0)
    assert change.wait > 2800


@pytest.mark.parametrize(("status", "asked", "wait"), [(429, 600, 600), (503, 5, 5), (503, 3000, 40)])
def test_an_early_attempt_waits_for_retry_after(status, asked, wait):
    assert policy.bring_forward(retrying(status, asked), NOW, NOW).wait == wait


@pytest.mark.slow
async def test_a_backlog_behind_a_proxy_drains_after_a_restart_with_no_new_event(
    start_gateway, app, on_either
):
    app.reply, app.probe_status = lambda received: 502, 502
    hook = route(retry=["1h"], headers={"X-Api-Key": "ours"})
    gateway = await start_gateway(routes={"stripe": hook}, **on_either)
    for n in range(10):
        await gateway.stripe(id=f"evt_{n}", headers={"Host": "hooks.example"})
    await gateway.wait_state("retrying", 10)
    await until(lambda: app.probes)
    await gateway.stop()

    app.reply, app.probe_status = lambda received: check(received) and 200, 405
    await gateway.start()

    await gateway.wait_state("delivered", 10)
    assert [each.headers["Sidecar-Attempt"] for each in app.received] == ["1"] * 10 + ["2"] * 10
    probes = {
        (each.target, each.headers["Host"], each.headers["X-Api-Key"], each.body) for each in app.probes
    }
    assert probes == {("/webhooks/stripe", "hooks.example", "ours", b"")}


@pytest.mark.slow
async def test_a_backlog_behind_a_tcp_proxy_drains_with_no_new_event(start_gateway, app):
    await app.stop()
    requests = []

    async def hang_up(reader, writer):
        requests.append(await reader.read(7))
        writer.close()

    async with await asyncio.start_server(hang_up, "127.0.0.1", app.port):
        gateway = await start_gateway(routes={"stripe": route(retry=["1h"])})
        for n in range(3):
            await gateway.stripe(id=f"evt_{n}")
        await gateway.wait_state("retrying", 3)
        await until(lambda: requests.count(b"OPTIONS") > 1)
    await app.start()

    await gateway.wait_state("delivered", 3)


@pytest.mark.slow
async def test_the_first_success_after_a_bad_deploy_brings_the_rest(start_gateway, app, on_either):
    app.reply = lambda received: 400
    gateway = await start_gateway(routes={"stripe": route(retry=["1h"], order=True)}, **on_either)
    for created in (1, 2, 3):
        await gateway.stripe(id=f"evt_{created}", created=created)
    await gateway.wait_state("retrying", 1)

    app.reply = lambda received: 200
    await gateway.stripe(b'{"id": "evt_unordered"}')

    await gateway.wait_state("delivered", 4)
    assert (app.event_ids, app.probes) == (["evt_1", "evt_unordered", "evt_1", "evt_2", "evt_3"], [])


async def test_an_outage_of_a_proxied_route_is_on_record_until_it_ends(start_gateway, app, on_redis):
    app.reply, began = lambda received: 500, time.time()
    hook = route(mode="proxy", accept=[404])
    gateway = await start_gateway(routes={"stripe": hook}, timers=RECORD_AT_ONCE, **on_redis)
    gauge = "sidecar_failing_since_timestamp_seconds"

    await gateway.stripe()
    await gateway.wait_logged("target_failing", route="stripe", target="app", problem="answered 500")
    async with gateway.store() as store:
        [outage] = await read_outages(store.records)
        assert (outage.kind, outage.failures) == ("failing", 1)
        assert began - 0.001 <= outage.since / 1000 == await gateway.metric(gauge)

        app.reply = lambda received: 404
        assert [(await gateway.stripe()).result for _ in range(2)] == [(404, "forwarded"), (200, "duplicate")]
        await gateway.wait_metric(gauge, None)
        assert await read_outages(store.records) == []


async def test_an_idle_route_has_no_series_for_its_target(start_gateway, app):
    gateway = await start_gateway(routes={"stripe": route(), "idle": route(path="/idle")})

    await gateway.stripe()
    await app.wait_for(1)

    assert await gateway.metric("sidecar_circuit_open", route="stripe") == 0
    assert await gateway.metric("sidecar_circuit_open", route="idle") is None
