"""URLs as people paste them."""

from urllib.parse import quote

import pytest

from harness.ports import free_port
from sidecar.config import ConfigError
from tests.support.queues import put

PUNCTUATION = "p@ss:w/o?r#d&=+ ,%é"


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("postgres://u:p@db/shop", {"hosts": (("db", 5432),), "database": "shop", "sslmode": "prefer"}),
        ("postgresql+psycopg://u@db:6432/shop?ssl=true", {"password": None, "sslmode": "require"}),
        ("postgresql://a:1,b,[::1]:3/shop", {"hosts": (("a", 1), ("b", 5432), ("::1", 3))}),
        ("postgresql:///shop?host=a,b&port=1,2", {"hosts": (("a", 1), ("b", 2))}),
        ("postgresql://%2Frun%2Fpg:5433/shop", {"hosts": (("/run/pg", 5433),)}),
        ("postgresql:///shop", {"hosts": (("", 5432),)}),
        ("postgresql://u:p@/shop?host=/cloudsql/a:b:c", {"hosts": (("/cloudsql/a:b:c", 5432),)}),
        ("postgresql://me@server:p@db/shop", {"username": "me@server", "password": "p"}),
        (
            "postgresql://db/shop?user=sa@project.iam&password=a+b",
            {"username": "sa@project.iam", "password": "a+b"},
        ),
        ("postgres://u:p@db/shop?sslmode=require&supa=base-pooler.x&pgbouncer=true", {"sslmode": "require"}),
        (
            "postgres://u:p@db/shop?schema=public&connection_limit=1&connect_timeout=15",
            {"connect_timeout": 15},
        ),
        ("postgres://u:p@db/shop?sslmode=require&channel_binding=require", {"sslmode": "verify-full"}),
        ("postgres://u:p@db/shop?sslmode=require&channel_binding=prefer", {"sslmode": "require"}),
        ("postgres://u:p@db/shop?sslmode=require&sslrootcert=ca.pem", {"sslmode": "verify-ca"}),
        ("postgres://u:p@db/shop?sslmode=verify-ca", {"sslmode": "verify-full"}),
        ("postgres://u:p@db/shop?sslrootcert=system", {"sslmode": "verify-full", "ca": None}),
    ],
)
def test_a_url_is_read(url, expected, settings_for):
    settings = settings_for(url)

    assert {name: getattr(settings, name) for name in expected} == expected


def test_libpqs_variables_fill_the_gaps(settings_for, monkeypatch):
    for name, text in {"PGHOST": "db", "PGPORT": "7", "PGSSLMODE": "verify-full"}.items():
        monkeypatch.setenv(name, text)

    assert (settings_for("postgres://").hosts, settings_for("postgres://").sslmode) == (
        (("db", 7),),
        "verify-full",
    )
    assert settings_for("postgres://other?sslmode=disable").sslmode == "disable"


@pytest.mark.parametrize(
    ("rest", "options", "fault"),
    [
        ("db/shop?sslmod=require", {}, "sslmod is not supported; use host"),
        ("db/shop?sslmode=required", {}, "write sslmode as one of"),
        ("db/shop?connect_timeout=5s", {}, "a number of seconds"),
        ("db:port/shop", {}, "write it as postgresql://"),
        ("db:99999/shop", {}, "write it as postgresql://"),
        ("db/sh%00op", {}, "write it as postgresql://"),
        ("a,b,c/shop?port=1,2", {}, "one port for all hosts"),
        ("db/shop", {"password": "hunter2"}, "is also in the URL"),
        ("db/shop", {"wait_replicas": 1}, "applies only to Redis"),
        ("db/shop", {"name": "pg_shop"}, "may not start with pg_"),
        ("db/shop", {"name": "x" * 64}, "at most 63 characters"),
    ],
)
def test_a_fault_is_named_without_the_password(rest, options, fault, settings_for):
    with pytest.raises(ConfigError, match=fault) as refusal:
        settings_for(f"postgresql://shop:hunter2@{rest}", **options)

    assert "hunter2" not in str(refusal.value)


@pytest.mark.slow
async def test_each_way_to_log_in_works(shared_postgres, store_on, name, monkeypatch):
    port, sockets = shared_postgres.port, str(shared_postgres.directory)
    shared_postgres.sql(f"""CREATE USER "{name}" PASSWORD '{PUNCTUATION}' IN ROLE sidecar""")
    place = f"127.0.0.1:{port}/postgres"
    tuned = "connect_timeout=10&options=-c%20search_path%3Dother&channel_binding=prefer&application_name=shop"

    async def accepts(url, **options):
        store = store_on(url, **options)
        assert (await store.check()).problem == ""
        await put(store.queue("shop"), url.encode())
        await store.close()

    await accepts(f"postgresql://{name}:{PUNCTUATION}@{place}?{tuned}")
    await accepts(f"postgresql://{name}:{quote(PUNCTUATION, safe='')}@127.0.0.1:{free_port()},{place}")
    await accepts(f"postgresql://{place}", username=name, password=PUNCTUATION)
    await accepts(f"postgresql://{name}@/postgres?host={sockets}&port={port}")
    await accepts(f"postgresql://{name}@{quote(sockets, safe='')}:{port}/postgres")
    monkeypatch.setenv("PGPASSWORD", PUNCTUATION)
    await accepts(f"postgresql://{name}@{place}")
