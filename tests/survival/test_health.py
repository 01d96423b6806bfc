"""A store is up only if a confirmed write succeeds, and every place that reports on it says the same."""

import asyncio
import html
import re
import shutil
from pathlib import Path

import pytest

from harness.topologies import RedisCluster
from harness.waiting import until, wait_for
from sidecar.gateway import store_watch
from sidecar.store.health import Health
from sidecar.store.redis.info import parse_info
from tests.support.queues import put
from tests.support.resending import resend
from tests.support.stripe_events import route

TOKEN = "a-token-for-the-console"
LOGIN = {"username": "shop", "password": "secret"}
LUA = Path(__file__).parents[2] / "sidecar/store/redis/lua"


def set_user(redis, rules="~* +@all"):
    redis.client.execute_command("ACL", "SETUSER", "shop", "reset", "on", ">secret", *rules.split())


def without(*fields):
    """Renames fields of INFO, and keeps the reply's length."""
    pattern = re.compile(rf"(?<=\n)(?=(?:{'|'.join(fields)}):).".encode())
    return lambda data: pattern.sub(b"_", data)


@pytest.fixture
def watched(start_gateway, new_app):
    """A gateway, and a function that waits until its console and `notify` both show a text."""

    async def start(url, **store):
        chat = await new_app().start()
        gateway = await start_gateway(
            name="shop",
            store={"url": url, **store},
            routes={"stripe": route()},
            notify=chat.url,
            admin={"token": TOKEN},
            timers={"alerts.monitor.STORE_GRACE": 0.1, "alerts.notifier.DIGEST_GAP": 0.1},
        )

        async def shown(text):
            await until(lambda: any(text in received.json["text"] for received in chat.received))
            form = {"Content-Type": "application/x-www-form-urlencoded"}
            signed_in = await gateway.admin("POST", "/console/sign-in", f"token={TOKEN}", form)
            cookie = {"Cookie": signed_in.headers["Set-Cookie"].partition(";")[0]}
            assert text in html.unescape(
                (await gateway.admin("GET", "/console/", None, cookie)).body.decode()
            )

        return gateway, shown

    return start


@pytest.mark.parametrize(
    ("fault", "cure", "named"),
    [
        ("CONFIG SET min-replicas-to-write 2", "CONFIG SET min-replicas-to-write 0", "min-replicas-to-write"),
        ("ACL SETUSER shop -hsetnx", "ACL SETUSER shop +hsetnx", "denies HSETNX"),
        ("ACL SETUSER shop -wait", "ACL SETUSER shop +wait", "store.wait_replicas: 0"),
    ],
)
@pytest.mark.slow
async def test_a_redis_that_reads_but_takes_no_event_is_down_everywhere(fault, cure, named, pair, watched):
    primary, _ = pair
    set_user(primary)
    gateway, shown = await watched(primary.url, **LOGIN)
    await resend(gateway, "evt_1")
    await gateway.wait_metric("sidecar_store_up", 1)

    primary.client.execute_command(*fault.split())

    assert (await gateway.stripe(id="evt_2")).result == (503, "store_unavailable")
    await gateway.wait_metric("sidecar_store_up", 0)
    await shown(named)
    assert named in gateway.logged("store_unavailable")[-1]["problem"]
    check = await gateway.command("check", "--connect")
    assert (check.returncode, named in check.stderr) == (1, True)

    primary.client.execute_command(*cure.split())
    await gateway.wait_metric("sidecar_store_up", 1)
    await resend(gateway, "evt_2")


async def test_a_redis_without_wait_is_down_until_it_is_not_asked_to(start_redis, store_at):
    primary = start_redis(repl_diskless_sync_delay=0, rename_command='WAIT ""')
    start_redis(replicaof=f"127.0.0.1 {primary.port}")
    wait_for(lambda: primary.replication["connected_slaves"], "the replica")

    assert "refused WAIT" in (await store_at(primary.port).check()).problem
    store = store_at(primary.port, wait_replicas=0)
    assert (await store.check()).problem == ""
    await put(store.queue("shop"))


@pytest.mark.parametrize("fault", ["maxmemory", "disk"])
async def test_a_redis_out_of_memory_or_disk_is_down(fault, start_redis, store_at):
    redis = start_redis(save="3600 1")
    store = store_at(redis.port)
    assert (await store.check()).problem == ""

    if fault == "maxmemory":
        redis.client.config_set("maxmemory", 1)
    else:
        shutil.rmtree(redis.directory)
        redis.client.bgsave()
        wait_for(lambda: redis.client.info()["rdb_last_bgsave_status"] == "err", "the save to fail")

    assert fault in (await store.check()).problem


async def test_every_command_that_an_event_needs_is_tried_before_any_event(start_redis, store_at):
    redis = start_redis()
    scripts = ("prelude", "counting", "queueing", "terms", "accept", "exchange", "ready", "swap_claims")
    source = "".join((LUA / f"{name}.lua").read_text() for name in scripts)
    set_user(redis)
    await store_at(redis.port, **LOGIN).check()

    for command in {*re.findall(r"call\('([A-Z]+)'", source), "EVAL", "EVALSHA", "MGET"}:
        set_user(redis, f"~* +@all -{command}")
        store = store_at(redis.port, **LOGIN)
        problem = (await store.check([store.queue("shop", "events")])).problem
        assert command in problem.upper() and "ACL" in problem


