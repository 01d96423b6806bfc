import asyncio
import re

import pytest
from aiohttp import web
from msgspec.structs import replace

from sidecar.domain.errors import ApiError
from sidecar.domain.events import Attempt
from sidecar.operations import bulk
from sidecar.operations.erasing import Erase
from sidecar.operations.selection import Selection, now_ms
from tests.history.support import OLD_KEY, files_with, found, listed
from tests.operations.scenes import BEARER, kill, printed, put, rows
from tests.operations.test_api import call
from tests.operations.visitor import Visitor
from tests.support import github_events, stripe_events
from tests.support.queues import lease, move
from tests.tenants import support as tenants

ROUTES = {"stripe": stripe_events.route(retry=["10ms"]), "other": stripe_events.route(path="/other")}


@pytest.mark.slow
async def test_nothing_of_an_erased_customer_is_left_in_the_files(start_admin, app, tmp_path):
    gateway = await start_admin(routes=ROUTES, store=f"sqlite:{tmp_path / 'data'}")
    app.reply = lambda received: web.Response(
        status=302 if b"evt_1" in received.body else 500,
        text=received.headers["X-Name"],
        headers={"Location": f"/login/{received.headers['X-Name']}"},
    )
    for number, name in enumerate(["Private", "Public"] * 20):
        path, note = f"{stripe_events.PATH}?name={name}", name * (number * 40)
        await gateway.stripe(
            id=f"evt_{number}", customer=f"cus_{name}", note=note, path=path, headers={"X-Name": name}
        )
    await gateway.wait_state("dead", 40)
    # Only its lineage ties the edited copy to the customer.
    await call(gateway, "POST", "/events/evt_0/edit", b'{"name": "Private"}')
    await call(gateway, "POST", "/events/evt_2/replay?to=other")
    assert files_with(tmp_path / "data", "Private")

    refused = await gateway.command("events", "erase", "--find", "cus_Private", input="n\n")
    assert "Erase 21 events, of which 19 will then never be delivered?" in refused.stderr
    result = await gateway.command("events", "erase", "--find", "cus_Private", "--yes")

    assert (result.returncode, result.stdout) == (0, "Erased 22 events.\n"), result.stderr
    assert files_with(tmp_path / "data", "Private") == []
    assert (await found(gateway, find="cus_Private"), len(await found(gateway, find="cus_Public"))) == (
        [],
        20,
    )
    [kept] = await printed(gateway, "events", "show", "evt_39")
    assert kept["body"].count("Public") == 39 * 40 + 1
    assert "Private" not in gateway.log_text


@pytest.mark.parametrize("keys", [{}, {"encryption_key": OLD_KEY}])
async def test_an_erased_event_stays_a_duplicate_until_it_is_forgotten(start_admin, app, on_either, keys):
    gateway = await start_admin(**on_either, **keys)
    app.reply = lambda received: web.Response(text="thanks")
    await gateway.stripe(path=f"{stripe_events.PATH}?a=1")
    await gateway.wait_state("delivered", 1)

    assert (await call(gateway, "POST", "/events/evt_1/erase"))["done"] == 1
    assert (await call(gateway, "POST", "/events/evt_1/erase"))["done"] == 0
    [event] = (await call(gateway, "GET", "/events/evt_1"))["events"]
    assert [event[part] for part in ("body", "path", "query", "headers")] == ["", "", "", []]
    attempt, action = event["deliveries"][0]["timeline"]
    assert (event["state"], attempt["status"], attempt["answer"], action["action"]) == (
        "delivered",
        200,
        "",
        "erase",
    )
    assert await found(gateway, find="in_1") == []
    assert "erased" in (await call(gateway, "POST", "/events/evt_1/replay", status=409))["error"]
    refusal = (await gateway.command("events", "show", "evt_1", "--body")).stderr
    assert refusal == f"Error: {event['id']} cannot be read: its content was erased\n"
    assert (await gateway.stripe()).outcome == "duplicate"

    assert await call(gateway, "POST", "/events/evt_1/forget") == {
        "forgotten": [{"route": "stripe", "id": event["id"]}]
    }
    assert [(await gateway.stripe()).outcome for _ in range(2)] == ["accepted", "duplicate"]
    await app.wait_for(2)


async def test_the_result_of_an_attempt_in_flight_brings_no_answer_back(operator):
    id = await put(operator, "pending", lane="one", rank="1", body=stripe_events.event())
    behind = await put(operator, "pending", lane="one", rank="2")
    queue = operator.store.queue("stripe")
    [leased] = await lease(queue)

    erase = Erase(operator)
    await erase.apply(await bulk.named(erase, id, {}))

    late = replace(leased.delivery, history=(Attempt(1, 0, 0, 500, answer="Private"),))
    assert not await move(queue, late, "retrying")
    event, [delivery] = await queue.find(id)
    assert (event.body, delivery.state, delivery.reason, delivery.history) == (b"", "discarded", "erased", ())
    assert [each.delivery.id for each in await lease(queue)] == [behind]


async def test_what_finishes_after_the_count_is_erased_and_what_arrives_is_not(operator):
    await put(operator, "pending", targets=("app", "audit"), account="acme")
    erase, selection, counted_at = Erase(operator), Selection(tenant="acme"), now_ms()
    assert await bulk.count(erase, selection) == (1, 1)
    queue = operator.store.queue("stripe")
    await move(queue, (await lease(queue))[0], "delivered", wait=5)
    later = await put(operator, account="acme", at=counted_at + 5)

    async for _ in bulk.run(erase, selection, counted_at, 1):
        pass

    assert (erase.tally.done, erase.tally.untouched) == (1, {})
    assert [row.delivery.id for row in await rows(operator) if row.delivery.reason != "erased"] == [later]


