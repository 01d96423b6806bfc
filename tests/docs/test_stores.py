"""The manual's commands for backing up and moving a store, as they are written there."""

import contextlib
import os
import re
import secrets
import shlex
import shutil
import sqlite3
import subprocess

import pytest

from harness.postgres import program
from harness.waiting import until
from tests.docs.pages import ROOT, blocks
from tests.support.queues import put
from tests.support.stripe_events import route

BACK_UP, RESTORE = blocks("docs/operate.md", "sh")[-2:]
MOVE, DUMP = blocks("docs/reference/stores.md", "sh")
[GO_BACK] = re.findall(r"give it a copy: `([^`]+)`", (ROOT / "CHANGELOG.md").read_text())
EVENTS = [f"evt_{number}" for number in range(50)]


@pytest.fixture
def name():
    return f"shop_{secrets.token_hex(4)}"


@pytest.fixture
def type_in(shared_postgres, name):
    async def run(gateway, block):
        for line in block.replace("$DATABASE_URL", shared_postgres.url).replace("shop", name).splitlines():
            command, *arguments = shlex.split(line)
            if command == "sidecar":
                done = await gateway.command(*arguments)
            else:
                done = subprocess.run(
                    [program(command), *arguments], cwd=gateway.directory, capture_output=True
                )
            assert done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture
def holding_events(start_gateway):
    """A running gateway that has acknowledged them all, and delivered none."""

    async def start(**store):
        gateway = await start_gateway(routes={"stripe": route()}, **store)
        await gateway.command("pause", "stripe")
        for id in EVENTS:
            assert (await gateway.stripe(id=id)).outcome == "accepted"
        return gateway

    return start


async def assert_whole(gateway, app):
    await gateway.start()
    assert (await gateway.stripe(id=EVENTS[0])).outcome == "duplicate"
    assert await gateway.count("pending") == len(EVENTS) and not app.received
    await gateway.command("resume", "stripe")
    await app.wait_for(len(EVENTS))
    assert sorted(app.event_ids) == sorted(EVENTS)


@pytest.mark.slow
async def test_a_backup_of_a_running_gateway_has_every_event(holding_events, type_in, app):
    gateway = await holding_events()

    done = await type_in(gateway, BACK_UP)

    assert "Copied 50 events, 50 deliveries, 50 ids" in done.stdout and "of 50 deliveries" in done.stderr
    again = await gateway.command(*shlex.split(BACK_UP)[1:])
    assert again.returncode == 1 and "not empty" in again.stderr
    await gateway.kill()
    shutil.rmtree(gateway.directory / "sidecar-data")
    await type_in(gateway, RESTORE)
    await assert_whole(gateway, app)


@pytest.mark.slow
async def test_moving_to_postgresql_and_going_back(holding_events, type_in, app, shared_postgres, name):
    gateway = await holding_events(store="sqlite:first")
    await gateway.stop()

    await type_in(gateway, MOVE)
    gateway.write_config(gateway.config | {"store": shared_postgres.url, "name": name})
    await type_in(gateway, GO_BACK)

    with contextlib.closing(sqlite3.connect(gateway.directory / "sidecar-data/store.db")) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (1,)
    gateway.write_config(gateway.config | {"store": "sqlite:sidecar-data"})
    await assert_whole(gateway, app)


@pytest.mark.slow
async def test_postgresqls_own_backup_is_restored(holding_events, type_in, app, shared_postgres, name):
    gateway = await holding_events(store=shared_postgres.url, name=name)
    dump, restore = DUMP.splitlines()

    await type_in(gateway, dump)
    await gateway.stripe(id="evt_later")
    await gateway.stop()
    await type_in(gateway, restore)

    await assert_whole(gateway, app)


async def test_a_mistyped_source_does_not_pass_for_an_empty_one(
    start_gateway, shared_postgres, shared_redis, name
):
    gateway = await start_gateway(routes={"stripe": route()}, started=False)

    for server, refusal in ((shared_postgres, f"no store named {name}"), (shared_redis, "holds nothing")):
        done = await gateway.command("store", "copy", "--from", server.url, "--from-name", name)

        assert done.returncode == 1 and refusal in done.stderr
    assert shared_postgres.sql(f"SELECT count(*) FROM pg_namespace WHERE nspname = '{name}'") == "0"


@contextlib.contextmanager
def full_pipe():
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(writing, bytes(4096))
    os.set_blocking(writing, True)
    with os.fdopen(reading, "rb"), os.fdopen(writing, "wb") as pipe:
        yield pipe


def events_in(file):
    with (
        contextlib.suppress(sqlite3.OperationalError),
        contextlib.closing(sqlite3.connect(f"file:{file}?mode=ro", uri=True)) as database,
    ):
        return database.execute("SELECT id FROM events").fetchall()


@pytest.mark.slow
async def test_what_a_killed_copy_left_is_refused(start_gateway):
    gateway = await start_gateway(
        routes={"stripe": route()}, timers={"gateway.store_watch.START_UP_WAIT": 30.0}, started=False
    )
    async with gateway.store() as store:
        await put(store.queue("stripe"))
    # The copy hangs at its first line of progress, which follows its first events.
    with full_pipe() as stderr:
        copying = gateway.spawn("store", "copy", "--to", "sqlite:half", stderr=stderr)
        await until(lambda: events_in(gateway.directory / "half/store.db"))

        copying.kill()
        copying.wait()

    for command in ("serve", "check --connect", "events list", "store copy --to sqlite:other"):
        done = await gateway.command(*command.split(), "--store", "sqlite:half")
        assert done.returncode == 1 and "has not ended" in done.stderr, command


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "give --to URL"),
        ("--to sqlite:new", "there is no store in"),
        ("--to backup", "--to: store: write sqlite:DIR"),
        ("--to postgresql://127.0.0.1/shop", "give --to-name"),
        ("--to redis://127.0.0.1 --to-name a/b", "--to-name"),
    ],
)
async def test_a_mistake_is_named(arguments, message, start_gateway):
    gateway = await start_gateway(routes={"stripe": route()}, started=False)

    done = await gateway.command("store", "copy", *arguments.split())

    assert done.returncode and message in done.stderr
    assert not (gateway.directory / "new").exists()