@pytest.mark.parametrize(
    ("rules", "named"),
    [("~shop:*", "route feed: add ~shop:* ~events"), ("~shop:{_* ~shop:{feed}* ~*events*", "route stripe")],
)
async def test_a_key_that_the_user_may_not_use_is_named(rules, named, start_redis, store_at):
    redis = start_redis()
    set_user(redis, f"{rules} +@all")
    store = store_at(redis.port, **LOGIN)
    queues = [store.queue("stripe"), store.queue("feed", "events")]

    assert named in (await store.check(queues)).problem
    assert (await store.check([queue for queue in queues if queue.route not in named])).problem == ""


async def test_a_stream_whose_key_holds_something_else_is_named(start_redis, store_at):
    redis = start_redis()
    redis.client.set("events", "text")
    store = store_at(redis.port)

    assert "change `to.stream` of route feed" in (await store.check([store.queue("feed", "events")])).problem


@pytest.mark.slow
async def test_each_primary_of_a_cluster_is_tried(start_group, store_at):
    cluster = start_group(RedisCluster)
    store = store_at(cluster.servers[0].port, topology="cluster")
    assert (await store.check()).problem == ""

    for server in cluster.servers:
        server.client.config_set("min-replicas-to-write", 1)
        assert f":{server.port} refuses writes" in (await store.check()).problem
        server.client.config_set("min-replicas-to-write", 0)


async def test_an_idle_check_costs_the_same_few_commands_for_any_number_of_routes(start_redis, store_at):
    redis = start_redis()
    store = store_at(redis.port)
    queues = [store.queue(f"route-{number}") for number in range(2000)]
    await store.check(queues)
    redis.client.config_resetstat()

    for _ in range(10):
        assert (await store.check(queues)).problem == ""

    assert redis.client.info("stats")["total_commands_processed"] < 10 * 20


@pytest.mark.parametrize(
    ("fields", "risk"),
    [
        ("maxmemory:0 maxmemory_policy:allkeys-lru aof_enabled:1", ""),
        ("maxmemory:9 maxmemory_policy:noeviction aof_enabled:0 connected_slaves:1", ""),
        ("maxmemory_policy:noeviction connected_slaves:1", ""),
        ("maxmemory_policy:allkeys-lru aof_enabled:1", "can evict keys (allkeys-lru)"),
        ("maxmemory:9 aof_enabled:1", "does not say whether it evicts"),
        ("maxmemory:unlimited aof_enabled:1", "does not say whether it evicts"),
        ("maxmemory:0 connected_slaves:0", "neither a replica nor whether it keeps an AOF"),
        ("maxmemory:0 aof_enabled:0", "neither AOF nor a replica"),
        ("", "noeviction; and it shows neither"),
    ],
)
def test_what_info_leaves_out_is_not_taken_as_safe(fields, risk):
    volatile = parse_info("Redis", "\r\n".join(fields.split())).volatile

    assert risk in volatile if risk else not volatile


@pytest.mark.parametrize(
    ("hidden", "named"),
    [(("maxmemory", "maxmemory_policy"), "maxmemory-policy"), (("aof_enabled",), "appendonly")],
)
async def test_a_redis_that_hides_its_settings_takes_no_event_unasked(
    hidden, named, start_redis, relay_to, watched
):
    relay, url = await relay_to(start_redis())
    relay.edit_replies = without(*hidden)
    gateway, shown = await watched(url)

    assert (await gateway.stripe()).result == (503, "store_unavailable")
    await shown(named)
    await shown("store.allow_volatile")
    assert (await gateway.command("check", "--connect")).returncode == 1


async def test_evictions_raise_the_alarm_though_the_policy_is_hidden(start_redis, relay_to, watched, app):
    redis = start_redis(maxmemory="4mb", maxmemory_policy="allkeys-lru")
    relay, url = await relay_to(redis)
    relay.edit_replies = without("maxmemory", "maxmemory_policy")
    gateway, shown = await watched(url, allow_volatile=True)
    await resend(gateway, "evt_1")
    await gateway.wait_metric("sidecar_store_volatile", 1)

    for number in range(100):
        redis.client.set(f"cache:{number}", bytes(50_000))

    await until(lambda: any("evicted keys" in line["problem"] for line in gateway.logged("store_wiped")))
    assert await gateway.metric("sidecar_store_wipes_total") >= 1
    await shown("The store has lost data")


@pytest.mark.slow
async def test_volatility_found_later_is_told_unless_it_is_allowed(start_redis, watched):
    redis = start_redis()
    gateway, shown = await watched(redis.url)
    allowing, _ = await watched(redis.url, allow_volatile=True)
    await resend(gateway, "evt_1")

    redis.client.config_set("appendonly", "no")

    await shown("set appendonly yes")
    await allowing.wait_metric("sidecar_store_volatile", 1)
    assert not allowing.logged("notified")
    assert "set appendonly yes" in (await gateway.command("check", "--connect")).stderr


async def test_a_check_that_hangs_does_not_leave_the_store_up(monkeypatch):
    class Stalling:
        async def require_whole(self):
            pass

        checks, moving = 0, asyncio.Event()

        async def check(self, queues):
            self.checks += 1
            await self.moving.wait()
            return Health()

    monkeypatch.setattr(store_watch, "CHECK_TIMEOUT", 0.01)
    store, problems = Stalling(), []
    watch = store_watch.StoreWatch(store, list)
    assert watch.health.problem

    for step in (store.moving.set, store.moving.clear, store.moving.clear, store.moving.set):
        step()
        await watch.check()
        problems.append("did not finish a check" in watch.health.problem)

    assert (problems, store.checks) == ([False, True, True, False], 2)
