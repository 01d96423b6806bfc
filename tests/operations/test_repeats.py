"""A form acts once, whichever replica gets its repeats, and says truly what it did."""

import asyncio

import pytest

from harness.relay import Relay
from harness.waiting import until
from tests.operations.scenes import BEARER, OUTBOUND, kill, outbound, trail
from tests.operations.visitor import Visitor, text_of

EVENT = "/events/stripe/evt_1"


@pytest.fixture
async def replicas(start_admin, on_redis):
    """One person's session, on each of two gateways."""
    first = await Visitor(await start_admin(outbound=OUTBOUND, **on_redis)).sign_in()
    second = Visitor(await start_admin(outbound=OUTBOUND, **on_redis))
    second.headers, second.csrf = first.headers, first.csrf
    return first, second


@pytest.mark.parametrize(
    ("page", "verb", "words", "sent"),
    [
        (EVENT, "replay", "Queued 1 delivery to be sent again", 1),
        (EVENT, "discard", "Discarded 1 delivery", 0),
        (f"{EVENT}/edit", "edit", "Queued your edited copy", 1),
        ("/bulk/replay", "replay", "Queued 1 delivery to be sent again", 1),
        ("/bulk/erase?state=dead", "erase", "Erased 1 event", 0),
        ("/", "stripe/pause", "Paused stripe", 0),
    ],
)
async def test_a_form_that_is_sent_many_times_acts_once_and_each_answer_says_so(
    replicas, app, page, verb, words, sent
):
    first, second = replicas
    await kill(first.gateway, app, "evt_1")
    address, fields = await first.form(page, verb)
    fields |= {"body": '{"mine": 1}'} if verb == "edit" else {}
    responses = await asyncio.gather(*(each.post(address, **fields) for each in replicas * 2))
    await first.gateway.settled()
    responses.append(await second.post(address, **fields))

    [acted] = [each for each in responses if each.status != 409]
    result = await second.get(acted.headers["Location"]) if acted.status == 303 else acted
    assert all(words in text_of(each) for each in [result, *responses] if each.status != 303)
    await first.gateway.settled()
    assert len(app.received) == sent
    assert [each["outcome"] for each in await trail(first.gateway) if each["action"] != "read"] == ["done"]
    assert ("mine" in text_of(responses[-1])) == (verb == "edit")


async def test_a_form_that_changed_nothing_can_be_sent_again(replicas, app):
    first, second = replicas
    await kill(first.gateway, app, "evt_1")
    address, fields = await first.form(f"{EVENT}/edit", "edit")
    assert (await first.post(address, **fields, body="{")).status == 400
    assert (await second.post(address, **fields, body="{}")).status == 303


async def test_a_second_tab_is_told_who_was_first(replicas, app):
    first, second = replicas
    await kill(first.gateway, app, "evt_1")
    (address, fields), (_, later) = await first.form(EVENT, "replay"), await second.form(EVENT, "replay")
    await first.post(address, **fields)
    await first.gateway.wait_state("delivered", 1)
    refused = await second.post(address, **later)
    assert refused.status == 409 and "was replayed by console at" in text_of(refused)


async def test_a_delivered_event_is_sent_again_only_after_a_question(replicas, app):
    first, second = replicas
    await first.gateway.stripe()
    await first.gateway.wait_state("delivered", 1)
    assert "Send this event again?" in text_of(await first.post(f"{EVENT}/replay"))
    assert "delivered already" in await first.text("/bulk/replay?state=delivered")
    question = await first.link(EVENT, "Send again")
    address, fields = await second.form(question, "replay")
    await second.post(address, **fields)
    await app.wait_for(2)
    await first.gateway.settled()
    assert "Not done again" in await first.text(question, 409) and len(app.received) == 2


@pytest.mark.slow
async def test_a_second_edit_names_the_first_and_goes_only_when_that_is_acknowledged(replicas, app):
    first, second = replicas
    await kill(first.gateway, app, "evt_1")
    [dead] = await first.gateway.deliveries("dead")
    editor = f"/events/stripe/{dead.id}/edit"

    async def submit(**more):
        address, fields = await second.form(editor, "edit")
        return await second.post(address, **fields, body='{"mine": 1}', **more)

    copy = (await submit()).headers["Location"].partition("?")[0].removeprefix("/console/events/")
    refused = await submit()
    assert refused.status == 409 and copy[7:] in text_of(refused) and "mine" in text_of(refused)
    assert [(await submit(besides=copy)).status for _ in range(2)] == [303, 409]
    await first.gateway.settled()
    assert len(app.received) == 2


@pytest.mark.slow
async def test_a_repeat_follows_the_progress_of_a_bulk_action_on_another_replica(start_admin, app, on_redis):
    timers = {"admin.console.submissions.WAIT_SECONDS": 0, "operations.bulk.BATCH_ROWS": 1}
    relay = Relay(int(on_redis["store"].rpartition(":")[2]))
    await relay.start()
    slow = await start_admin(timers=timers, **on_redis | {"store": f"redis://127.0.0.1:{relay.port}"})
    quick = await start_admin(timers=timers, **on_redis)
    await kill(quick, app, *(f"evt_{number}" for number in range(10)))
    first, second = await Visitor(slow).sign_in(), Visitor(quick)
    second.headers, second.csrf = first.headers, first.csrf
    address, fields = await first.form("/bulk/discard", "discard")
    relay.delay = 0.05
    running = asyncio.ensure_future(first.post(address, **fields))
    await until(lambda: quick.count("discarded"))

    repeat = await second.post(address, **fields)
    assert "Already under way" in text_of(repeat)
    relay.delay = 0
    await running
    followed = await second.get(repeat.headers["Refresh"].partition("url=")[2])
    assert "Discarded 10 deliveries" in text_of(followed) and "Refresh" not in followed.headers
    relay.stop()


@pytest.mark.slow
async def test_a_replay_says_what_will_not_be_sent(replicas, app):
    visitor, _ = replicas
    gateway = visitor.gateway

    async def replay(query):
        address, fields = await visitor.form(f"/bulk/replay?{query}", "replay")
        return text_of(await visitor.post(address, **fields))

    await outbound(gateway, "PUT", "endpoints/acme", url=app.url, tenant="t1")
    await visitor.post("/endpoints/acme/disable")
    await outbound(gateway, "POST", "messages", type="order.paid", data=1, tenant="t1")
    await gateway.wait_state("dead", 1)
    text = await replay("route=_outbound")
    assert "Nothing was replayed" in text and "Left 1 untouched: its endpoint is disabled" in text
    assert (await gateway.command("events", "replay", "--route", "_outbound", "--yes")).returncode == 1

    await kill(gateway, app, "evt_1", "evt_2", "evt_3")
    address, fields = await visitor.form("/bulk/discard?find=evt_3", "discard")
    await visitor.post("/routes/stripe/pause")
    assert "stripe is paused, so nothing is sent until it is resumed" in await replay("find=evt_1")
    assert (
        "paused"
        in (await gateway.admin("POST", "/api/events/evt_3/replay", None, BEARER)).json["warnings"][0]
    )
    text = text_of(await visitor.post(address, **fields))
    assert "Nothing was discarded" in text and "1 of the 1 that were counted had changed" in text

    await app.stop()
    await visitor.post("/routes/stripe/resume")
    await until(lambda: is_down(gateway))
    assert "app of stripe is down" in await replay("find=evt_2")


async def is_down(gateway):
    routes = (await gateway.admin("GET", "/api/routes", None, BEARER)).json["routes"]
    return any(each["down"] for each in routes[0]["failing"])
