import asyncio
import json
import random

import pytest

from harness.waiting import until
from sidecar.config import ConfigError, load
from sidecar.domain.terms import MAX_TERMS
from sidecar.operations import listing, search
from sidecar.operations.fields import MAX_DEPTH
from sidecar.operations.lookup import absence, look_up, notes_on
from sidecar.operations.reach import history_since
from sidecar.operations.selection import Selection, now_ms, parse_selection
from sidecar.upkeep.keeping import keeping_of
from sidecar.upkeep.trimmer import Trimmer
from tests.history.support import OLD_KEY, found, listed, reload, wait_until_indexed
from tests.operations.scenes import BEARER, OUTBOUND, kill, outbound, printed, put, rows
from tests.operations.test_listing import all_pages
from tests.operations.visitor import Visitor
from tests.support import stripe_events
from tests.support.queues import move
from tests.tenants import support as tenants
from tests.upkeep.test_chores import ignore


@pytest.mark.slow
@pytest.mark.parametrize("keys", [{}, {"encryption_key": OLD_KEY}])
async def test_find_where_and_tenant_agree_with_a_plain_filter(new_operator, monkeypatch, keys):
    monkeypatch.setattr(search, "SEARCH_STEP", 7)
    monkeypatch.setattr(listing, "READ_ROWS", 9)
    operator, dice, start = new_operator(**keys), random.Random(2), now_ms() - 10_000
    events = [
        {
            "state": dice.choice(["dead", "pending", "retrying", "delivered"]),
            "route": dice.choice(["stripe", "other"]),
            "targets": dice.choice([("app",), ("app", "audit")]),
            "account": dice.choice(["", "acme", "acme2"]),
            "body": stripe_events.event(
                customer=dice.choice(["cus_1", "cus_2"]), items=[{"n": 1}, {"n": number % 5}]
            ),
            "at": start + number,
        }
        for number in range(120)
    ]
    ids = await asyncio.gather(*(put(operator, **event) for event in events))
    for filters, wanted in [
        ({"find": "cus_1"}, lambda event: b"cus_1" in event["body"]),
        ({"find": "in_1", "route": "other"}, lambda event: event["route"] == "other"),
        ({"find": "in_1", "state": "dead"}, lambda event: event["state"] == "dead"),
        ({"find": "cus_"}, lambda event: False),
        ({"find": ids[5]}, lambda event: event is events[5]),
        ({"tenant": "acme"}, lambda event: event["account"] == "acme"),
        ({"tenant": "acme", "state": "pending"}, lambda e: (e["account"], e["state"]) == ("acme", "pending")),
        ({"tenant": "acme", "find": "cus_2"}, lambda e: e["account"] == "acme" and b"cus_2" in e["body"]),
        ({"where": "body.data.object.items.*.n=3"}, lambda event: b'"n": 3' in event["body"]),
        (
            {"where": "body.data.object.customer = *2\nbody.data.object.items.1.n=[34]"},
            lambda e: b"cus_2" in e["body"] and (b'"n": 3' in e["body"] or b'"n": 4' in e["body"]),
        ),
        ({"where": "body.absent=*"}, lambda event: False),
    ]:
        keys = [
            f"{id}.{target}"
            for id, e in zip(ids, events, strict=True)
            if wanted(e)
            for target in e["targets"]
        ]
        pages = await all_pages(operator, parse_selection(filters), 11)
        assert [row.delivery.key for page in pages for row in page.rows] == keys[::-1], filters
        assert [row.delivery.key for row in await rows(operator, **filters)] == keys, filters
        assert await listing.count(operator, parse_selection(filters)) == len(keys)
    between = Selection(find="in_1", since=start + 50, until=start + 60)
    assert {row.delivery.id for row in (await listing.page(operator, between, 100)).rows} == set(ids[50:60])


async def test_a_tenant_is_listed_without_reading_the_others(operator, monkeypatch):
    id = await put(operator, account="acme")
    await put(operator, account="other")
    monkeypatch.setattr(type(operator.store.queue("stripe")), "scan", None)
    assert [row.delivery.id for row in await rows(operator, tenant="acme")] == [id]


async def test_an_events_own_id_counts_for_more_than_a_mention(operator):
    own = await put(operator, event_id="in_1")
    mentions = await asyncio.gather(
        *(put(operator, body=stripe_events.event(customer="Ann@Example.com")) for _ in range(25))
    )
    assert [record.event.id for record in (await look_up(operator, "in_1")).records] == [own]
    findings = await look_up(operator, "ann@example.COM")
    assert ([record.event.id for record in findings.records], findings.has_more) == (mentions[5:], True)


