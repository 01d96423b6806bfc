"""Nothing that was acknowledged is lost, and the health check tells what is wrong."""

import asyncio
import os
import shutil
import signal
import time

import asyncpg
import pytest

from harness.disk import Disk
from harness.waiting import until
from sidecar.store.contract import StoreRefused, StoreUnavailable
from sidecar.store.postgres import database
from tests.support.queues import admission, counts, lease, move, put
from tests.support.traffic import Traffic

pytestmark = pytest.mark.slow

WAITING = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
WAYS = pytest.mark.parametrize("claims", [(b"id",), ()], ids=["in one round trip", "in a transaction"])


def both(primary, standby):
    return primary.url.replace(f":{primary.port}", f":{primary.port},127.0.0.1:{standby.port}")


@pytest.mark.parametrize("pooled", [False, True], ids=["direct", "through PgBouncer"])
async def test_a_restart_and_a_crash_lose_nothing(pooled, server, bouncer_for, gateway_on, app):
    gateway = await gateway_on((bouncer_for(server) if pooled else server).url)
    await app.stop()

    async with Traffic(gateway) as traffic:
        for end in (server.stop, server.kill):
            await asyncio.to_thread(end)
            await gateway.wait_metric("sidecar_store_up", 0)
            await asyncio.to_thread(server.start)
            await traffic.flowing()

    await traffic.assert_all_arrive(app)
    await gateway.wait_metric("sidecar_store_up", 1)
    assert not gateway.logged("store_wiped")


async def test_a_frozen_server_gets_providers_a_prompt_503(server, gateway_on, app):
    gateway = await gateway_on(server.url)
    assert (await gateway.stripe(id="evt_before")).status == 200

    server.freeze()

    for wave in range(2):  # On open connections, and then on none.
        started = time.monotonic()
        answers = await asyncio.gather(*(gateway.stripe(id=f"evt_{wave}_{number}") for number in range(40)))
        assert {answer.result for answer in answers} == {(503, "store_unavailable")}
        assert time.monotonic() - started < 2 * database.PROMPT_TIMEOUT  # None waits twice.
    await gateway.wait_metric("sidecar_store_up", 0)
    server.thaw()
    await gateway.wait_metric("sidecar_store_up", 1)
    assert (await gateway.stripe(id="evt_0_0")).status == 200
    await until(lambda: "evt_0_0" in app.event_ids)


async def test_a_gateway_stops_while_its_server_is_frozen(server, gateway_on):
    gateway = await gateway_on(server.url)
    await gateway.wait_metric("sidecar_store_up", 1)
    server.freeze()

    assert await gateway.stop() == 0


@pytest.mark.parametrize("fate", ["kill", "freeze"])
async def test_a_promoted_synchronous_standby_has_every_event(fate, server, standby, gateway_on, app):
    server.set(synchronous_standby_names="*")
    gateway = await gateway_on(both(server, standby))
    await app.stop()

    async with Traffic(gateway) as traffic:
        assert await gateway.metric("sidecar_store_volatile") == 0
        await asyncio.to_thread(getattr(server, fate))
        await until(
            lambda: any("is a standby" in each["problem"] for each in gateway.logged("store_unavailable"))
        )
        await asyncio.to_thread(standby.promote)
        await traffic.flowing()

    await traffic.assert_all_arrive(app)
    assert not gateway.logged("store_wiped")


async def test_a_standby_that_is_not_waited_for_is_a_risk_and_its_loss_is_counted(server, standby, store_on):
    store = store_on(both(server, standby))
    assert "set synchronous_standby_names" in (await store.check()).volatile
    await put(store.queue("shop"), b"kept")
    written = server.sql("SELECT pg_current_wal_lsn()")
    await until(lambda: standby.sql(f"SELECT pg_last_wal_replay_lsn() >= '{written}'") == "t")
    standby.kill()
    for claim in (b"a", b"b", b"c"):
        await put(store.queue("shop"), claim)

    server.kill()
    await asyncio.to_thread(lambda: standby.start().promote())
    await put(store.queue("shop"), b"later")

    for _ in range(2):
        health = await store.check()
        assert (health.problem, health.wipes) == ("", 1) and "it lacks 3 of the events" in health.loss
    assert await counts(store.queue("shop")) == {"pending": 2}


