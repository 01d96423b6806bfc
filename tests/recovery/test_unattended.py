"""Running gateways recover, and tell of trouble, with no command given."""

import asyncio
import re
import subprocess
import sys
from collections import Counter

import pytest

from harness.waiting import until
from tests.recovery.octokit import octokit_verifies
from tests.support import github_events, stripe_events

NO_WAIT_FOR_STRIPE = {"recovery.stripe.MIN_AGE": 0}


@pytest.mark.slow
async def test_after_an_outage_of_both_replicas_each_event_reaches_the_application_once(
    start_gateway, app, stripe_api, github_api, on_redis
):
    routes = {"stripe": stripe_api.route(), "github": github_api.route()}
    gateways = [await start_gateway(routes=routes, timers=NO_WAIT_FOR_STRIPE, **on_redis) for _ in range(2)]
    stripe_api.target = gateways[0].url + stripe_events.PATH
    github_api.target = gateways[1].url + github_events.PATH
    await until(
        lambda: {line["route"] for each in gateways for line in each.logged("recovery_round")} == set(routes)
    )
    await asyncio.gather(*(each.stop() for each in gateways))

    events = [stripe_api.add(f"evt_{number}", age=0) for number in range(500)]
    assert set(await asyncio.gather(*map(stripe_api.deliver, events))) == {0}
    deliveries = await asyncio.gather(*(github_api.send() for _ in range(500)))
    assert {each["status_code"] for each in deliveries} == {0}
    for gateway in reversed(gateways):
        await gateway.start()
    await app.wait_for(1000, timeout=120)
    assert set(await asyncio.gather(*map(stripe_api.deliver, events))) == {200}  # Its own retries.
    await gateways[0].settled()

    assert Counter(app.event_ids) == Counter(
        [*(each["id"] for each in events), *(each["guid"] for each in deliveries)]
    )
    assert len(github_api.asked) == 500
    for got in app.received:
        if got.headers["Sidecar-Route"] == "stripe":
            assert stripe_events.check(got).id == got.event_id
    assert await octokit_verifies([got for got in app.received if got.headers["Sidecar-Route"] == "github"])


async def test_nothing_from_before_the_first_start_is_recovered(start_gateway, stripe_api, github_api):
    stripe_api.add("evt_1", age=5)
    await github_api.send(age=5)
    routes = {"stripe": stripe_api.route(), "github": github_api.route()}
    gateway = await start_gateway(routes=routes, timers=NO_WAIT_FOR_STRIPE)

    await gateway.wait_logged("recovery_round", 2)

    assert (await gateway.count(), github_api.asked) == (0, [])


@pytest.mark.slow
async def test_one_replica_asks_at_a_time_and_another_goes_on_when_it_dies(
    start_gateway, github_api, on_redis
):
    release = asyncio.Event()

    async def hang(request, handler):
        await release.wait()

    github_api.meddle = hang
    timers = {"recovery.service.LOCK_SECONDS": 1.5}
    first = await start_gateway(routes={"github": github_api.route()}, timers=timers, **on_redis)
    await until(lambda: github_api.calls)
    second = await start_gateway(routes={"github": github_api.route()}, timers=timers, **on_redis)
    await second.wait_metric("sidecar_recovery_failing", 0)

    assert (await github_events.post(first)).outcome == "accepted"
    assert len(github_api.calls) == 1
    await first.kill()
    release.set()
    await second.wait_logged("recovery_round")


async def test_rounds_repeat(start_gateway, github_api, app):
    gateway = await start_gateway(
        routes={"github": github_api.route()}, timers={"recovery.rounds.ROUND_SECONDS": 0.2}
    )
    await gateway.wait_logged("recovery_round")
    missed = await github_api.send()
    github_api.target = gateway.url + github_events.PATH

    await app.wait_for(1)

    assert app.event_ids == [missed["guid"]]
    assert await gateway.metric("sidecar_missed_events_total", outcome="asked") >= 1


@pytest.mark.slow
async def test_a_wrong_token_is_told_and_a_mended_one_is_tried_at_once(start_gateway, stripe_api, new_app):
    chat, route = await new_app().start(), stripe_api.route()
    wrong = route | {"recover": route["recover"] | {"token": "rk_test_wrong"}}
    gateway = await start_gateway(routes={"stripe": wrong}, notify=chat.url)

    [told] = await chat.wait_for(1)
    assert "stripe: Missed events cannot be recovered: Stripe answered 401" in told.json["text"]
    assert await gateway.metric("sidecar_recovery_failing", route="stripe") == 1
    assert (await gateway.stripe()).outcome == "accepted"
    for command in (("recover", "stripe", "--since", "1h"), ("check", "--connect")):
        result = await gateway.command(*command)
        assert result.returncode == 1 and "check `recover.token`" in result.stderr
    assert "rk_test" not in gateway.log_text + told.json["text"] + result.stderr

    gateway.write_config(gateway.config | {"routes": {"stripe": route}})
    await gateway.wait_metric("sidecar_recovery_failing", 0)


async def test_an_observing_route_asks_for_nothing(start_gateway, github_api):
    gateway = await start_gateway(
        routes={"observing": github_api.route(mode="observe", path="/a"), "github": github_api.route()}
    )
    await gateway.wait_logged("recovery_round")

    assert "observe" in (await gateway.command("recover", "observing", "--since", "1h")).stderr
    assert len(github_api.calls) == 1


@pytest.mark.slow
def test_a_gateway_loads_none_of_this_until_a_route_asks_for_it():
    code = "import sys, sidecar.cli.main, sidecar.gateway.gateway; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)

    assert "sidecar.gateway.missed_events" in loaded
    assert not re.findall(r"sidecar\.recovery|alerts\.silence|sample_events|cli\.stand_in", loaded)
