"""What a replica remembers, and how often it asks the store. On a fake clock, with records that count their reads."""

import asyncio
import time

import pytest

from sidecar.store.contract import StoreUnavailable
from sidecar.tenants import cache, records
from sidecar.tenants.cache import TenantCache
from sidecar.tenants.records import TenantRecord, TenantRecords
from tests.delivery import simulation
from tests.delivery.simulation import simulated


class Records(simulation.Records):
    reads = keys_read = 0
    is_away = False
    seconds, page_seconds = 0.0005, 0.01

    async def get(self, keys):
        self.reads, self.keys_read = self.reads + 1, self.keys_read + len(keys)
        await asyncio.sleep(self.seconds)
        found = [dict.get(self, key) for key in keys]
        await asyncio.sleep(self.seconds)
        if self.is_away:
            raise StoreUnavailable("away")
        return found

    async def scan(self, prefix, *, after, limit):
        page = await super().scan(prefix, after=after, limit=limit)
        await asyncio.sleep(self.page_seconds)
        return page

    async def swap(self, expected, new):
        if any(dict.get(self, key) != value for key, value in expected.items()):
            return False
        return await super().swap({}, new)


async def store(stored, **sealed):
    """Each call is another process."""
    edits = [
        (name, lambda _, keys=keys: keys and TenantRecord(keys, 1, 0, (), 0, 0))
        for name, keys in sealed.items()
    ]
    await TenantRecords(stored).edit(edits)


async def replica(count=0):
    stored = Records()
    await store(stored, **{f"t{number}": b"keys" for number in range(count)})
    return stored, TenantCache(TenantRecords(stored))


async def flood(known, seconds, every=0.0005):
    number, ends = 0, time.monotonic() + seconds
    while time.monotonic() < ends:
        number += 1
        assert await known.current(f"made-up-{number}-{ends}") is None
        await asyncio.sleep(every)
    return number


@simulated
async def test_made_up_names_reach_the_store_seldom_and_push_no_tenant_out(world):
    stored, known = await replica(1200)
    await asyncio.gather(*(known.current(f"t{number}") for number in range(1200)))
    await flood(known, 0.5)

    stored.reads = 0
    requests = await flood(known, 10)
    assert requests > cache.MAX_MISSES and stored.reads < requests / 20

    stored.is_away = True
    assert {await known.current(f"t{number}") for number in range(1200)} == {b"keys"}


@pytest.mark.parametrize("seconds", [0.0005, 0.03])
@simulated
async def test_a_new_tenant_is_known_as_soon_as_its_write_returns_even_in_a_flood(world, seconds):
    stored, known = await replica(1200)
    stored.seconds = seconds
    flooding = asyncio.gather(*(flood(known, 8, every=0.02) for _ in range(20)))

    for number in range(40):
        assert await known.current(f"new{number}") is None
        await store(stored, **{f"new{number}": b"keys"})
        assert await known.current(f"new{number}") == b"keys"
        await asyncio.sleep(world.chance.random() / 50)
    await flooding


@pytest.mark.parametrize("is_busy", [False, True])
@simulated
async def test_a_change_is_known_within_a_second(world, is_busy):
    stored, known = await replica(2)
    for keys in (b"rotated", b"again", None):
        await known.current("t0")
        await store(stored, t0=keys)
        for _ in range(9):
            await asyncio.sleep(0.1)
            if is_busy:
                await known.current("t1")
        assert await known.current("t0") == keys


@simulated
async def test_it_vouches_for_a_time_only_while_it_follows_the_store_and_no_tenant_has_changed(world):
    stored, known = await replica(2)

    async def busy_for(seconds):
        for _ in range(round(seconds * 10)):
            await known.current("t1")
            await asyncio.sleep(0.1)
        return known.is_unchanged_for(2)

    assert await busy_for(4)
    await store(stored, t0=b"rotated")
    # Another replica may have used the old keys for a second.
    assert [await busy_for(seconds) for seconds in (1, 1.8, 1)] == [False, False, True]
    await asyncio.sleep(1)
    assert not known.is_unchanged_for(2)


@simulated
async def test_the_store_is_read_by_the_second_and_not_at_all_when_idle(world):
    stored, known = await replica(100)
    await asyncio.gather(*(known.current(f"t{number}") for number in range(100)))

    stored.reads = stored.keys_read = 0
    await asyncio.sleep(3600)
    assert stored.reads == 0
    await store(stored, t5=b"rotated")
    for number in range(1000):
        await known.current(f"t{number % 100}")
        await asyncio.sleep(0.004)
    assert stored.keys_read < 20


@simulated
async def test_a_busy_replica_loads_its_tenants_in_pages_and_misses_no_change_meanwhile(world):
    stored, known = await replica(3000)
    stored.page_seconds = 0.2
    await asyncio.gather(*(known.current(f"t{number}") for number in range(2000, 2300)))

    await asyncio.sleep(0.01)
    await store(stored, t0=b"rotated while its page was on its way", t1=None)
    await known.confirmed("t2000")
    await asyncio.sleep(2)

    assert [await known.confirmed(name) for name in ("t0", "t1")] == [
        b"rotated while its page was on its way",
        None,
    ]
    stored.keys_read = 0
    await asyncio.gather(*(known.current(f"t{number}") for number in range(3000)))
    assert stored.keys_read < 2 * records.PAGE


@simulated
async def test_a_replica_that_the_log_cannot_bring_up_to_date_starts_again(world):
    stored, known = await replica(2)
    await known.current("t0")
    await store(stored, t0=b"rotated")
    for number in range(records.RING):
        await store(stored, t1=b"%d" % number)
    assert await known.current("t0") == b"rotated"

    backup = dict(stored)
    await store(stored, t0=b"lost in a failover")
    assert await known.confirmed("t0") == b"lost in a failover"
    stored.update(backup)
    for keys in (b"a", b"b"):
        await store(stored, t1=keys)
    assert await known.confirmed("t0") == b"rotated"


@simulated
async def test_it_holds_no_more_than_its_bound_and_keeps_the_busy(world):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cache, "MAX_BYTES", 400)
        _, known = await replica(100)
        assert set(await asyncio.gather(*(known.current(f"t{number}") for number in range(100)))) == {b"keys"}
        for number in range(100):
            await known.current("t0")
            await known.current(f"t{number}")

    assert known.at_hand("t0") and known.at_hand("t99")
    assert not any(known.at_hand(f"t{number}") for number in range(1, 75))


@simulated
async def test_a_store_that_hangs_delays_a_remembered_tenant_once_and_others_get_no_answer(world):
    stored, known = await replica(2)
    await known.current("t0")
    await asyncio.sleep(5)
    stored.seconds, stored.is_away, started = 2, True, time.monotonic()

    assert [await known.current("t0") for _ in range(5)] == [b"keys"] * 5
    assert time.monotonic() - started < 0.6
    for name in ("t1", "nobody"):
        with pytest.raises(StoreUnavailable):
            await known.current(name)


@simulated
async def test_writers_in_several_processes_lose_nothing(world):
    stored, known = await replica()
    assert await known.current("t0") is None

    await asyncio.gather(*(store(stored, **{f"t{number}": b"keys"}) for number in range(20)))

    assert {await known.current(f"t{number}") for number in range(20)} == {b"keys"}
