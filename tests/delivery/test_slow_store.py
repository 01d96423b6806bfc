"""A worker whose store is far away, or answers late."""

import asyncio

import pytest
from msgspec.structs import replace

from sidecar.delivery import worker
from tests.delivery import simulation
from tests.delivery.simulation import Application, simulate, simulated


@pytest.mark.parametrize(("lane", "is_sent"), [("customer", False), ("", True)])
@simulated
async def test_an_ordered_event_is_not_sent_under_a_lease_that_ran_out_on_its_way(world, lane, is_sent):
    app, queue = Application(), world.store.queue("shop")
    exchange = queue.exchange

    async def answered_late(changes, lease=None):
        exchanged = await exchange(changes, lease)
        if exchanged.leased:
            queue.exchange = exchange
            await asyncio.sleep(worker.LEASE_SECONDS)
            queue.save(
                replace(exchanged.leased[0].delivery, state="delivered", revision=9)
            )  # By another replica.
        return exchanged

    queue.exchange = answered_late
    world.start(app)
    world.post("event")
    queue.save(replace(world.deliveries()["event"], lane=lane))
    await asyncio.sleep(2 * worker.LEASE_SECONDS)

    assert bool(app.runs) == is_sent


def test_waiting_for_more_slots_drains_a_distant_backlog_sooner(monkeypatch):
    async def drained_at(world):
        app = Application(seconds=lambda name: world.chance.uniform(0.005, 0.03))
        world.start(app, {"shop": {"concurrency": 64}})
        for number in range(1000):
            world.post(f"event{number}")
        await asyncio.sleep(60)
        assert len(app.taken) == 1000
        return max(app.taken.values())

    monkeypatch.setattr(simulation, "STORE_SECONDS", 0.3)
    with_wait = simulate(drained_at)
    monkeypatch.setattr(worker, "DISTANT_LEASE_SECONDS", float("inf"))

    assert with_wait < 0.7 * simulate(drained_at)
