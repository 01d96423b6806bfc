"""One tenant's burst, hanging or failing events delay no other. The real dispatcher and slots, on a fake clock."""

import asyncio
import math
import statistics
import time
from collections import defaultdict

import pytest
from msgspec.structs import replace

from sidecar.delivery.outages import read_outages
from tests.delivery import simulation
from tests.delivery.simulation import FOREVER, Application, simulate, simulated, until
from tests.support import stripe_events

CONCURRENCIES = ["auto", 4, 16]


class TakingTurns(simulation.Queue):
    """Leases as tests/store/test_accounts.py says that the stores do."""

    def __init__(self, name):
        super().__init__(name)
        self.turns = {}

    def choose(self, due, lease):
        lines = defaultdict(list)
        for each in due:
            lines[each.account].append(each)
        self.turns = {account: self.turns.get(account, time.monotonic()) for account in lines}
        room = {account: lease.per_account - lease.busy.get(account, 0) for account in lines}
        accounts = sorted((each for each in lines if room[each] > 0), key=self.turns.get, reverse=lease.fresh)
        accounts, chosen = accounts[: lease.count], []
        for account in accounts:
            share = min(room[account], math.ceil(lease.count / len(accounts)))
            chosen += super().choose(lines[account], replace(lease, count=share))
            self.turns[account] = time.monotonic()
        return chosen[: lease.count]


def start(world, application, **keys):
    world.store.queues["shop"] = TakingTurns("shop")
    world.start(application, {"shop": {"tenant": "body.account", **keys}})


def burst(world, tenant, count):
    for number in range(count):
        world.post(f"{tenant}{number}", tenant=tenant)


def delays(world, application, prefix):
    names = [name for name in world.arrived if name.startswith(prefix)]
    return [min(application.runs[name], default=FOREVER) - world.arrived[name] for name in names]


@pytest.mark.parametrize("concurrency", CONCURRENCIES)
@pytest.mark.parametrize("seconds", [0.05, 3, FOREVER])
@simulated
async def test_a_tenant_whose_backlog_is_slow_or_hangs_delays_no_other(world, concurrency, seconds):
    application = Application(seconds=lambda name: seconds if name.startswith("noisy") else 0.02)
    start(world, application, concurrency=concurrency)
    burst(world, "noisy", 600)

    await asyncio.sleep(0.2)
    await world.stream("quiet", 90, 90, tenant="quiet")

    assert max(delays(world, application, "quiet")) < 0.2
    assert max(application.loads) <= (64 if concurrency == "auto" else concurrency)


@pytest.mark.parametrize("concurrency", ["auto", 32])
@simulated
async def test_tenants_that_begin_to_hang_in_every_slot_leave_room(world, concurrency):
    def seconds(name):
        return FOREVER if name.startswith("noisy") and time.monotonic() > 3 else 0.2

    application = Application(seconds=seconds)
    start(world, application, concurrency=concurrency)
    for tenant in ("noisy-a", "noisy-b"):
        burst(world, tenant, 600)

    await until(3.5)
    await world.stream("quiet", 70, 70, tenant="quiet")

    assert max(application.loads) > 25
    assert max(delays(world, application, "quiet")) < 0.3


@pytest.mark.parametrize(("concurrency", "share"), [("auto", 0.97), (16, 0.85)])
@pytest.mark.slow
def test_a_lone_tenant_gets_nearly_the_whole_rate_at_no_more_cost(concurrency, share):
    async def drain(world, tenant):
        application = Application(seconds=lambda name: 0.03 + world.chance.random() / 100)
        start(world, application, concurrency=concurrency, tenant=tenant)
        burst(world, "shop", 1500)
        await until(20)
        assert len(application.taken) == 1500
        return max(application.taken.values()), world.store.queue("shop").exchanges

    seconds, exchanges = simulate(lambda world: drain(world, "off"))
    tenant_seconds, tenant_exchanges = simulate(lambda world: drain(world, "body.account"))

    assert seconds / tenant_seconds > share and tenant_exchanges < exchanges * 1.2


@pytest.mark.parametrize("status", [429, 500, 503])
@pytest.mark.slow
def test_one_tenants_failures_do_not_lower_the_others_rate(status):
    async def drain(world, failing):
        application = Application(
            seconds=lambda name: 0.2 if name.startswith("good") else 0.01,
            status=lambda name: 200 if name.startswith("good") else status,
        )
        start(world, application)
        burst(world, "bad", failing)
        await until(1)
        burst(world, "good", 1000)
        await until(30)
        assert len(application.taken) == 1000
        return max(application.taken.values()) - 1

    assert simulate(lambda world: drain(world, 800)) < 1.3 * simulate(lambda world: drain(world, 0))


@pytest.mark.parametrize("tenants", [1, 3, 200])
@simulated
async def test_an_application_that_sheds_load_is_still_not_swamped(world, tenants):
    application = Application(seconds=lambda name: 0.1)
    application.status = lambda name: 503 if application.in_flight > 6 else 200
    start(world, application)
    for number in range(1200):
        world.post(f"event{number}", tenant=f"shop{number % tenants}")

    await until(20)

    assert 3 <= statistics.median(application.loads) <= 7


@simulated
async def test_one_failing_tenant_is_no_outage_but_catches_up_and_two_are_one(world):
    application = Application(status=lambda name: 500)
    start(world, application, retry=["1h"])
    burst(world, "acme", 10)
    await until(20)
    assert await read_outages(world.store.records) == []

    application.status = lambda name: 200
    world.post("sign of life", tenant="acme")
    await until(40)
    assert len(application.taken) == 11

    application.status = lambda name: 500
    for tenant in ("globex", "initech"):
        burst(world, tenant, 1)
    await until(60)
    assert len(await read_outages(world.store.records)) == 1


@pytest.mark.parametrize("concurrency", ["auto", 4])
async def test_through_a_real_store_hanging_events_leave_room(start_gateway, app, on_either, concurrency):
    route = stripe_events.route(tenant="body.data.object.shop", concurrency=concurrency, timeout="10m")
    gateway = await start_gateway(routes={"stripe": route}, **on_either)
    app.reply = lambda received: asyncio.Future() if received.headers["Sidecar-Tenant"] == "noisy" else 200
    await asyncio.gather(*(gateway.stripe(id=f"evt_{number}", shop="noisy") for number in range(80)))
    await app.wait_for(3)

    for number in range(5):
        await gateway.stripe(id=f"evt_{number}", shop="quiet")

    await gateway.wait_state("delivered", 5)
