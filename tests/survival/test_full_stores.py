"""A store that runs out of memory or disk."""

import asyncio
import itertools

import pytest

from harness.disk import Disk
from harness.waiting import until
from sidecar.domain.storage import MIB
from tests.support.resending import resend
from tests.support.stripe_events import route

PADDING = "x" * 50_000


def used(redis):
    memory = redis.client.info("memory")
    return memory["used_memory"] - memory["mem_not_counted_for_evict"]


async def fill(gateway, redis, count):
    """Returns the ids that it stored, and a `maxmemory` of which they take nearly all."""
    ids = [f"evt_{number}" for number in range(count)]
    for id in ids:
        await resend(gateway, id, padding=PADDING)
    return ids, int(used(redis) / 0.97)


@pytest.mark.parametrize(("share", "outcome"), [(1, "backlog_full"), (0.2, "store_unavailable")])
@pytest.mark.slow
async def test_a_full_redis_admits_nothing_and_still_drains(share, outcome, start_redis, gateway_on, app):
    redis = start_redis()
    await app.stop()
    gateway = await gateway_on(redis.url)
    ids, limit = await fill(gateway, redis, 300)

    redis.client.config_set("maxmemory", int(limit * share))
    await gateway.wait_metric("sidecar_store_crowded", 1)
    assert (await gateway.stripe(id="evt_late")).result == (503, outcome)
    # A gateway that starts now has no script loaded, and must drain all the same.
    await gateway.stop()
    redis.client.script_flush()
    await gateway.start()
    await app.start()

    await app.wait_for(len(ids))
    assert await resend(gateway, "evt_late") == "accepted"
    assert await resend(gateway, "evt_0") == "duplicate"
    await gateway.settled()
    assert sorted(app.event_ids) == sorted([*ids, "evt_late"])


@pytest.mark.slow
async def test_memory_returns_to_claims_and_retention(start_redis, gateway_on):
    redis = start_redis()
    gateway = await gateway_on(redis.url, defaults={"retention": {"events": 10}, "concurrency": 32})
    await resend(gateway, "evt_first")

    def stored():
        return sum(redis.client.memory_usage(key, samples=0) for key in redis.client.scan_iter(count=1000))

    for batch in range(0, 2000, 100):
        await asyncio.gather(*(resend(gateway, f"evt_{batch + n}", padding="x" * 2000) for n in range(100)))
    await gateway.settled()
    await gateway.wait_state("delivered", 10)

    assert stored() < 2000 * 200 + 10 * 4000 + 100_000


async def test_past_the_backlog_cap_events_are_refused_and_the_rest_arrive(start_gateway, app, on_either):
    await app.stop()
    gateway = await start_gateway(routes={"stripe": route(max_backlog={"events": 100})}, **on_either)

    answers = await asyncio.gather(*(gateway.stripe(id=f"evt_{number}") for number in range(150)))
    await app.start()

    assert (
        sorted(answer.result for answer in answers)
        == [(200, "accepted")] * 100 + [(503, "backlog_full")] * 50
    )
    await gateway.wait_state("delivered", 100)
    assert set(app.event_ids) == {f"evt_{n}" for n, answer in enumerate(answers) if answer.status == 200}


@pytest.mark.parametrize("mount", [True, False])
async def test_sqlite_outlasts_a_full_disk(mount, start_gateway, app, tmp_path):
    disk = Disk(tmp_path / "disk", mount=mount, size=20 * MIB)
    gateway = await start_gateway(routes={"stripe": route()}, store=f"sqlite:{disk.directory}", started=False)
    try:
        await app.stop()
        await gateway.start()
        await resend(gateway, "evt_1")

        disk.fill(gateway.process.pid)
        assert (await gateway.stripe(id="evt_2", padding=PADDING)).status == 503
        disk.free(gateway.process.pid)

        assert await resend(gateway, "evt_2") == "accepted"
        await app.start()
        await gateway.wait_state("delivered", 2)
        await gateway.wait_metric("sidecar_store_up", 1)
        assert sorted(app.event_ids) == ["evt_1", "evt_2"]
    finally:
        await gateway.kill()
        disk.close()


@pytest.mark.slow
async def test_sqlite_stops_admitting_while_it_has_room_to_drain(start_gateway, app, tmp_path):
    disk = Disk(tmp_path / "disk", mount=True, size=40 * MIB)
    if not disk.mounted:
        pytest.skip("this user may not mount a tmpfs")
    gateway = await start_gateway(routes={"stripe": route()}, store=f"sqlite:{disk.directory}", started=False)
    try:
        await app.stop()
        await gateway.start()
        for count in itertools.count():
            if (answer := await gateway.stripe(id=f"evt_{count}", padding=PADDING * 4)).status != 200:
                break
        assert (answer.outcome, count > 100) == ("backlog_full", True)

        await app.start()
        await until(lambda: len(set(app.event_ids)) == count)
        await resend(gateway, "evt_last", padding=PADDING * 4)
    finally:
        await gateway.kill()
        disk.close()
