"""Makes the schema on first use, and makes sure that the server is fit for it."""

import re
from importlib.resources import files

import asyncpg

from sidecar.domain.storage import PostgresSettings
from sidecar.store.contract import FORMAT_VERSION, StoreRefused, check_format
from sidecar.store.postgres.session import PostgresSession

OLDEST_SERVER = 14
NO_FSYNC = "PostgreSQL does not flush to disk, so a power cut loses events: set fsync = on"
NOT_WAITED_FOR = (
    "PostgreSQL does not wait for its standby, so a failover to that loses the events that it had not received yet, "
    "although they were acknowledged: set synchronous_standby_names"
)

# Any user may see that a process streams the log. Backups and logical subscribers do that too.
_RISKS = (
    "SELECT current_setting('synchronous_standby_names') != '', current_setting('fsync') = 'on', EXISTS ("
    "SELECT 1 FROM pg_stat_activity WHERE pid IN (SELECT pid FROM pg_stat_replication) AND datid IS NULL "
    "AND application_name !~ '^pg_(basebackup|receivewal)|^barman')"
)


async def read_risk(session: PostgresSession) -> str:
    """How the server can lose what it has confirmed. Empty if it cannot."""
    [(waits, flushes, has_standby)] = await session.query(_RISKS)
    return "" if waits else NO_FSYNC if not flushes else NOT_WAITED_FOR * has_standby


async def read_birth(session: PostgresSession) -> object:
    """New whenever the schema is made."""
    [(version, born)] = await session.query("SELECT format, born FROM main.meta")
    check_format(version)
    return born


async def set_up(session: PostgresSession, settings: PostgresSettings, *, may_create: bool) -> None:
    if await _exists(session, settings.name):
        return
    if not may_create:
        raise StoreRefused(
            f"PostgreSQL has no store named {settings.name}: give the name that the gateway has"
        )
    await _require_fit(session, settings)
    await session.begin()
    await session.lock(["set-up"])
    if not await _exists(session, settings.name):
        # CREATE SCHEMA IF NOT EXISTS would need a right that the owner of an existing one may lack.
        if not await session.query("SELECT 1 FROM pg_namespace WHERE nspname = $1", settings.name):
            await session.execute(f'CREATE SCHEMA "{settings.name}"')
        await _define(session, settings.name)
    await session.commit()


async def _exists(session: PostgresSession, schema: str) -> bool:
    sql = "SELECT 1 FROM pg_proc JOIN pg_namespace n ON n.oid = pronamespace WHERE nspname = $1 AND proname = $2"
    return bool(await session.query(sql, schema, "write_batch"))


async def _require_fit(session: PostgresSession, settings: PostgresSettings) -> None:
    [(version, encoding)] = await session.query(
        "SELECT current_setting('server_version_num')::integer / 10000, current_setting('server_encoding')"
    )
    if version < OLDEST_SERVER:
        raise StoreRefused(f"PostgreSQL {version} is too old: `store` needs {OLDEST_SERVER} or later")
    if encoding not in ("UTF8", "SQL_ASCII"):
        raise StoreRefused(f"the database's encoding is {encoding}: name one in `store` that has UTF8")
    if not settings.allow_volatile and await read_risk(session) == NO_FSYNC:
        raise StoreRefused(f"{NO_FSYNC}. Or accept the risk with store.allow_volatile: true")


async def _define(session: PostgresSession, schema: str) -> None:
    text = "".join((files(__package__) / name).read_text() for name in ("schema.sql", "functions.sql"))
    definitions = re.sub(r"\bword\b", 'text COLLATE "C"', text)
    try:
        await session.execute(
            f'SET LOCAL search_path = "{schema}"; {definitions}; '
            f"INSERT INTO meta VALUES ({FORMAT_VERSION}, gen_random_uuid())"
        )
    except (
        asyncpg.DuplicateTableError,
        asyncpg.DuplicateObjectError,
        asyncpg.DuplicateFunctionError,
    ) as error:
        raise StoreRefused(
            f"PostgreSQL's schema {schema} is in use for something else ({error}): choose another `name`"
        ) from None
