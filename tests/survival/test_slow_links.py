"""Redis far away, or behind a narrow link, and the round trips that calls share."""

import asyncio
import time

import pytest
from redis.crc import key_slot as judge_of_slots

from harness.waiting import until
from sidecar.domain.storage import MIB, RedisSettings
from sidecar.store.contract import StoreUnavailable
from sidecar.store.redis.link import Link
from sidecar.store.redis.topology import key_slot
from tests.support.queues import lease, put
from tests.support.stripe_events import route

SILENCE = 0.6


@pytest.fixture
async def link_to():
    links = []

    async def connect(port):
        links.append(Link(RedisSettings("shop", "standalone", (("127.0.0.1", port),))))
        await links[-1].topology.refresh()
        await links[-1].call(b"", ("TIME",))
        return links[-1]

    yield connect
    for link in links:
        await link.topology.close()


def calls_of(redis, command):
    return redis.client.info("commandstats").get(f"cmdstat_{command}", {}).get("calls", 0)


@pytest.mark.slow
async def test_busy_routes_share_their_connections_and_confirmations(pair, store_at):
    primary, _ = pair
    store = store_at(primary.port)
    queues = [store.queue(f"route-{number}") for number in range(1000)]
    await asyncio.gather(*map(put, queues))
    primary.client.config_resetstat()

    ids = await asyncio.gather(*map(put, queues))

    assert 0 < calls_of(primary, "wait") < 30
    assert primary.client.info()["connected_clients"] < 20
    leased = await asyncio.gather(*map(lease, queues))
    assert [each[-1].delivery.id for each in leased] == ids


async def test_a_call_that_fails_or_is_given_up_harms_no_other_in_its_round_trip(start_redis, link_to):
    redis = start_redis()
    link = await link_to(redis.port)
    redis.client.set("text", "x")

    keys = [b"text" if number == 5 else b"%d" % number for number in range(10)]
    calls = [
        asyncio.ensure_future(link.call(key, ("INCRBY", key, at), confirm="must"))
        for at, key in enumerate(keys)
    ]
    await asyncio.sleep(0)
    calls[2].cancel()
    replies = await asyncio.gather(*calls, return_exceptions=True)

    assert "not an integer" in str(replies[5])
    assert [reply for reply in replies if isinstance(reply, int)] == [0, 1, 3, 4, 6, 7, 8, 9]


async def test_a_slow_call_holds_up_no_other(start_redis, link_to):
    link = await link_to(start_redis().port)

    slow = asyncio.ensure_future(link.call(b"list", ("BLPOP", "list", 0), timeout=30))
    await asyncio.sleep(0)
    await link.call(b"list", ("RPUSH", "list", "only this ends it"), timeout=30)

    assert await slow == [b"list", b"only this ends it"]


@pytest.mark.parametrize("fault", ["silence", "cut"])
async def test_nothing_is_sent_again(fault, start_redis, relay_to, link_to):
    redis = start_redis()
    relay, _ = await relay_to(redis)
    link = await link_to(relay.port)
    await link.call(b"count", ("INCR", "count"))

    relay.losing_replies = True
    call = asyncio.ensure_future(link.call(b"count", ("INCR", "count"), timeout=SILENCE))
    await until(lambda: redis.client.get("count") == b"2")
    if fault == "cut":
        relay.cut()
    with pytest.raises(StoreUnavailable):
        await call
    relay.losing_replies = False

    assert await link.call(b"count", ("INCR", "count")) == 3


async def test_scripts_that_redis_has_forgotten_are_brought_again(start_redis, store_at):
    redis = start_redis()
    store = store_at(redis.port)
    queues = [store.queue(f"route-{number}") for number in range(20)]
    await asyncio.gather(*map(put, queues))
    await store.ready(queues, 0)
    redis.client.script_flush()

    await asyncio.gather(*map(put, queues))

    assert all(readiness.due for readiness in await store.ready(queues, 0))


