"""Large events, and a slow link to the store."""

import asyncio
import re
from pathlib import Path

import pytest

from harness.relay import Relay
from sidecar.delivery.memory import MemoryBudget
from sidecar.domain.events import Delivery
from sidecar.domain.storage import MIB
from sidecar.store.codec import stand_in
from sidecar.store.contract import Leased
from tests.support import github_events as github


def body(size, number=0):
    return b'{"n": %d, "text": "%b"}' % (number, b"x" * size)


def peak_memory(gateway):
    return (
        int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{gateway.process.pid}/status").read_text())[1]) * 1024
    )


@pytest.mark.parametrize(
    ("seconds_for", "shrinks"),
    [(lambda size: 1.5, False), (lambda size: size / 20_000, True)],
    ids=["a long link", "a narrow link"],
)
def test_leases_bring_fewer_events_along_only_where_bytes_take_time(seconds_for, shrinks):
    budget = MemoryBudget()
    for _ in range(20):
        allowed = budget.reserve(64)
        leased = Leased(
            Delivery("id", "app", "delivering", min(allowed, 100_000)), stand_in("r", "0" * 24), ""
        )
        budget.settle(allowed, [leased], seconds_for(leased.delivery.size))
        budget.release(leased)

    assert (budget.reserve(64) < 100_000) == shrinks


def test_a_lease_that_times_out_is_followed_by_a_smaller_one():
    budget = MemoryBudget()
    allowed = budget.reserve(64)
    budget.settle(allowed, [], 5.0)
    assert budget.reserve(64) < allowed


@pytest.mark.slow
async def test_a_fan_out_of_the_largest_events_fits_in_a_small_container(start_gateway, app, on_either):
    sizes = []

    async def take(received):
        sizes.append(len(received.body))
        received.body = b""
        await asyncio.sleep(0.05)
        return 200

    app.reply = take
    targets = {f"t{n}": f"{app.url}/{n}" for n in range(10)}
    hook = github.route(to=targets, retry=[], retention="1d")  # Twenty such deliveries pass the default size.
    gateway = await start_gateway(routes={"gh": hook}, real=True, **on_either)
    bodies = [body(25_000_000, n) for n in range(2)]

    for each in bodies:
        assert (await github.post(gateway, each)).outcome == "accepted"

    await gateway.wait_state("delivered", 20, timeout=120)
    assert sizes == [len(bodies[0])] * 20
    assert peak_memory(gateway) < 320 * MIB


@pytest.mark.slow
async def test_large_events_that_hang_keep_no_smaller_one_waiting(start_gateway, app):
    ended = asyncio.Event()

    async def take(received):
        size, received.body = len(received.body), b""
        if size > 10 * MIB:
            await ended.wait()
        return 200

    app.reply = take
    targets = {f"t{n}": f"{app.url}/{n}" for n in range(5)}
    hook = github.route(to=targets, retry=[], timeout="5m", concurrency=1)
    gateway = await start_gateway(routes={"gh": hook}, timers={"delivery.memory.ROOM_WAIT": 0.2})
    await github.post(gateway, body(20 * MIB))
    await app.wait_for(2)

    for size in (10, MIB):
        await github.post(gateway, body(size))

    # Two targets hang on the large event, and the three that have no room for it take the others meanwhile.
    await gateway.wait_state("delivered", 6)
    assert len(app.received) == 8
    ended.set()
    await gateway.wait_state("delivered", 15)
    assert {each.headers["Sidecar-Attempt"] for each in app.received} == {"1"}


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [[17_000_000], [1_000_000] * 12 + [50_000] * 100], ids=["one", "many"])
async def test_a_slow_link_to_redis_spends_no_attempt(start_gateway, app, shared_redis, on_redis, sizes):
    link = Relay(shared_redis.port)
    await link.start()
    keys = on_redis | {"store": f"redis://127.0.0.1:{link.port}"}
    gateway = await start_gateway(routes={"gh": github.route(retry=[])}, **keys)
    await gateway.command("pause", "gh")
    for number, size in enumerate(sizes):
        assert (await github.post(gateway, body(size, number))).outcome == "accepted"

    link.rate = 24e6 / 8
    await gateway.command("resume", "gh")

    received = await app.wait_for(len(sizes), timeout=90)
    await gateway.wait_state("delivered", len(sizes))
    await gateway.stop()
    link.stop()
    assert [each.headers["Sidecar-Attempt"] for each in received] == ["1"] * len(sizes)


async def test_a_large_event_that_the_store_has_lost_is_listed_as_dead(start_gateway, shared_redis, on_redis):
    gateway = await start_gateway(routes={"gh": github.route()}, **on_redis)
    await gateway.command("pause", "gh")
    await github.post(gateway, body(MIB))
    assert shared_redis.client.delete(f"{on_redis['name']}:{{gh}}:e") == 1

    await gateway.command("resume", "gh")

    await gateway.wait_logged("delivery", outcome="dead", reason="damaged")
