"""What an operation costs a SQL store does not grow with what the store holds, or has held."""

import asyncio
import itertools

import pytest
from msgspec.structs import replace

from harness.postgres import PostgresServer
from sidecar.domain.events import GROUPS
from sidecar.domain.storage import PostgresSettings, Retention, SqliteSettings
from sidecar.store import open_store
from sidecar.store.contract import Change, Lease
from sidecar.store.sql import terms
from sidecar.store.sqlite import session
from sidecar.store.sqlite.database import SqliteDatabase
from tests.support.queues import admission, lease, put

pytestmark = pytest.mark.slow

POPULAR = b"customer"
BELIEVE_LARGER = "UPDATE pg_class SET reltuples = reltuples * 20 WHERE relnamespace = 'shop'::regnamespace"
numbers = itertools.count()


@pytest.fixture
async def sqlite(tmp_path, monkeypatch):
    """The store, and its cost so far in hundreds of instructions of its virtual machine."""
    steps, connect = itertools.count(), SqliteDatabase._connect

    def counting(database):
        connection = connect(database)
        connection.set_progress_handler(lambda: next(steps) < 0, 100)
        return connection

    monkeypatch.setattr(SqliteDatabase, "_connect", counting)
    monkeypatch.setattr(session, "MOST_NEW_ENTRIES", 50)
    store = open_store(SqliteSettings(tmp_path))
    yield store, lambda: next(steps)
    await store.close()


@pytest.fixture
async def postgres():
    """The store, and its cost so far in pages. It makes its plans while it is empty, and is never vacuumed again."""
    server = PostgresServer(shared_preload_libraries="pg_stat_statements", autovacuum="off").start()
    store = open_store(
        PostgresSettings("shop", (("127.0.0.1", server.port),), "postgres", "sidecar", "secret")
    )
    await store.check()
    server.sql("CREATE EXTENSION pg_stat_statements", "VACUUM ANALYZE")
    pages = "SELECT sum(shared_blks_hit + shared_blks_read) FROM pg_stat_statements WHERE userid != 10"
    store.server = server
    yield store, lambda: int(server.sql(pages))
    await store.close()
    server.remove()


@pytest.fixture(params=["sqlite", "postgres"])
def measured(request):
    return request.getfixturevalue(request.param)


def new(**fields):
    number = next(numbers)
    return admission(
        [b"%d" % number], terms=number.to_bytes(8) + POPULAR, rank=f"{number:09}", ttl=999, **fields
    )


async def deliver(queue, count, **fields):
    """Leaves one on its way, as there always is under load."""
    await asyncio.gather(*(queue.accept(new(**fields)) for _ in range(count)))
    leased = await lease(queue, count)
    done = [
        Change(replace(each.delivery, state="delivered"), 0, 999 * bool(each.delivery.lane))
        for each in leased
    ]
    await queue.exchange(done[1:] if count > 9 else done, Lease("app", 0, 0, 60))
    return leased


async def grow(store, rounds):
    queue = store.queue("shop")
    for _ in range(rounds):
        await deliver(queue, 250)
        await deliver(queue, 250, account="acme")
        waiting = [{"lane": "deep"}, {"account": "deep"}, {"state": "dead"}, {}] * 50
        await asyncio.gather(*(queue.accept(new(targets=("down",), **fields)) for fields in waiting))
        await store.upkeep()


async def costs(store, cost):
    queue = store.queue("shop")
    [some] = await deliver(queue, 1)
    many = [some.event.id, *(f"{number:024}" for number in range(200))]
    await store.search(POPULAR, limit=1)
    operations = {
        "deliver": lambda: deliver(queue, 3),
        "deliver in order": lambda: deliver(queue, 1, lane=f"lane{next(numbers)}"),
        "deliver for a tenant": lambda: deliver(queue, 3, account="acme"),
        "join a deep lane": lambda: queue.accept(new(targets=("down",), lane="deep")),
        "name a deep lane's head": lambda: queue.lane_heads(["deep", "absent"]),
        "refuse a duplicate": lambda: queue.accept(admission(some.event.claims or [b"0"])),
        "lease from a backlog": lambda: lease(queue, 9, target="down"),
        "lease the latest": lambda: queue.exchange([], Lease("down", 1, 999, 60, fresh=True)),
        "find": lambda: asyncio.gather(queue.events(many), queue.deliveries(many)),
        "holders": lambda: queue.claims.holders([id.encode() for id in many]),
        "list a rare state": lambda: queue.scan("held", limit=500),
        "list a common state": lambda: queue.scan("dead", limit=50),
        "list all": lambda: queue.scan(None, limit=500),
        "list a tenant's": lambda: queue.scan_account("deep", GROUPS, limit=40),
        "list a tenant's history": lambda: queue.scan_account("acme", ["delivered"], limit=40),
        "totals": lambda: asyncio.gather(queue.totals(), queue.largest_accounts("waiting", 9)),
        "ready": lambda: store.ready([queue], 1),
        "check": store.check,
        "trim nothing": lambda: queue.trim(Retention()),
        "trim a step": lambda: queue.trim(Retention(events=0)),
        "edit": lambda: queue.update_events(many, lambda event: replace(event, terms=b"")),
        "search for a popular term": lambda: store.search(POPULAR, limit=9),
    }
    found = {}
    for name, operation in operations.items():
        if name == "trim a step":
            await deliver(queue, 300)
        before = cost()
        await operation()
        found[name] = cost() - before
    return found


async def test_no_operation_costs_more_in_a_larger_store(measured):
    store, cost = measured
    await costs(store, cost)
    await grow(store, 1)
    small = await costs(store, cost)

    await grow(store, 30)

    await assert_no_dearer(store, cost, small)
    # PostgreSQL plans by the size that it believes its tables to have.
    if server := getattr(store, "server", None):
        server.sql("ANALYZE")
        for _ in range(3):
            server.sql(BELIEVE_LARGER)
            await assert_no_dearer(store, cost, small)


async def assert_no_dearer(store, cost, small):
    large = await costs(store, cost)
    assert {name: (small[name], large[name]) for name in small if large[name] > 2 * small[name] + 60} == {}


async def test_a_search_pages_through_many_segments(sqlite, monkeypatch):
    monkeypatch.setattr(terms, "SEGMENT_TERMS", 3)
    monkeypatch.setattr(terms, "SEGMENTS_AT_A_TIME", 2)
    store, stored = sqlite[0], []
    for number in range(60):
        id = await put(store.queue("shop"), terms=POPULAR if number % 4 else bytes(8))
        stored += [id] * bool(number % 4)
        await store.upkeep()

    for newest_first, bound in ((True, "before"), (False, "after")):
        found = []
        while page := await store.search(
            POPULAR, limit=4, newest_first=newest_first, **{bound: "".join(found[-1:])}
        ):
            found += [id for id, _ in page]
        assert found == sorted(stored, reverse=newest_first)
