"""`sidecar listen` on a laptop, beside a gateway that goes on as before."""

import signal

import pytest
from aiohttp import ClientSession, web

from harness.waiting import until
from tests.support import github_events, stripe_events

TOKEN = "a-token-that-only-reads"
LOCAL_SECRET = "whsec_only_on_the_laptop"
TIMERS = {"cli.remote.POLL_SECONDS": 0.02, "cli.listen.RETRY_SECONDS": 0.02}


@pytest.fixture
async def remote(start_gateway):
    routes = {"stripe": stripe_events.route(), "github": github_events.route()}
    return await start_gateway(routes=routes, admin={"tokens": {"laptop": {"token": TOKEN, "role": "read"}}})


@pytest.fixture
async def local(new_app):
    return await new_app().start()


@pytest.fixture
async def listen(start_gateway, remote, local):
    """Starts the command, and waits until it listens or has ended."""
    routes = {
        "stripe": stripe_events.route(secret=LOCAL_SECRET),
        "github": github_events.route(secret="${NOT_SET}"),
    }

    async def start(*options, gateway=remote.admin_url, token=TOKEN):
        laptop = await start_gateway(
            routes=routes, started=False, env={"SIDECAR_TOKEN": token}, timers=TIMERS
        )
        with laptop.log_path.open("ab") as log:
            arguments = ("listen", "stripe", "--gateway", gateway, "--forward-to", local.url, *options)
            laptop.process = laptop.spawn(*arguments, stdout=log, stderr=log)
        await until(lambda: "Waiting for events" in laptop.log_text or laptop.process.poll() is not None)
        return laptop

    return start


@pytest.mark.slow
async def test_each_new_event_that_the_filters_select_comes_once_by_get_requests_alone(
    listen, remote, local, app, new_app
):
    async def relay(got):
        async with (
            ClientSession() as http,
            http.get(remote.admin_url + got.target, headers=got.headers) as answer,
        ):
            return web.Response(status=answer.status, body=await answer.read())

    between = await new_app().start()
    between.reply = relay
    local.reply = lambda got: 500
    await remote.stripe(id="evt_old")
    laptop = await listen("--type", "invoice.*", gateway=between.url)

    await github_events.post(remote)
    for id, type in (("evt_1", "invoice.paid"), ("evt_2", "charge.failed"), ("evt_3", "invoice.voided")):
        await remote.stripe(id=id, type=type, path=f"{stripe_events.PATH}?v=2")
    await until(lambda: "500  evt_3  invoice.voided" in laptop.log_text)
    polls = len(between.received)
    await between.wait_for(polls + 25)
    await remote.settled()

    assert [(stripe_events.check(got, LOCAL_SECRET).id, got.target) for got in local.received] == [
        (id, f"{stripe_events.PATH}?v=2") for id in ("evt_1", "evt_3")
    ]
    assert {got.body for got in local.received} < {got.body for got in app.received}
    assert {got.method for got in between.received} == {"GET"}
    assert len(app.received) == await remote.count("delivered") == 5


@pytest.mark.slow
async def test_it_goes_on_after_a_break_on_either_side_or_of_its_own(listen, remote, local):
    laptop = await listen()
    await local.stop()
    await remote.stripe(id="evt_1")
    await until(lambda: "Events wait for it" in laptop.log_text)
    await local.start()
    await local.wait_for(1)

    await remote.stop()
    await until(lambda: "Trying again" in laptop.log_text)
    await remote.start()
    await remote.stripe(id="evt_2")
    await until(lambda: "200  evt_2" in laptop.log_text)
    await remote.stripe(id="evt_3")
    await until(lambda: "200  evt_3" in laptop.log_text)

    assert await laptop.stop(signal.SIGINT) == 0
    await remote.stripe(id="evt_4")
    again = await listen(*laptop.log_text.split()[-2:])
    await until(lambda: "200  evt_4" in again.log_text)

    assert local.event_ids == ["evt_1", "evt_2", "evt_3", "evt_4"]


@pytest.mark.slow
async def test_an_event_comes_when_it_gets_the_selected_state(listen, remote, local, app):
    await listen("--state", "discarded")
    app.reply = lambda got: 500
    await remote.stripe()
    await remote.command("pause", "stripe")

    async def discard():
        return (await remote.command("events", "discard", "evt_1")).returncode == 0

    await until(discard)
    assert [got.event_id for got in await local.wait_for(1)] == ["evt_1"]


@pytest.mark.slow
async def test_a_mistake_is_named_at_once(listen, remote):
    for options, keys, words in (
        ((), {"token": "wrong"}, "refused SIDECAR_TOKEN"),
        ((), {"token": ""}, "SIDECAR_TOKEN"),
        ((), {"gateway": remote.url}, "admin listener"),
        (("--route", "nowhere"), {}, "no route nowhere"),
        (("--state", "odd"), {}, "there is no odd"),
    ):
        laptop = await listen(*options, **keys)
        assert laptop.process.poll() and words in laptop.log_text and TOKEN not in laptop.log_text
