"""A 200 must outlast Redis: its persistence, its replicas and its failovers."""

import asyncio
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.topologies import RedisCluster, SentinelGroup
from harness.waiting import until, wait_for
from tests.support.resending import resend
from tests.support.traffic import Traffic

EVICTING = {"maxmemory": "100mb", "maxmemory_policy": "volatile-lru"}


@pytest.mark.parametrize(
    ("options", "fix"), [({"appendonly": "no"}, "appendonly yes"), (EVICTING, "noeviction")]
)
async def test_a_volatile_redis_is_refused_on_first_use(options, fix, start_redis, gateway_on):
    redis = start_redis(**options)
    gateway = await gateway_on(redis.url, started=False)

    refusal = await gateway.command("check", "--connect")

    assert refusal.returncode == 1
    assert fix in refusal.stdout + refusal.stderr
    # As a native sidecar it must start all the same, or the application never would.
    await gateway.start()
    assert (await gateway.admin("GET", "/readyz")).status == 200
    assert (await gateway.stripe()).result == (503, "store_unavailable")
    problem = (await gateway.wait_logged("store_unavailable"))[-1]["problem"]
    assert fix in problem and "allow_volatile" in problem
    assert await gateway.metric("sidecar_store_up") == 0
    assert redis.client.dbsize() == 0

    allowed = await gateway_on(redis.url, allow_volatile=True)
    assert await resend(allowed, "evt_1") == "accepted"
    await allowed.wait_metric("sidecar_store_volatile", 1)


async def test_a_volatile_redis_that_comes_up_late_gets_no_event_until_it_is_fixed(start_redis, gateway_on):
    redis = start_redis(**EVICTING)
    redis.kill()
    gateway = await gateway_on(redis.url)
    redis.start()

    await until(lambda: "noeviction" in gateway.log_text)
    assert (await gateway.stripe()).result == (503, "store_unavailable")

    redis.client.config_set("maxmemory-policy", "noeviction")
    assert await resend(gateway, "evt_1") == "accepted"


async def test_volatility_found_later_is_a_warning_also_after_a_restart(start_redis, gateway_on):
    redis = start_redis()
    gateway = await gateway_on(redis.url)
    await resend(gateway, "evt_1")

    redis.client.config_set("appendonly", "no")
    await gateway.wait_logged("store_volatile")
    await gateway.stop()
    await gateway.start()

    assert await resend(gateway, "evt_2") == "accepted"
    await gateway.wait_metric("sidecar_store_volatile", 1)


@pytest.mark.slow
async def test_killing_redis_during_an_fsync_loses_nothing(
    start_redis, gateway_on, app, tmp_path, monkeypatch
):
    compiler = shutil.which("cc") or pytest.skip("a C compiler is not installed")
    library = tmp_path / "slow_fsync.so"
    subprocess.run(
        [compiler, "-shared", "-fPIC", "-o", library, Path(__file__).with_name("slow_fsync.c")], check=True
    )
    with monkeypatch.context() as patch:
        patch.setenv("LD_PRELOAD", str(library))
        redis = start_redis()
    await app.stop()
    gateway = await gateway_on(redis.url)

    async with Traffic(gateway) as traffic:
        await until(lambda: redis.client.info("persistence")["aof_buffer_length"])
        await asyncio.sleep(0.2)  # Time for any 200 that should not be given.
        redis.kill()
    redis.start()

    await traffic.assert_all_arrive(app)


@pytest.mark.slow
async def test_no_200_until_the_replica_has_the_event_not_even_for_its_duplicate(pair, gateway_on):
    primary, replica = pair
    gateway = await gateway_on(primary.url)
    await resend(gateway, "evt_0")

    replica.freeze()
    assert [(await gateway.stripe()).result for _ in range(2)] == [(503, "store_unavailable")] * 2
    replica.thaw()

    assert await resend(gateway, "evt_1") == "duplicate"


@pytest.mark.slow
async def test_wait_replicas_drops_only_when_it_is_told_to(pair, gateway_on, app):
    primary, replica = pair
    await app.stop()
    gateway = await gateway_on(primary.url)
    await resend(gateway, "evt_0")
    await gateway.stop()
    replica.kill()

    await gateway.start()
    await app.start()

    await gateway.wait_state("delivered", 1)
    assert (await gateway.stripe()).result == (503, "store_unavailable")
    await until(lambda: "0 of 1 replicas" in str(gateway.logged("store_unavailable")))
    assert await resend(await gateway_on(primary.url, wait_replicas=0), "evt_2") == "accepted"


