"""Getting in: TLS, users with few rights, a pooler, and what is said when that fails."""

import asyncio
import ssl
import subprocess
import sys
import threading

import pytest

from harness.certificates import Certificate
from harness.ports import free_port
from harness.postgres import PostgresServer
from sidecar.store.contract import StoreRefused, StoreUnavailable
from tests.support.queues import admission, counts, lease, move, put

ENCRYPTED = (
    "SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = '{}'"
)


@pytest.fixture(scope="module")
def with_tls(tmp_path_factory):
    """Its certificate names `localhost` only. It lacks extensions that Python 3.13 demands by default."""
    directory, server = tmp_path_factory.mktemp("tls"), PostgresServer()
    server.own, server.client = (
        Certificate(directory, hosts=["localhost"]),
        Certificate(directory, "certified"),
    )
    files = {
        "ssl_cert_file": server.own.cert,
        "ssl_key_file": server.own.key,
        "ssl_ca_file": server.client.cert,
    }
    (directory / "hba").write_text(
        "local all all trust\nhostssl all certified all cert\nhostnossl all plain all scram-sha-256\n"
        "host all sidecar all scram-sha-256\n"
    )
    server.options = {
        key: server.own_copy(path) for key, path in (files | {"hba_file": directory / "hba"}).items()
    }
    server.options["ssl"] = "on"
    server.start().sql(
        "CREATE USER certified IN ROLE sidecar", "CREATE USER plain PASSWORD 'secret' IN ROLE sidecar"
    )
    yield server
    server.remove()


@pytest.mark.parametrize(
    ("login", "query", "outcome"),
    [
        ("sidecar:secret@127.0.0.1", "", "t"),
        ("plain:secret@127.0.0.1", "", "f"),
        ("sidecar:secret@127.0.0.1", "sslmode=disable", "f"),
        ("sidecar:secret@127.0.0.1", "sslmode=require", "t"),
        ("sidecar:secret@127.0.0.1", "sslmode=verify-ca&sslrootcert={own.cert}", "t"),
        ("sidecar:secret@localhost", "sslmode=verify-full&sslrootcert={own.cert}", "t"),
        ("certified@localhost", "sslmode=allow&sslcert={client.cert}&sslkey={client.key}", "t"),
        ("sidecar:secret@127.0.0.1", "sslmode=verify-full&sslrootcert={own.cert}", "mismatch"),
        (
            "sidecar:secret@localhost",
            "sslmode=require&sslrootcert={client.cert}",
            "name its authority in sslrootcert",
        ),
        ("sidecar:secret@localhost", "sslmode=require&channel_binding=require", "channel_binding"),
        ("sidecar:secret@localhost", "sslrootcert={own.cert}.gone", "cannot be read"),
        ("certified@localhost", "sslmode=require", "valid client certificate"),
        ("plain:secret@localhost", "sslmode=require", "pg_hba.conf"),
    ],
)
async def test_tls_is_as_strict_as_the_url_says(login, query, outcome, with_tls, store_on, name):
    query = query.format(**vars(with_tls))
    store = store_on(f"postgresql://{login}:{with_tls.port}/postgres?application_name={name}&{query}")

    problem = (await store.check()).problem

    assert (
        outcome in problem
        if len(outcome) > 1
        else (problem, with_tls.sql(ENCRYPTED.format(name))) == ("", outcome)
    )


async def test_certificates_are_read_off_the_loop_and_again_only_when_they_change(
    with_tls, store_on, tmp_path, monkeypatch
):
    threads, load = [], ssl.SSLContext.load_verify_locations
    monkeypatch.setattr(
        ssl.SSLContext,
        "load_verify_locations",
        lambda *a: (threads.append(threading.current_thread()), load(*a)),
    )
    (tmp_path / "ca.pem").write_bytes(with_tls.client.cert.read_bytes())
    store = store_on(f"{with_tls.url}?sslrootcert=ca.pem")
    for _ in range(2):
        assert "not trusted" in (await store.check()).problem

    (tmp_path / "ca.pem").write_bytes(with_tls.own.cert.read_bytes())

    await asyncio.gather(*(store.now() for _ in range(20)), put(store.queue("shop")))
    assert len(threads) == 2 and threading.current_thread() not in threads


