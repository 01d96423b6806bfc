import asyncio
import contextlib
import signal
import socket
from collections import Counter

import aiohttp
import pytest

from harness.waiting import until
from tests.support import raw, stripe_events
from tests.support.stripe_events import route
from tests.support.timers import SHORT_LEASES


async def slowly(received):
    await asyncio.sleep(0.02)
    return 200


async def load_until_stopped(gateway, how):
    """Stops the gateway amid a stream of events, and returns those that it acknowledged."""
    acknowledged = set()

    async def send(sender):
        with contextlib.suppress(aiohttp.ClientError):
            for n in range(1000):
                if (await gateway.stripe(id=f"evt_{sender}_{n}")).status == 200:
                    acknowledged.add(f"evt_{sender}_{n}")

    senders = asyncio.gather(*(send(sender) for sender in range(8)))
    await until(lambda: len(acknowledged) >= 100)
    status = await gateway.stop(how)
    await senders
    return acknowledged, status


@pytest.mark.slow
async def test_kill_loses_no_acknowledged_event(start_gateway, app, on_either):
    app.reply = slowly
    gateway = await start_gateway(routes={"stripe": route(concurrency=4)}, timers=SHORT_LEASES, **on_either)

    acknowledged, _ = await load_until_stopped(gateway, signal.SIGKILL)
    app.reply = lambda received: 200
    await gateway.start()

    await gateway.settled()
    assert acknowledged <= set(app.event_ids)
    assert len(app.received) - len(set(app.event_ids)) <= 4
    assert len({(each.event_id, each.headers["Sidecar-Id"]) for each in app.received}) == len(
        set(app.event_ids)
    )


@pytest.mark.slow
async def test_term_loses_and_repeats_nothing(start_gateway, app, on_either):
    app.reply = slowly
    gateway = await start_gateway(routes={"stripe": route(concurrency=4)}, **on_either)

    acknowledged, status = await load_until_stopped(gateway, signal.SIGTERM)
    app.reply = lambda received: 200
    await gateway.start()

    await gateway.settled()
    assert status == 0
    assert Counter(app.event_ids) == Counter(acknowledged)


async def test_term_fails_readiness_and_finishes_an_upload(start_gateway):
    gateway = await start_gateway(routes={"stripe": route()})
    assert [(await gateway.admin("GET", path)).status for path in ("/healthz", "/readyz")] == [200, 200]
    body = stripe_events.event()
    connection = await raw.RawConnection.to(gateway)
    headers = stripe_events.headers(body) | {"Expect": "100-continue"}
    await connection.send(raw.head(stripe_events.PATH, headers, len(body)))
    await connection.answer()

    gateway.process.terminate()
    await gateway.wait_logged("stopping")

    assert [(await gateway.admin("GET", path)).status for path in ("/healthz", "/readyz")] == [200, 503]
    await connection.send(body)
    assert await connection.answer() == (200, "accepted")
    await until(lambda: gateway.process.poll() is not None)
    assert gateway.process.returncode == 0


@pytest.mark.slow
async def test_an_attempt_slower_than_its_lease_is_sent_once(start_gateway, app, on_redis):
    release = asyncio.Event()

    async def when_released(received):
        await release.wait()
        return 200

    app.reply = when_released
    lease = {"LEASE_SECONDS": 4.0, "RENEW_AFTER": 0.5, "ABANDON_AFTER": 3.5}
    timers = {f"delivery.worker.{name}": seconds for name, seconds in lease.items()}
    routes = {"stripe": route(timeout="2m", order=True)}
    gateways = [await start_gateway(routes=routes, timers=timers, **on_redis) for _ in range(2)]
    await gateways[0].stripe()
    await app.wait_for(1)
    [first] = await gateways[0].deliveries("delivering")

    async def outlived_its_first_lease():
        [now] = await gateways[0].deliveries("delivering")
        return now.due > first.due + 4500

    await until(outlived_its_first_lease, 60)
    release.set()

    await gateways[0].wait_state("delivered", 1)
    assert len(app.received) == 1


async def test_drain_finishes_attempts_and_keeps_accepting(start_gateway, app):
    statuses = asyncio.Queue()
    app.reply = lambda received: statuses.get()
    gateway = await start_gateway(routes={"stripe": route()})
    await gateway.stripe(id="evt_before")
    await app.wait_for(1)

    draining = asyncio.ensure_future(gateway.command("drain"))
    await gateway.wait_logged("draining")
    assert (await gateway.stripe(id="evt_during")).outcome == "accepted"
    assert not draining.done()
    statuses.put_nowait(200)

    assert (await draining).returncode == 0
    assert [each.event_id for each in await gateway.deliveries("delivered")] == ["evt_before"]
    assert [each.event_id for each in await gateway.deliveries("pending")] == ["evt_during"]
    await gateway.command("drain", "--cancel")
    await app.wait_for(2)


async def test_a_browser_or_a_proxy_cannot_drain(start_gateway):
    gateway = await start_gateway(routes={"stripe": route()})

    for header in ("Origin", "X-Forwarded-For"):
        assert (await gateway.admin("POST", "/drain", headers={header: "x"})).status == 403
    assert (await gateway.post("/drain")).status == 404


@pytest.mark.parametrize(("port", "setting"), [("port", "`listen`"), ("admin_port", "`admin.listen`")])
async def test_a_port_in_use_names_the_fix(start_gateway, port, setting):
    gateway = await start_gateway(routes={"stripe": route()}, started=False)

    with socket.create_server(("127.0.0.1", getattr(gateway, port))):
        result = await gateway.command("serve")

    assert result.returncode == 1
    assert "already in use" in result.stderr and setting in result.stderr and "Traceback" not in result.stderr


async def test_a_store_that_cannot_be_made_names_the_fix(start_gateway):
    gateway = await start_gateway(routes={"stripe": route()}, store="sqlite:sidecar.yaml/data", started=False)

    result = await gateway.command("serve")

    assert result.returncode == 1
    assert "`store`" in result.stderr and "Traceback" not in result.stderr