@pytest.mark.parametrize("pooled", [False, True], ids=["direct", "through PgBouncer"])
async def test_without_its_synchronous_standby_it_is_down_and_no_session_is_left_waiting(
    pooled, server, bouncer_for, store_on, monkeypatch
):
    store = store_on((bouncer_for(server) if pooled else server).url)
    await store.check()
    server.set(synchronous_standby_names="absent")

    with monkeypatch.context() as patch:
        patch.setattr(database, "PROMPT_TIMEOUT", 0.3)

        async def names_the_standby():
            return "synchronous_standby_names" in (await store.check()).problem

        await until(names_the_standby)
        # The first is committed on the primary alone, so its duplicates must not be confirmed either.
        for _ in range(4):
            with pytest.raises(StoreUnavailable):
                await store.queue("shop").accept(admission([b"id"]))
    await until(lambda: not server.sql(WAITING))

    server.set(synchronous_standby_names="")
    assert (await store.check()).findings == []


@WAYS
async def test_a_wait_for_the_standby_that_someone_cancels_confirms_nothing(
    claims, server, store_on, monkeypatch
):
    monkeypatch.setattr(database, "PROMPT_TIMEOUT", 60)
    store = store_on(server.url)
    await store.check()
    server.set(synchronous_standby_names="absent")
    accepted = store.queue("shop").accept(admission(claims))

    await until(lambda: server.sql(f"SELECT pg_cancel_backend(pid) FROM ({WAITING}) waiting"))

    with pytest.raises(StoreUnavailable, match="did not confirm"):
        await accepted


@WAYS
async def test_an_event_is_on_disk_even_if_the_server_confirms_early(claims, new_server, store_on):
    server = new_server(synchronous_commit="off", autovacuum="off").start()
    store = store_on(server.url)
    await store.check()
    server.sql("CREATE TABLE control ()")
    writer = int(server.sql("SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'"))
    os.kill(writer, signal.SIGSTOP)

    await put(store.queue("shop"), *claims)
    server.sql("RESET synchronous_commit", "INSERT INTO control DEFAULT VALUES")
    os.kill(writer, signal.SIGKILL)  # The server throws its memory away, and recovers.

    await until(lambda: server.log_text.count("ready to accept connections") == 2)
    assert server.sql("SELECT count(*) FROM control") == "0"
    assert await counts(store.queue("shop")) == {"pending": 1}


async def test_a_server_that_does_not_flush_is_refused_at_first_and_a_warning_later(server, store_on):
    server.set(fsync="off")
    with pytest.raises(StoreRefused, match=r"set fsync = on.*allow_volatile"):
        await store_on(server.url).check()

    allowed, later = (
        await store_on(server.url, allow_volatile=True).check(),
        await store_on(server.url).check(),
    )

    assert (allowed.problem, allowed.volatile_allowed, later.problem) == ("", True, "")
    assert "fsync" in allowed.volatile and "fsync" in later.volatile


async def test_a_dropped_schema_is_made_again_with_an_alarm(shared_postgres, gateway_on, app, name):
    gateways = [await gateway_on(shared_postgres.url) for _ in range(2)]
    for gateway in gateways:
        await gateway.wait_metric("sidecar_store_up", 1)
    assert (await gateways[0].stripe(id="evt_before")).status == 200

    def dropped():  # It can lose a deadlock with the gateways.
        try:
            return shared_postgres.sql(f'DROP SCHEMA "{name}" CASCADE') == ""
        except AssertionError:
            return False

    await until(dropped)

    for number, gateway in enumerate(gateways):
        await gateway.wait_logged("store_wiped", problem="it came back empty")
        async with Traffic(gateway):
            assert (await gateway.stripe(id=f"evt_after_{number}")).status == 200
        assert len(gateway.logged("store_wiped")) == 1
    await until(lambda: {"evt_after_0", "evt_after_1"} <= set(app.event_ids))


