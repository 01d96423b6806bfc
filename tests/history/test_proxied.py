import asyncio

import pytest
from aiohttp import web

from tests.history.support import found
from tests.operations.scenes import printed
from tests.support import stripe_events


async def test_a_proxied_request_is_kept_with_how_it_was_answered(start_admin, app, on_either):
    gateway = await start_admin({"mode": "proxy"}, **on_either)
    await app.stop()
    assert (await gateway.stripe(customer="cus_1")).outcome == "upstream_unavailable"
    await app.start()
    for status, text in ((402, "no funds"), (200, '{"approved": true}')):
        app.reply = lambda received, status=status, text=text: web.Response(status=status, text=text)
        await gateway.stripe(customer="cus_1")
    await gateway.wait_state("delivered", 1)

    down, refused, taken = await printed(gateway, "events", "show", "cus_1")
    attempts = [each["deliveries"][0]["timeline"][0] for each in (down, refused, taken)]
    assert [(each["status"], each["answer"]) for each in attempts] == [
        (0, ""),
        (402, "no funds"),
        (200, '{"approved": true}'),
    ]
    assert attempts[0]["error"] and (refused["reason"], taken["reason"]) == ("proxy_failed", "proxied")
    assert (taken["id"], taken["body"].encode()) == (
        app.received[1].headers["Sidecar-Id"],
        app.received[1].body,
    )

    assert (await gateway.command("events", "replay", "evt_1")).returncode == 0
    replayed = (await app.wait_for(3))[2]
    assert (stripe_events.check(replayed).id, replayed.headers["Sidecar-Id"]) == ("evt_1", taken["id"])


async def test_the_answer_does_not_wait_for_the_history(start_admin, app):
    gateway = await start_admin({"mode": "proxy"}, timers={"ingress.proxy_history.GATHER_SECONDS": 3600.0})
    assert (await gateway.stripe()).result == (200, "forwarded")
    assert await gateway.count() == 0


async def test_a_store_that_is_away_costs_only_the_history(start_admin, app, start_redis):
    redis = start_redis()
    gateway = await start_admin({"mode": "proxy"}, store=redis.url, name="shop")
    redis.kill()
    assert (await gateway.stripe(id="evt_lost")).result == (200, "forwarded")
    await gateway.wait_logged("proxied_not_kept")
    await gateway.wait_logged("store_unavailable")
    redis.start()
    await gateway.wait_logged("store_recovered")
    await gateway.stripe(id="evt_kept")
    await gateway.wait_state("delivered", 1)
    assert await found(gateway) == ["evt_kept"]


@pytest.mark.slow
async def test_a_stop_writes_what_is_waiting(start_admin):
    gateway = await start_admin({"mode": "proxy"}, timers={"ingress.proxy_history.GATHER_SECONDS": 0.5})
    await asyncio.gather(*(gateway.stripe(id=f"evt_{number}") for number in range(5)))
    await gateway.stop()
    assert await gateway.count("delivered") == 5
