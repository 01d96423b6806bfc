import asyncio
import json

import pytest

from tests.support import github_events as github
from tests.support.stripe_events import route


async def subscription(gateway, id, change, created, entity="sub_1"):
    data = {"object": {"object": "subscription", "id": entity}}
    event = {"id": id, "type": f"customer.subscription.{change}", "created": created, "data": data}
    assert (await gateway.stripe(json.dumps(event).encode())).result == (200, "accepted")


async def test_a_late_creation_does_not_revive_a_cancelled_subscription(start_gateway, app, on_either):
    gateway = await start_gateway(routes={"stripe": route(order=True)}, **on_either)
    await subscription(gateway, "evt_deleted", "deleted", 200)
    await gateway.settled()

    await subscription(gateway, "evt_created", "created", 100)
    await subscription(gateway, "evt_other", "created", 100, entity="sub_2")

    await gateway.settled()
    assert app.event_ids == ["evt_deleted", "evt_other"]
    assert [(each.event_id, each.reason, each.attempts) for each in await gateway.deliveries("skipped")] == [
        ("evt_created", "stale", 0)
    ]


async def test_a_stale_fact_is_flagged_instead(start_gateway, app):
    gateway = await start_gateway(routes={"stripe": route(order=True)})

    for id, created in (("evt_new", 200), ("evt_old", 100), ("evt_between", 150)):
        await gateway.stripe(id=id, type="invoice.payment_failed", created=created)
        await gateway.settled()

    assert [each.headers.get("Sidecar-Stale") for each in app.received] == [None, "true", "true"]


@pytest.mark.slow
async def test_settling_puts_swapped_events_right(start_gateway, app, on_either):
    order = {"key": "body.data.object.id", "version": "body.created", "settle": "1s"}
    gateway = await start_gateway(routes={"stripe": route(order=order)}, **on_either)

    await subscription(gateway, "evt_deleted", "deleted", 200)
    await subscription(gateway, "evt_created", "created", 100)

    await app.wait_for(2)
    assert app.event_ids == ["evt_created", "evt_deleted"]


async def test_a_tie_is_delivered_without_overlap_across_replicas(start_gateway, app, on_redis):
    statuses = asyncio.Queue()
    app.reply = lambda received: statuses.get() if received.event_id != "evt_unordered" else 200
    first, second = [await start_gateway(routes={"stripe": route(order=True)}, **on_redis) for _ in range(2)]

    await subscription(first, "evt_a", "updated", 100)
    await app.wait_for(1)
    await subscription(second, "evt_b", "updated", 100)
    await second.stripe(b'{"id": "evt_unordered"}')
    await second.wait_state("delivered", 1)

    assert app.event_ids == ["evt_a", "evt_unordered"]
    assert await second.metric("sidecar_unordered_total") == 1
    for _ in range(2):
        statuses.put_nowait(200)
    await second.wait_state("delivered", 3)
    assert "Sidecar-Stale" not in app.received[2].headers


async def test_versions_compare_as_numbers_and_times(start_gateway, app):
    order = {"key": "body.key", "version": "body.version"}
    gateway = await start_gateway(routes={"gh": github.route(order=order, concurrency=1)})
    ascending = {
        "integer": ["9", "10", "1" + "0" * 30, "1" + "0" * 29 + "1"],
        "decimal": ["-2", "0.5", "1.25", "1.3"],
        "time": ['"2027-01-01T12:00:00+02:00"', '"2027-01-01T11:00:00Z"', '"2027-01-01T11:00:00.000000001Z"'],
    }
    async with gateway.store() as store:
        await store.queue("gh").set_paused(True)
        for key, versions in ascending.items():
            for version in reversed(versions):
                await github.post(gateway, f'{{"key": "{key}", "version": {version}}}'.encode())
        await store.queue("gh").set_paused(False)

    received = await app.wait_for(11)

    for key, versions in ascending.items():
        assert [each.json["version"] for each in received if each.json["key"] == key] == list(
            map(json.loads, versions)
        )
