"""A replica that cannot keep up stops intake for a few seconds, and not again."""

import asyncio

import pytest

from harness.waiting import wait_for
from sidecar.store.contract import StoreUnavailable
from sidecar.store.redis.replicas import GRACE_SECONDS, RELAPSE_SECONDS, TRIALS_AFTER_RELAPSE, Replicas
from tests.support import github_events
from tests.support.queues import lease, put
from tests.support.resending import resend
from tests.support.traffic import Traffic


@pytest.fixture
async def trio(pair, start_redis, relay_to):
    """A primary with two replicas, and the relay through which one of them follows it."""
    primary, _ = pair
    relay, _ = await relay_to(primary)
    start_redis(replicaof=f"127.0.0.1 {relay.port}")
    await asyncio.to_thread(wait_for, lambda: primary.has_replicas(2), "the replicas")
    return primary, relay


@pytest.mark.slow
async def test_intake_resumes_without_a_distant_replica_and_waits_again_once_it_is_near(
    trio, gateway_on, app
):
    primary, relay = trio
    gateway = await gateway_on(primary.url, timers={"store.redis.replicas.GRACE_SECONDS": 2.5})
    await resend(gateway, "evt_first")

    relay.delay = 0.6
    assert (await gateway.stripe(id="evt_refused")).result == (503, "store_unavailable")
    assert "1 of 2 replicas" in (await gateway.wait_logged("store_unavailable"))[-1]["problem"]

    async with Traffic(gateway):
        await gateway.wait_metric("sidecar_store_up", 1)
        assert (await github_events.post(gateway)).result == (200, "accepted")
        assert (await gateway.command("check", "--connect")).returncode == 0
    assert len(gateway.logged("store_recovered")) == 1

    relay.delay = 0
    with primary.client.monitor() as monitor:
        await asyncio.to_thread(
            wait_for, lambda: "WAIT 2 1000" in monitor.next_command()["command"], "both", every=0
        )


@pytest.mark.slow
async def test_a_process_that_starts_beside_a_distant_replica_is_not_refused(trio, store_at):
    primary, relay = trio
    relay.delay = 0.6

    await put(store_at(primary.port).queue("shop"))


@pytest.mark.slow
async def test_the_time_that_a_primary_was_frozen_is_not_held_against_its_replicas(
    trio, store_at, monkeypatch
):
    monkeypatch.setattr("sidecar.store.redis.replicas.GRACE_SECONDS", 2.5)
    monkeypatch.setattr("sidecar.store.redis.queue.EXCHANGE_TIMEOUT", 3.0)
    primary, relay = trio
    queue = store_at(primary.port).queue("shop")
    await put(queue)

    primary.freeze()
    relay.stop()  # As if that replica were promoted.
    leasing = asyncio.ensure_future(lease(queue))
    await asyncio.sleep(1)
    primary.thaw()
    await leasing

    with pytest.raises(StoreUnavailable, match="1 of 2 replicas"):
        await put(queue)


def two_replicas():
    replicas = Replicas()
    replicas.note_trial(2, 0, 0)
    return replicas


def fall_short(replicas, *ends):
    expected = []
    for end in ends:
        replicas.note_wait(1, end - 1, end)
        expected.append(replicas.expected)
    return expected


def test_a_replica_counts_until_it_has_failed_to_confirm_for_the_grace_period():
    assert fall_short(two_replicas(), 1, 2, GRACE_SECONDS - 0.1, GRACE_SECONDS) == [2, 2, 2, 1]


def test_one_that_fails_now_and_then_is_dropped_but_not_one_that_fails_rarely():
    assert fall_short(two_replicas(), 1, 4, 7) == [2, 2, 1]
    assert fall_short(two_replicas(), 1, 11, 21) == [2, 2, 2]


def test_one_that_sentinel_could_promote_counts_though_it_has_left():
    replicas = Replicas()
    replicas.note_trial(1, 1, 0)

    assert replicas.expected == 2


@pytest.mark.parametrize(("after", "trials"), [(1, TRIALS_AFTER_RELAPSE), (RELAPSE_SECONDS, 1)])
def test_one_that_relapses_at_once_must_prove_itself_for_longer(after, trials):
    replicas = two_replicas()
    fall_short(replicas, 1, 3, 5)
    replicas.note_trial(2, 0, 10)
    assert fall_short(replicas, *(10 + after + end for end in (1, 3, 5))) == [2, 2, 1]

    expected = []
    for now in range(100, 100 + trials):
        replicas.note_trial(2, 0, now)
        expected.append(replicas.expected)

    assert expected == [1] * (trials - 1) + [2]