@pytest.mark.slow
async def test_a_replica_that_joined_later_is_waited_for_while_it_is_there(start_redis, gateway_on):
    primary = start_redis(repl_diskless_sync_delay=0)
    gateway = await gateway_on(primary.url)
    await resend(gateway, "evt_0")
    replica = start_redis(replicaof=f"127.0.0.1 {primary.port}")

    async with Traffic(gateway) as traffic:
        # Trials of the replica use WAIT too, but only once for each check.
        await until(lambda: primary.client.info("commandstats").get("cmdstat_wait", {}).get("calls", 0) > 50)
        replica.freeze()
        await gateway.wait_logged("request", outcome="store_unavailable")
        await traffic.flowing()


@pytest.mark.parametrize("replicas", [1, 2])
@pytest.mark.slow
async def test_a_forced_sentinel_failover_loses_nothing(replicas, start_group, gateway_on, app):
    group = start_group(SentinelGroup, replicas=replicas)
    await app.stop()
    gateway = await gateway_on(group.url)
    old = group.primary

    async with Traffic(gateway) as traffic:
        await asyncio.to_thread(group.force_failover)
        await until(lambda: group.primary is not old)
        await traffic.flowing()

    await traffic.assert_all_arrive(app)
    assert not gateway.logged("store_wiped")


@pytest.mark.slow
async def test_sentinels_and_a_spare_replica_may_fail(start_group, gateway_on, app):
    group = start_group(SentinelGroup, replicas=2)
    await app.stop()
    group.sentinels[0].freeze()
    gateway = await gateway_on(group.url)

    async with Traffic(gateway) as traffic:
        group.replicas[0].kill()
        await traffic.flowing()
        for sentinel in group.sentinels:
            sentinel.kill()
        await gateway.wait_metric("sidecar_store_unchecked", 1)
        await traffic.flowing()
        assert "a failover would not be followed" in gateway.logged("store_unchecked")[-1]["problem"]
        await gateway.wait_metric("sidecar_store_up", 1)

    await traffic.assert_all_arrive(app)


@pytest.mark.parametrize("info", ["+info", "-info"])
@pytest.mark.slow
async def test_a_failover_behind_one_name_is_followed(info, pair, relay_to, gateway_on):
    """As on a managed service: open connections stay with the old primary, which has become a replica."""
    primary, replica = pair
    for server in pair:
        server.client.execute_command("ACL", "SETUSER", "shop", "on", ">secret", "~*", "+@all", info)
    relay, url = await relay_to(primary)
    gateway = await gateway_on(url, username="shop", password="secret", wait_replicas=1)
    await resend(gateway, "evt_1")

    replica.client.config_set("repl-diskless-sync-delay", 0)
    replica.client.replicaof("NO", "ONE")
    primary.client.replicaof("127.0.0.1", replica.port)
    relay.to_port = replica.port

    assert await resend(gateway, "evt_1") == "duplicate"


@pytest.mark.slow
async def test_a_lost_reply_gives_503_and_one_delivery(start_redis, relay_to, gateway_on, app):
    relay, url = await relay_to(start_redis())
    gateway = await gateway_on(url, timers={"delivery.policy.LEASE_SECONDS": 3.0})
    await resend(gateway, "evt_0")
    await gateway.wait_state("delivered", 1)

    relay.losing_replies = True
    assert (await gateway.stripe(id="evt_1")).result == (503, "store_unavailable")
    relay.losing_replies = False

    await resend(gateway, "evt_1")
    await gateway.wait_state("delivered", 2)
    assert app.event_ids == ["evt_0", "evt_1"]


@pytest.mark.slow
async def test_a_slot_that_is_half_moved_takes_no_event_and_loses_none(start_group, gateway_on, app):
    cluster = start_group(RedisCluster)
    await app.stop()
    gateway = await gateway_on(cluster.url)

    def refusing():
        wait_for(lambda: gateway.logged("request", outcome="store_unavailable"), "a refusal")

    async with Traffic(gateway) as traffic:
        await asyncio.to_thread(cluster.move_slot, b"{stripe}", refusing)
        await traffic.flowing()

    await traffic.assert_all_arrive(app)
    assert await resend(gateway, min(traffic.acknowledged)) == "duplicate"
    assert not gateway.logged("store_wiped")


@pytest.mark.slow
async def test_a_cluster_is_found_past_a_seed_that_was_reset(start_group, gateway_on):
    cluster = start_group(RedisCluster)
    blank = RedisCluster(cluster.servers[0].directory).servers[0].start()
    try:
        gateway = await gateway_on(cluster.url.replace("//", f"//127.0.0.1:{blank.port},"))
        assert await resend(gateway, "evt_1") == "accepted"
    finally:
        blank.kill()