async def test_an_id_means_all_of_one_senders_copies_and_no_more(operator):
    copies = [
        await put(operator, event_id="evt_1", account="a", body=stripe_events.event()) for _ in range(2)
    ]
    await put(operator, event_id="evt_1", account="b", body=stripe_events.event())
    for text in ("evt_1", "in_1"):
        with pytest.raises(ApiError, match="several"):
            await bulk.named(Erase(operator), text, {})
    named = await bulk.named(Erase(operator), "evt_1", {"tenant": "a"})
    assert sorted(row.delivery.id for row in named) == copies


async def test_a_damaged_event_is_removed(new_operator):
    id = await put(new_operator(), body=b"Private")
    await (
        new_operator()
        .store.queue("stripe")
        .update_events([id], lambda event: replace(event, route="elsewhere"))
    )
    erase = Erase(new_operator(encryption_key=OLD_KEY))
    await erase.apply(await bulk.named(erase, id, {}))
    assert (erase.tally.done, await new_operator().store.queue("stripe").events([id])) == (1, [None])


@pytest.mark.slow
async def test_it_never_means_everything_and_says_what_it_may_have_missed(start_admin, app):
    gateway = await start_admin()
    await kill(gateway, app, "evt_1")
    visitor = await Visitor(gateway).sign_in()
    for target in ("/erase", "/erase?find=%09", "/erase?state=,", "/erase?dry_run=false"):
        await call(gateway, "POST", target, status=400)
    await visitor.text("/bulk/erase", 400)
    assert (await visitor.post("/bulk/erase", total=5, counted_at=now_ms())).status == 400
    assert (await gateway.command("events", "erase", "--yes")).returncode == 2
    assert await call(gateway, "POST", "/erase?route=stripe&dry_run=true") == {"matched": 1}
    assert await found(gateway, state="dead") == ["evt_1"]

    await gateway.stop()
    gateway.write_config(gateway.config | {"routes": {"stripe": stripe_events.route(search="body.email")}})
    result = await gateway.command("events", "erase", "--find", "ann@example.com", "--yes")
    assert result.returncode == 1 and "not all indexed" in result.stderr


async def test_the_console_erases_after_asking(start_admin, app):
    gateway = await start_admin()
    await kill(gateway, app, "evt_1", "evt_2")
    visitor, id = await Visitor(gateway).sign_in(), (await listed(gateway))["events"][0]["id"]
    page = (await visitor.get(f"/events/stripe/{id}")).body.decode()
    question = (
        await visitor.get(re.search(r'/bulk/erase[^"]+', page)[0].replace("&amp;", "&"))
    ).body.decode()
    assert "Erase 1 event?" in question and "1 of them will never be delivered" in question

    form = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]+)"', question))
    assert b"Erased 1 event for good." in (await visitor.post("/bulk/erase", **form)).body

    assert await found(gateway, reason="erased") == ["evt_2"]
    assert "its content was erased" in await visitor.text(f"/events/stripe/{id}")


async def test_forgetting_frees_a_fingerprint_and_reaches_the_original_through_a_copy(start_admin, app):
    gateway = await start_admin(routes={"github": github_events.route()})
    body = github_events.PUSH

    async def push(id):
        return (await gateway.post(github_events.PATH, body, github_events.headers(body, id))).outcome

    assert [await push("one"), await push("one"), await push("two")] == ["accepted", "duplicate", "held"]
    await gateway.settled()
    [copy] = (await call(gateway, "POST", "/events/one/edit", b"{}"))["copies"]
    assert "Forgot" in (await gateway.command("events", "forget", copy["id"])).stdout
    assert "not remembered" in (await gateway.command("events", "forget", "one")).stdout
    assert await push("one") == "accepted"
    assert (await gateway.command("events", "forget", "three")).returncode == 1


async def test_an_id_is_forgotten_after_its_event_has_expired_and_only_for_its_tenant(start_gateway):
    short = {"retention": "1ms"}
    gateway = await start_gateway(**tenants.config(short, {"stripe": stripe_events.route(**short)}))
    await tenants.add(gateway, "a", "b")

    async def outcomes():
        sent = await asyncio.gather(gateway.stripe(), tenants.post(gateway, "a"), tenants.post(gateway, "b"))
        await gateway.settled()
        await gateway.wait_state("delivered", 0)
        return [response.outcome for response in sent]

    await outcomes()
    assert "events forget" in (await listed(gateway, find="evt_1"))["notes"][0]
    await gateway.command("events", "forget", "evt_1")
    await gateway.admin("POST", "/api/events/evt_1/forget?tenant=b", None, BEARER)
    assert await outcomes() == ["accepted", "duplicate", "accepted"]


@pytest.mark.parametrize("how", ["--dry-run", "--yes"])
async def test_an_erase_that_finds_nothing_says_where_it_did_not_look(start_admin, how):
    gateway = await start_admin(routes=ROUTES)
    await gateway.stripe(note="ann@example.com")

    result = await gateway.command("events", "erase", "--find", "ann@example.com", how)

    assert "0 events" in result.stdout and "in any other field" in result.stderr