async def test_the_keys_for_certificates_work_as_on_redis(with_tls, store_on):
    keys = {"ca": str(with_tls.own.cert), "cert": str(with_tls.client.cert), "key": str(with_tls.client.key)}

    for host, problem in (("localhost", False), ("127.0.0.1", True)):
        health = await store_on(f"postgresql://certified@{host}:{with_tls.port}/postgres", **keys).check()
        assert bool(health.problem) == problem


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        (":secret", ":hunter2", "check the user, the password"),
        ("/postgres", "/missing", "create that database"),
        ("/postgres", "/postgres?sslmode=require", "does not offer TLS"),
        ("/postgres", "/postgres?options=-c%20default_transaction_read_only%3Don", "read-only"),
        ("{port}", "{closed}", "connection refused"),
    ],
)
async def test_what_is_wrong_with_the_url_is_named(old, new, named, shared_postgres, store_on):
    url = shared_postgres.url.replace(old.format(port=shared_postgres.port), new.format(closed=free_port()))
    store = store_on(url)

    assert named in (await store.check()).problem
    with pytest.raises(StoreUnavailable, match=named) as refusal:
        await put(store.queue("shop"), b"id")
    assert "hunter2" not in str(refusal.value)


async def test_a_user_needs_no_more_than_a_schema_of_its_own(shared_postgres, store_on, name):
    shared_postgres.sql(f"""CREATE USER "{name}" PASSWORD 'secret' CONNECTION LIMIT 8""")
    store = store_on(shared_postgres.url.replace("sidecar", name))
    assert "make it the owner of the schema" in (await store.check()).problem
    shared_postgres.sql(f'CREATE SCHEMA "{name}"')
    assert "make it the owner of the schema" in (await store.check()).problem

    shared_postgres.sql(f'ALTER SCHEMA "{name}" OWNER TO "{name}"')

    assert (await store.check()).findings == []
    await put(store.queue("shop"), b"id")
    assert await move(store.queue("shop"), (await lease(store.queue("shop")))[0], "delivered")


@pytest.mark.slow
async def test_a_table_that_takes_no_event_is_down_although_the_others_take_writes(
    shared_postgres, store_on, name
):
    shared_postgres.sql(f"""CREATE USER "{name}" PASSWORD 'secret'""")
    shared_postgres.sql(f'CREATE SCHEMA "{name}" AUTHORIZATION "{name}"')
    store = store_on(shared_postgres.url.replace("sidecar", name))
    await put(store.queue("shop"))

    for table in ("events", "deliveries", "claims"):
        shared_postgres.sql(f'REVOKE INSERT ON "{name}".{table} FROM "{name}"')
        assert f"permission denied for table {table}" in (await store.check()).problem
        shared_postgres.sql(f'GRANT INSERT ON "{name}".{table} TO "{name}"')

    assert (await store.check()).findings == []


async def test_it_is_down_if_only_the_statement_for_ordinary_events_fails(shared_postgres, store_on, name):
    store = store_on(shared_postgres.url)
    assert (await store.check()).problem == ""

    shared_postgres.sql(f'ALTER TABLE "{name}".accounts RENAME TO elsewhere')

    assert "accounts" in (await store.check()).problem


async def test_one_connection_is_enough(shared_postgres, store_on, name):
    shared_postgres.sql(f"""CREATE USER "{name}" PASSWORD 'secret' IN ROLE sidecar CONNECTION LIMIT 1""")
    store = store_on(shared_postgres.url.replace("sidecar", name))
    queue = store.queue("shop")
    await store.check()

    for number in range(20):
        await asyncio.gather(put(queue, b"%d" % number), lease(queue), queue.stats(), store.now())

    assert (await store.check()).problem == ""


async def test_a_changed_password_is_used_for_the_next_connection(shared_postgres, store_on, settings_for):
    store = store_on(shared_postgres.url.replace("secret", "old"))
    assert (await store.check()).problem

    store.use_login(settings_for(shared_postgres.url))

    assert (await store.check()).problem == ""