async def test_a_huge_batch_is_indexed_in_part_and_a_search_says_so(new_operator):
    operator = new_operator({"stripe": {"search": "body.items.*.id"}})
    items = [{"id": f"item_{number}"} for number in range(MAX_TERMS + 1)]
    id = await put(operator, body=json.dumps({"items": items}).encode())
    assert len(await rows(operator, find=f"item_{MAX_TERMS - 1}")) == 1
    assert f"events such as {id} are too large" in await absence(
        operator, Selection(find=f"item_{MAX_TERMS}")
    )
    assert any(id in note for note in await notes_on(operator, Selection(find="item_1"), found=True))
    assert len(await rows(operator, where=f"body.items.*.id=item_{MAX_TERMS}")) == 1


async def test_where_reads_a_field_of_a_huge_document_and_as_deep_as_it_allows(new_operator):
    operator = new_operator({"stripe": {}})
    await put(operator, body=json.dumps({"items": [{}] * 200_000, "order": {"id": "A-17"}}).encode())
    await put(operator, body=b'{"a": %b7%b}' % (b"[" * (MAX_DEPTH - 1), b"]" * (MAX_DEPTH - 1)))
    assert len(await rows(operator, where="body.order.id=A-17")) == 1
    assert len(await rows(operator, where=f"body.a{'.*' * (MAX_DEPTH - 1)}=7")) == 1


async def test_a_miss_on_one_route_says_nothing_of_the_others(new_operator):
    operator = new_operator({"stripe": {}})
    assert (await absence(operator, Selection("stripe", find="a"))).startswith(
        "No stored event of stripe has"
    )


async def test_search_values_never_keep_an_event_from_being_taken(start_admin, app):
    gateway = await start_admin({"search": ["body.items.*.id", "header.X-Shop"]})
    huge = json.dumps({"id": "evt_huge", "type": "a", "items": [{}] * 200_000}).encode()
    headers = [*stripe_events.headers(huge).items(), ("X-Shop", "1"), ("X-Shop", "2")]
    outcomes = [(await gateway.post(stripe_events.PATH, huge, headers)).outcome for _ in range(2)]
    assert outcomes == ["accepted", "duplicate"]
    page = await listed(gateway, find="evt_huge")
    assert len(page["events"]) == 1 and "too large to index" in page["notes"][0]


@pytest.mark.slow
async def test_every_interface_finds_and_acts_on_a_customer(start_admin, app):
    gateway = await start_admin({"search": "body.data.object.metadata.order"})
    await kill(gateway, app, "evt_1", "evt_2", customer="cus_1", amount=5)
    await kill(gateway, app, "evt_3", customer="cus_2", metadata={"order": "A-17"}, amount=70)
    visitor = await Visitor(gateway).sign_in()

    assert await found(gateway, find="cus_1") == ["evt_1", "evt_2"]
    assert await found(gateway, ("where", "body.id=evt_[13]"), ("where", "header.content-type=*json")) == [
        "evt_1",
        "evt_3",
    ]
    assert [row["event_id"] for row in await printed(gateway, "events", "list", "--find", "A-17")] == [
        "evt_3"
    ]
    assert "evt_3" in (await gateway.command("events", "show", "cus_2")).stdout
    assert "/events/stripe/" in (await visitor.get("/find?id=A-17")).headers["Location"]
    several = (await visitor.get("/find?id=cus_1")).headers["Location"].removeprefix("/console")
    assert "evt_2" in await visitor.text(several) and "evt_3" not in await visitor.text(several)
    assert "No stored event has cus_9" in await visitor.text("/find?id=cus_9", 404)

    assert (await gateway.command("events", "replay", "--find", "cus_1", "--yes")).returncode == 0
    assert (
        await gateway.command("events", "discard", "--where", "body.data.object.amount=7*", "--yes")
    ).returncode == 0
    await gateway.settled()
    assert (sorted(app.event_ids), await found(gateway, state="discarded")) == (["evt_1", "evt_2"], ["evt_3"])

    [route] = (await gateway.admin("GET", "/api/routes", None, BEARER)).json["routes"]
    since = route["history_since"][:16].replace("T", " ")
    assert route["history_since"] in [row["received_at"] for row in (await listed(gateway))["events"]]
    assert f"History since {since}" in await visitor.text("/")
    assert (
        f"History reaches back to {since} on stripe"
        in (await gateway.command("events", "list", "--find", "x")).stderr
    )


async def test_a_credential_cannot_be_guessed_with_where(start_admin):
    gateway = await start_admin()
    await gateway.stripe(headers={"X-Api-Key": "hunter2", "X-Shop": "hunter2"})
    assert await found(gateway, where="header.X-Shop=hunt*") == ["evt_1"]
    assert await found(gateway, where="header.X-Api-Key=hunt*") == []


