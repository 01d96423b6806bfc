"""Events that a change of configuration leaves without a route or target."""

import asyncio
import signal
import time

import pytest

from harness.waiting import until
from sidecar.domain.storage import SqliteSettings
from sidecar.store import open_store
from tests.support.queues import put
from tests.support.stripe_events import route
from tests.support.timers import SHORT_LEASES

TIMERS = {"gateway.stranded_watch.RECHECK_SECONDS": 0.1}


@pytest.fixture
def with_backlog(start_gateway, new_app, on_either):
    async def start(**keys):
        routes = {"stripe": route(**keys)}
        gateway = await start_gateway(routes=routes, upstream=new_app().url, timers=TIMERS, **on_either)
        for number in range(10):
            await gateway.stripe(id=f"evt_{number}", created=1000 + number)
        await gateway.wait_logged("circuit_open")
        await gateway.wait_state("delivering", 0)
        return gateway

    return start


async def run_fix(gateway):
    [warning] = await gateway.wait_logged("events_stranded")
    assert warning["events"] == await gateway.metric("sidecar_stranded_events") == 10
    result = await gateway.command(*warning["fix"].split()[1:])
    assert result.returncode == 0, result.stderr
    await gateway.wait_metric("sidecar_stranded_events", None)


@pytest.mark.parametrize("order", [False, True])
async def test_a_target_becomes_two(with_backlog, app, order):
    gateway = await with_backlog(order=order)
    to = {"shop": f"{app.url}/shop", "ledger": f"{app.url}/ledger"}

    gateway.write_config(gateway.config | {"routes": {"stripe": route(to=to, order=order)}})
    await run_fix(gateway)

    await app.wait_for(20)
    assert len({(each.target, each.event_id) for each in app.received}) == 20


@pytest.mark.slow
async def test_a_route_is_renamed_while_the_gateway_is_stopped(with_backlog, app):
    gateway = await with_backlog()
    await gateway.stop()

    routes = {"other": route(path="/other"), "payments": route()}
    gateway.write_config(gateway.config | {"routes": routes, "upstream": app.url})
    await gateway.start()
    await run_fix(gateway)

    assert {each.headers["Sidecar-Route"] for each in await app.wait_for(10)} == {"payments"}


@pytest.mark.slow
async def test_a_target_leaves_a_paused_fan_out(with_backlog, app, new_app):
    gateway = await with_backlog(to={"shop": app.url, "ledger": new_app().url})
    await gateway.wait_state("delivered", 10)
    await gateway.command("pause", "stripe")

    gateway.write_config(gateway.config | {"routes": {"stripe": route(to={"shop": app.url})}})
    await run_fix(gateway)

    assert (await gateway.count("discarded"), len(app.received)) == (10, 10)


async def test_a_route_that_only_observes_is_named_and_one_that_merely_waits_is_not(with_backlog):
    gateway = await with_backlog()
    gateway.process.send_signal(signal.SIGHUP)
    await gateway.wait_logged("reloaded")

    gateway.write_config(gateway.config | {"routes": {"stripe": route(mode="observe")}})

    [warning] = await gateway.wait_logged("events_stranded")
    assert "observe" in warning["fix"]


@pytest.mark.slow
async def test_an_attempt_that_a_kill_cut_off_is_moved_too(start_gateway, app, on_either):
    app.reply = lambda received: asyncio.Future()
    gateway = await start_gateway(routes={"stripe": route()}, timers=SHORT_LEASES, **on_either)
    await gateway.stripe()
    await app.wait_for(1)
    await gateway.kill()
    app.reply = lambda received: 200

    gateway.write_config(gateway.config | {"routes": {"payments": route()}})
    await gateway.start()
    [warning] = await gateway.wait_logged("events_stranded")
    [cut_off] = await gateway.deliveries("delivering")
    await until(lambda: time.time() * 1000 > cut_off.due)
    await gateway.command(*warning["fix"].split()[1:])

    await gateway.wait_state("delivered", 1, route="payments")
    assert await gateway.count("discarded", route="stripe") == 1


async def test_events_left_in_the_default_store_are_named(start_gateway, on_redis):
    gateway = await start_gateway(
        started=False,
        routes={"stripe": {"path": "/a", "provider": "stripe", "secret": "whsec_a"}},
        **on_redis,
    )
    old = open_store(SqliteSettings(gateway.directory / "sidecar-data"))
    await put(old.queue("stripe"))
    await old.close()

    await gateway.start()

    [warning] = await gateway.wait_logged("events_stranded", events=1)
    assert "sidecar store copy --from sqlite:" in warning["fix"]