async def test_an_applications_own_schema_is_left_alone(shared_postgres, store_on, name):
    shared_postgres.sql("SET ROLE sidecar", f'CREATE SCHEMA "{name}" CREATE TABLE events (id integer)')

    with pytest.raises(StoreRefused, match="choose another `name`"):
        await store_on(shared_postgres.url).check()

    assert shared_postgres.sql(f"SELECT tablename FROM pg_tables WHERE schemaname = '{name}'") == "events"


async def test_a_database_that_cannot_hold_all_text_is_refused(shared_postgres, store_on, name):
    shared_postgres.sql(
        f'CREATE DATABASE "{name}" OWNER sidecar ENCODING LATIN1 LOCALE "C" TEMPLATE template0'
    )

    with pytest.raises(StoreRefused, match="encoding is LATIN1"):
        await store_on(f"{shared_postgres.url}?dbname={name}").check()


async def test_a_newer_format_is_refused(shared_postgres, store_on, name):
    await store_on(shared_postgres.url).check()
    shared_postgres.sql(f'UPDATE "{name}".meta SET format = format + 1')

    with pytest.raises(StoreRefused, match="upgrade webhook-sidecar"):
        await put(store_on(shared_postgres.url).queue("shop"), b"id")


@pytest.mark.parametrize("isolation", ["repeatable%5C%20read", "serializable"])
async def test_a_stricter_default_isolation_lets_no_duplicate_in(isolation, shared_postgres, store_on):
    url = f"{shared_postgres.url}?options=-c%20default_transaction_isolation%3D{isolation}"
    queues = [store_on(url).queue("shop") for _ in range(2)]

    for number in range(20):
        results = await asyncio.gather(*(queue.accept(admission([b"%d" % number])) for queue in queues))
        assert results.count("stored") == 1


@pytest.mark.slow
async def test_replicas_work_through_pgbouncer_and_leave_its_sessions_as_they_were(
    shared_postgres, bouncer_for, store_on
):
    bouncer = bouncer_for(shared_postgres)
    stores = [store_on(bouncer.url) for _ in range(3)]

    async def work(store):
        queue = store.queue("shop")
        assert (await store.check()).findings == []
        for number in range(30):
            await queue.accept(admission([b"%d" % number], lane="ab"[: number % 3], terms=b"12345678"))
            for leased in await lease(queue):
                assert await move(queue, leased, "delivered")
        assert await queue.records.swap({}, {"key": b"value"})

    await asyncio.gather(*map(work, stores))

    for _ in range(30):
        for leased in await lease(stores[0].queue("shop")):
            await move(stores[0].queue("shop"), leased, "delivered")
    assert await counts(stores[1].queue("shop")) == {"delivered": 30}
    assert len(await stores[2].search(b"12345678", limit=99)) == 30
    left = (
        "SELECT name FROM pg_settings WHERE setting != reset_val AND name !~ '^(tcp_|application_name|client_enc)' "
        "AND context = 'user' UNION ALL SELECT name FROM pg_prepared_statements"
    )
    assert shared_postgres.run("psql", "-XqAt", bouncer.url, *["-c", left] * 8) == ""


async def test_check_connect_tries_the_store(shared_postgres, gateway_on):
    good = await gateway_on(shared_postgres.url, started=False)
    bad = await gateway_on(shared_postgres.url.replace("secret", "hunter2"), started=False)

    passed, failed = [await each.command("check", "--connect") for each in (good, bad)]

    assert (passed.returncode, passed.stderr) == (0, "") and "store: reachable" in passed.stdout
    assert failed.returncode == 1 and "password authentication failed" in failed.stderr


@pytest.mark.slow
@pytest.mark.parametrize("command", ["serve", "check --connect", "events list"])
async def test_without_the_extra_each_command_says_so(command, gateway_on):
    gateway = await gateway_on(f"postgresql://127.0.0.1:{free_port()}/shop", started=False)
    program = "import sys; sys.modules['asyncpg'] = None; from sidecar.cli.main import main; main()"

    done = subprocess.run(
        [sys.executable, "-c", program, *command.split()],
        cwd=gateway.directory,
        capture_output=True,
        text=True,
    )

    assert done.returncode == 1
    assert "needs the extra `postgres`" in done.stderr and "Traceback" not in done.stderr