async def test_a_long_scan_shows_how_far_it_has_come(start_gateway, app):
    timers = {
        "cli.progress.LOG_SECONDS": 0,
        "admin.console.pages.SCAN_SECONDS": 0,
        "operations.listing.READ_ROWS": 1,
    }
    config = tenants.config(routes={"stripe": stripe_events.route()})
    gateway = await start_gateway(timers=timers, **config)
    for number in range(3):
        await gateway.stripe(id=f"evt_{number}")
    result = await gateway.command("events", "list", "--where", "body.id=evt_0")
    assert "Read 3 deliveries, as far as" in result.stderr and "evt_0" in result.stdout

    visitor, path, pages = await Visitor(gateway).sign_in(), "/events?where=body.id%3Devt_0", 0
    while refresh := (await visitor.get(path)).headers.get("Refresh"):
        path, pages = refresh.partition("url=/console")[2], pages + 1
    assert pages == 2 and ">evt_0</a>" in (await visitor.get(path)).body.decode()


async def test_every_copy_of_an_id_is_found(start_gateway, app):
    gateway = await start_gateway(
        **tenants.config(routes={"stripe": stripe_events.route()}, outbound=OUTBOUND)
    )
    await tenants.add(gateway, "a", "b")
    for tenant in "ab":
        await tenants.post(gateway, tenant)
    for version in ("2020", "2027"):
        await gateway.stripe(json.dumps({"id": "evt_1", "type": "a", "api_version": version}).encode())
    await gateway.settled()
    original = (await listed(gateway, route="stripe"))["events"][0]["id"]
    await gateway.admin(
        "POST", f"/api/events/{original}/edit", stripe_events.event(customer="cus_new"), BEARER
    )
    for name in ("one", "two"):
        await outbound(gateway, "PUT", f"endpoints/{name}", url=f"{app.url}/{name}?token=1", tenant="acme")
    headers = {"Authorization": f"Bearer {OUTBOUND['token']}", "Idempotency-Key": "evt_1"}
    await gateway.admin("POST", "/v1/messages", b'{"tenant": "acme", "type": "a", "data": 1}', headers)

    async def places(**filters):
        return sorted(
            (row["route"], row["tenant"], row["target"])
            for row in (await listed(gateway, **filters))["events"]
        )

    assert await places(find="evt_1") == [
        ("_outbound", "acme", "one"),
        ("_outbound", "acme", "two"),
        ("shops", "a", "app"),
        ("shops", "b", "app"),
        *[("stripe", "", "app")] * 3,
    ]
    assert await places(find="evt_1", tenant="b") == [("shops", "b", "app")]
    assert (len(await places(find=original)), len(await places(find="cus_new"))) == (2, 1)
    assert await places(find="two") == await places(find=f"{app.url}/two") == [("_outbound", "acme", "two")]


@pytest.mark.slow
async def test_kept_events_are_indexed_by_a_new_selector_even_across_a_kill(start_admin, on_either):
    timers = {"upkeep.rewriter.STEP_EVENTS": 1, "upkeep.rewriter.STEPS_BETWEEN_SAVES": 1}
    gateway = await start_admin(timers=timers, **on_either)
    await asyncio.gather(*(gateway.stripe(id=f"evt_{number}", order="A-17") for number in range(40)))
    await wait_until_indexed(gateway)
    assert await found(gateway, find="A-17") == []

    await reload(gateway, routes={"stripe": stripe_events.route(search="body.data.object.order")})
    assert "older events of stripe are not all indexed" in (await listed(gateway, find="A-17"))["notes"][0]
    await until(lambda: found(gateway, find="A-17"), every=0.005)
    await gateway.kill()
    await gateway.start()

    await wait_until_indexed(gateway)
    assert len(await found(gateway, find="A-17")) == len(await found(gateway, find="in_1")) == 40


@pytest.mark.slow
async def test_a_stated_age_keeps_any_number_of_events(new_operator):
    operator = new_operator({"stripe": {"retention": "30d"}})
    await asyncio.gather(*(put(operator, "delivered", event_id=f"evt_{number}") for number in range(11_000)))
    await Trimmer(operator.store, ignore).trim(keeping_of(operator.settings, operator.store), {})
    assert len(await rows(operator, find="evt_0")) == 1
    assert await listing.count(operator, Selection()) == 11_000


async def test_the_reach_of_history_is_not_that_of_one_event_that_was_long_dead(operator):
    queue, now = operator.store.queue("stripe"), now_ms()
    await put(operator, at=now - 900_000)
    assert await history_since(queue, await queue.stats()) is None
    for age in (2000, 1000):
        await put(operator, "delivered", at=now - age)
    await move(queue, (await queue.scan("dead", limit=1))[0], "discarded", wait=1)
    assert await history_since(queue, await queue.stats()) == now - 2000


def test_a_selector_that_cannot_be_read_from_a_stored_event_is_a_fault(tmp_path):
    path = tmp_path / "sidecar.yaml"
    for selector, words in (("customer", "not a selector"), ("claim.sub", "cannot be searched by")):
        path.write_text(
            json.dumps({"upstream": "http://a", "routes": {"a": stripe_events.route(search=selector)}})
        )
        with pytest.raises(ConfigError, match=f"routes.a.search: .*{words}"):
            load(path)
