"""Accounts take turns at a target."""

import asyncio
from collections import Counter

from harness.waiting import until
from sidecar.store.contract import OUTBOUND, Lease
from sidecar.store.sqlite import session
from tests.support.queues import admission, ids, lease, move, put


def accounts(leased):
    return Counter(each.delivery.account for each in leased)


async def test_a_deep_backlog_delays_no_other_account(queue):
    await asyncio.gather(*(queue.accept(admission(account="deep")) for _ in range(300)))
    await lease(queue, 4)
    await put(queue, account="quiet")

    assert accounts(await lease(queue, 4))["quiet"] == 1


async def test_single_slots_go_round(queue):
    for account in "aaaabbbbcccc":
        await put(queue, account=account)

    served = Counter()
    for _ in range(6):
        served += accounts(await lease(queue, 1))

    assert set(served) == set("abc")


async def test_an_account_goes_in_order_and_within_its_cap(queue):
    stored = [await put(queue, account="acme") for _ in range(5)]
    other = await put(queue, account="full")

    exchanged = await queue.exchange([], Lease("app", 9, 999, 60, per_account=3, busy={"acme": 1, "full": 3}))

    assert ids(exchanged.leased) == stored[:2]
    assert sorted(ids(await lease(queue))) == [*stored[2:], other]


async def test_leases_that_ran_out_go_in_their_accounts_turn_and_within_its_cap(store, queue):
    news = [admission(account=account) for account in "aaabc"]
    for new in news:
        new.lease = 0.05
    ends = max(each.delivery.due for each in await asyncio.gather(*map(queue.accept, news)))

    async def have_run_out():
        return await store.now() > ends

    await until(have_run_out)
    later = await put(queue, account="a")
    exchanged = await queue.exchange([], Lease("app", 9, 999, 60, per_account=2, busy={"b": 2}))

    assert accounts(exchanged.leased) == {"a": 2, "c": 1} and exchanged.next_due == 0
    assert sorted(ids(await lease(queue))) == [news[2].event.id, news[3].event.id, later]


async def test_an_account_with_nothing_due_takes_no_turn(queue):
    for account in "abcdef":
        await put(queue, account=account)
    for leased, state in zip(await lease(queue), ["delivered", "retrying"] * 3, strict=True):
        await move(queue, leased, state, wait=60)
    late = await put(queue, account="z")

    assert ids(await lease(queue, 1)) == [late]


async def test_an_accounts_history_is_whole_at_every_moment(queue, monkeypatch):
    monkeypatch.setattr(session, "MOST_NEW_ENTRIES", 3)
    kept = []

    async def check():
        listed = await queue.scan_account("acme", ["delivered"], limit=99, newest_first=False)
        [usage] = await queue.largest_accounts("history", 9)
        assert (ids(listed), usage.history.events) == (kept, len(kept))
        return listed

    for _ in range(7):
        kept.append(await put(queue, account="acme"))
        await move(queue, (await lease(queue))[0], "delivered")
        *_, newest = await check()
    await queue.remove([newest])
    kept.pop()
    await check()


async def test_an_endpoints_backlog_is_counted(store):
    queue = store.queue(OUTBOUND)
    await put(queue, account="acme", targets=("staging", "production"))
    await put(queue, account="acme", targets=("staging",))

    assert await queue.count_queued(["staging", "production", "unknown"]) == [2, 1, 0]
