"""What a provider waits for gets a connection, whatever else is going on."""

import asyncio

import pytest

from harness.waiting import until
from sidecar.store.contract import StoreUnavailable
from sidecar.store.postgres import database
from sidecar.store.postgres.session import PostgresSession
from tests.support.queues import lease, put

pytestmark = pytest.mark.slow

AWAITED = pytest.mark.parametrize(
    "awaited",
    [
        lambda queue: put(queue, b"second"),
        lambda queue: put(queue, b"second", lane="customer", rank="1"),
        lambda queue: queue.claims.swap(b"token", None, "body", 60),
        lambda queue: queue.records.get(["tenant"]),
    ],
    ids=["an event", "an ordered event", "a token", "a tenant"],
)


@pytest.fixture
def slow_logins(monkeypatch):
    """From the call on, no login ends until the event that it returns is set."""

    def begin():
        may_go_on, connect = asyncio.Event(), database.connect

        async def slow_login(*arguments):
            await may_go_on.wait()
            return await connect(*arguments)

        monkeypatch.setattr(database, "connect", slow_login)
        return may_go_on

    return begin


@AWAITED
async def test_other_work_leaves_it_a_connection_while_a_login_is_slow(
    awaited, shared_postgres, store_on, slow_logins
):
    store = store_on(shared_postgres.url)
    queue = store.queue("shop")
    await put(queue, b"first")
    [first] = await queue.deliveries([await put(queue, state="dead")])
    store.database._pool.discard_idle()
    await put(queue, b"again")
    may_go_on = slow_logins()
    chores = asyncio.gather(store.database.read(lambda _: may_go_on.wait()), queue.remove([first]))

    await awaited(queue)

    may_go_on.set()
    assert await chores == [True, [first]]


async def test_a_search_that_times_out_does_not_close_it(shared_postgres, store_on, slow_logins):
    store = store_on(shared_postgres.url)
    await put(store.queue("shop"), b"first")

    async def too_slow(session):
        slow_logins()
        raise TimeoutError

    with pytest.raises(StoreUnavailable, match="did not answer"):
        await store.database.read(too_slow)

    assert await put(store.queue("shop"), b"second")


async def test_one_is_left_to_it_when_the_server_allows_no_more(shared_postgres, store_on, name):
    shared_postgres.sql(f"""CREATE USER "{name}" PASSWORD 'secret' IN ROLE sidecar CONNECTION LIMIT 2""")
    store, may_go_on = store_on(shared_postgres.url.replace("sidecar", name)), asyncio.Event()
    await put(store.queue("shop"), b"first")
    chores = asyncio.gather(*(store.database.read(lambda _: may_go_on.wait()) for _ in range(2)))
    await until(lambda: store.database._pool._failed_at > 0)

    await put(store.queue("shop"), b"second")

    may_go_on.set()
    assert await chores == [True, True]


async def test_one_routes_lease_does_not_wait_for_anothers(shared_postgres, store_on, monkeypatch):
    store, is_asked, may_go_on = store_on(shared_postgres.url), asyncio.Event(), asyncio.Event()
    due = PostgresSession.due

    async def slow_for_one(session, queries, now):
        if queries[0].queue == "slow":
            is_asked.set()
            await may_go_on.wait()
        return await due(session, queries, now)

    monkeypatch.setattr(PostgresSession, "due", slow_for_one)
    for route in ("slow", "other"):
        await put(store.queue(route), b"id")
    slow = asyncio.create_task(lease(store.queue("slow")))
    await is_asked.wait()

    assert len(await asyncio.wait_for(lease(store.queue("other")), 30)) == 1

    may_go_on.set()
    assert len(await slow) == 1