@pytest.fixture
def small_disk(server):
    """Holds the tables. When the disk of its log is full, the server stops instead, which is a crash."""
    disk = Disk(server.directory / "disk", mount=True, size=16 * 2**20)
    if not disk.mounted:
        pytest.skip("this user may not mount a tmpfs")
    shutil.chown(disk.directory, server.data.owner())
    server.sql(
        f"CREATE TABLESPACE small LOCATION '{disk.directory}'", "GRANT ALL ON TABLESPACE small TO sidecar"
    )
    server.set(default_tablespace="small")
    yield disk
    server.kill()
    disk.close()


async def test_a_full_disk_is_down_until_it_has_room(server, small_disk, store_on):
    store, stored = store_on(server.url), []
    queue = store.queue("shop")
    await put(queue, b"first")
    assert (await store.check()).findings == []
    small_disk.fill(server.process.pid)

    with pytest.raises(StoreUnavailable, match="give its disk more room"):
        for number in range(1000):
            stored.append(await put(queue, b"%d" % number, body=bytes(3000)))
    for each in (store, store, store_on(server.url)):
        assert "give its disk more room" in (await each.check()).problem

    small_disk.free(server.process.pid)
    assert (await store.check()).findings == []
    await put(queue, b"%d" % number)
    assert len(await lease(queue, 2000)) == len(stored) + 2


async def test_a_distant_server_takes_events_although_its_login_outlasts_a_write(
    shared_postgres, relay_to, store_on, monkeypatch
):
    monkeypatch.setattr(database, "PROMPT_TIMEOUT", 0.6)
    relay, url = await relay_to(shared_postgres)
    relay.delay = 0.03
    queue = store_on(url).queue("shop")
    with pytest.raises(StoreUnavailable):
        await put(queue, b"id")

    async def stored():
        try:
            return await put(queue, b"id")
        except StoreUnavailable:
            return None

    await until(stored)


async def test_a_login_learns_every_type_in_one_step(shared_postgres, store_on, monkeypatch):
    await store_on(shared_postgres.url).check()  # It makes the schema.
    steps, introspect = [], asyncpg.Connection._introspect_types
    monkeypatch.setattr(
        asyncpg.Connection, "_introspect_types", lambda *each: (steps.append(each[0]), introspect(*each))[1]
    )
    queue = store_on(shared_postgres.url).queue("shop")

    await put(queue, b"first")
    assert await move(queue, (await lease(queue))[0], "delivered")

    assert steps and len(steps) == len(set(steps))


async def test_a_large_event_has_time_to_travel(shared_postgres, relay_to, store_on):
    relay, url = await relay_to(shared_postgres)
    store, body = store_on(url), os.urandom(4_000_000)
    await store.check()
    relay.rate = 2_000_000

    await put(store.queue("shop"), b"id", body=body)

    assert (await lease(store.queue("shop")))[0].event.body == body


async def test_a_frozen_gateway_gives_up_its_locks(shared_postgres, store_on):
    frozen, other = store_on(shared_postgres.url), store_on(shared_postgres.url)
    locked = asyncio.Event()

    async def hang(session):
        await session.lock(["records shop"])
        locked.set()
        await asyncio.Future()

    task = asyncio.create_task(frozen.database.write(hang))
    await locked.wait()

    async def written():
        try:
            return await other.queue("shop").records.swap({}, {"key": b"value"})
        except StoreUnavailable:
            return False

    assert not await written()
    await until(written)
    task.cancel()