@pytest.mark.slow
@pytest.mark.parametrize("direction", ["request", "reply"])
async def test_bytes_on_their_way_are_no_timeout_and_hold_up_no_small_call(
    direction, start_redis, relay_to, link_to
):
    redis = start_redis()
    relay, _ = await relay_to(redis)
    link = await link_to(relay.port)
    body = bytes(range(256)) * 8192
    redis.client.set("large", body)
    relay.rate = len(body) / (3 * SILENCE)

    command = ("GET", "large") if direction == "reply" else ("SET", "copy", body)
    large = asyncio.ensure_future(link.call(b"large", command, timeout=SILENCE))
    await asyncio.sleep(0)
    for count in range(1, 4):
        assert await link.call(b"small", ("INCR", "small"), timeout=SILENCE) == count
    assert not large.done()

    assert await large == body or redis.client.get("copy") == body


async def test_the_lease_of_a_large_event_shares_no_round_trip(start_redis, relay_to, store_at):
    relay, _ = await relay_to(start_redis())
    store = store_at(relay.port)
    first, large, small = map(store.queue, ("first", "large", "small"))
    await asyncio.gather(put(first), put(large, body=bytes(4 * MIB)), put(small))
    relay.rate = MIB

    leases = [asyncio.ensure_future(lease(queue)) for queue in (first, large, small)]

    assert len(await leases[2]) == 1 and not leases[1].done()
    relay.rate = 0
    assert len((await leases[1])[0].event.body) == 4 * MIB


@pytest.mark.slow
async def test_a_large_request_to_a_silent_server_gets_no_more_time(start_redis, link_to):
    redis = start_redis()
    link = await link_to(redis.port)
    redis.freeze()

    # On a link that is merely slow, it would be given minutes.
    with pytest.raises(StoreUnavailable, match="did not answer"):
        await asyncio.wait_for(link.call(b"key", ("SET", "key", bytes(20 * MIB)), timeout=SILENCE), 10)


async def test_a_stall_of_this_process_is_not_blamed_on_redis(start_redis, link_to):
    link = await link_to(start_redis().port)

    call = asyncio.ensure_future(link.call(b"key", ("INCR", "key"), timeout=0.05))
    await asyncio.sleep(0)
    time.sleep(0.1)

    assert await call == 1


@pytest.mark.slow
async def test_a_backlog_behind_a_narrow_link_is_delivered_on_first_attempts(
    start_redis, relay_to, gateway_on, app
):
    relay, url = await relay_to(start_redis())
    gateway = await gateway_on(url, timers={"store.redis.queue.EXCHANGE_TIMEOUT": 1.0})
    async with gateway.store() as store:
        await store.queue("stripe").set_paused(True)
        relay.rate = 1_500_000
        answers = await asyncio.gather(
            *(gateway.stripe(id=f"evt_{n}", padding="x" * 900_000) for n in range(4))
        )
        await store.queue("stripe").set_paused(False)

    assert {answer.result for answer in answers} == {(200, "accepted")}
    await gateway.wait_state("delivered", 4)
    assert [delivery.attempts for delivery in await gateway.deliveries("delivered")] == [1] * 4
    assert not gateway.logged("store_unavailable")


@pytest.mark.slow
async def test_many_routes_on_a_distant_redis_take_events_from_the_start(pair, relay_to, start_gateway):
    relay, url = await relay_to(pair[0])
    relay.delay = 0.1
    routes = {f"route-{number}": route(path=f"/{number}") for number in range(500)}
    gateway = await start_gateway(name="shop", store=url, routes=routes, real=True)

    answers = await asyncio.gather(*(gateway.stripe(path=f"/{number}") for number in range(500)))

    assert {answer.result for answer in answers} == {(200, "accepted")}
    await gateway.wait_state("delivered", 500)
    assert not gateway.logged("store_unavailable")


@pytest.mark.parametrize(
    "key", [b"plain", b"a:{tag}:b", b"{}{tag}", b"{open", b"}{a}{b}", b"{{a}}", b"{\xff}", b""]
)
def test_keys_fall_into_the_slots_that_redis_gives_them(key):
    assert key_slot(key) == judge_of_slots(key)
