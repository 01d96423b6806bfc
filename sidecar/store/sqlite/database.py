"""The SQLite file, and the threads that keep its I/O off the event loop."""

import asyncio
import shutil
import sqlite3
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar, cast

from sidecar.domain.storage import MIB
from sidecar.store.contract import StoreRefused, StoreUnavailable, check_format
from sidecar.store.sql.session import Place, Session
from sidecar.store.sqlite.lock import LOCK_TIMEOUT, sole_writer
from sidecar.store.sqlite.session import SqliteSession, is_damage
from sidecar.store.usage import Room

Result = TypeVar("Result")

LOG_PAGES = 4000
READERS = 3
DISK_RESERVE = 256 * MIB
"""Kept free (but at most a fifth of the disk), since draining needs room for the write-ahead log."""
SALVAGE = (
    "Stop the gateway, save what can be read with `sidecar store copy --to sqlite:NEW_DIRECTORY`, "
    "and set `store` to that; or restore a backup"
)


class SqliteDatabase:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._file = directory / "store.db"
        self._inode: int | None = None
        self._writer_thread = ThreadPoolExecutor(1, "sqlite-writer")
        self._reader_threads = ThreadPoolExecutor(READERS, "sqlite-reader")
        self._writer: sqlite3.Connection | None = None
        self._readers: dict[int, tuple[sqlite3.Connection, int]] = {}
        """For each thread, its connection, and `wipes` as it was when that was made."""
        self._unremovable: set[Place] = set()
        self._damage: sqlite3.DatabaseError | None = None
        """What a write has run into. Others may succeed, but the file does not mend."""
        self.wipes = 0
        """How often the file was removed or replaced while it was open."""

    async def write(self, job: Callable[[Session], Awaitable[Result]]) -> Result:
        return await self._run(self._writer_thread, lambda: self._transact(job))

    async def read(self, job: Callable[[Session], Awaitable[Result]], *, prompt: bool = False) -> Result:
        return await self._with_reader(lambda connection: _finish(job(SqliteSession(connection))))

    async def require_intact(self) -> None:
        """Raises if a write has met damage, or if the page that the next event goes to has some."""

        def look(connection: sqlite3.Connection) -> None:
            connection.execute("SELECT max(rowid) FROM events").fetchall()
            if self._damage:
                raise self._damage.with_traceback(None)

        await self._with_reader(look)

    async def flush_terms(self) -> None:
        async def flush(session: Session) -> None:
            await session.query(
                "INSERT OR IGNORE INTO terms SELECT (SELECT max(first) FROM segments WHERE first <= time), "
                "term, id, queue FROM new_terms ORDER BY 1, 2"
            )
            await session.query("DELETE FROM new_terms")

        if await self.read(lambda session: session.query("SELECT 1 FROM new_terms LIMIT 1")):
            await self.write(flush)

    async def room(self) -> Room:
        return await self._with_reader(self._room)

    def _room(self, connection: sqlite3.Connection) -> Room:
        disk = shutil.disk_usage(self._directory)
        [(size, reusable)] = connection.execute(
            "SELECT page_count * page_size, freelist_count * page_size "
            "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        )
        return Room(size - reusable, size + disk.free - _reserve(disk.total))

    def _is_crowded(self) -> bool:
        disk = shutil.disk_usage(self._directory)
        if disk.free >= _reserve(disk.total):
            return False
        room = self._room(self._open_writer())
        return room.used > room.capacity

    async def _with_reader(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        if self._writer is None:
            await self._run(self._writer_thread, self._open_writer)

        def run() -> Result:
            thread = threading.get_ident()
            if thread in self._readers and self._readers[thread][1] != self.wipes:
                self._readers.pop(thread)[0].close()
            if thread not in self._readers:
                self._readers[thread] = self._connect(), self.wipes
            return work(self._readers[thread][0])

        return await self._run(self._reader_threads, run)

    async def _run(self, threads: ThreadPoolExecutor, work: Callable[[], Result]) -> Result:
        try:
            return await asyncio.get_running_loop().run_in_executor(threads, work)
        except (sqlite3.Error, OSError) as error:
            message = f"the store in {self._directory} cannot be used: {error}"
            if self._inode is None:
                raise StoreRefused(
                    f"{message}. Set `store` to a directory that this user can write"
                ) from None
            is_damaged = isinstance(error, sqlite3.Error) and is_damage(error)
            raise StoreUnavailable(f"{message}. {SALVAGE}" if is_damaged else message) from None

    def _transact(self, job: Callable[[Session], Awaitable[Result]]) -> Result:
        # SQLite would go on committing into a file that no restart can find.
        if self._writer and self._is_gone():
            self._writer.close()
            self._writer = self._damage = None
            self.wipes += 1
        connection = self._open_writer()
        session = SqliteSession(connection, self._is_crowded)
        session.unremovable = self._unremovable
        try:
            with sole_writer(self._directory), connection:
                connection.execute("BEGIN IMMEDIATE")
                return _finish(job(session))
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            found = _finish(session.envelopes(session.removing))
            damaged = {place for place, envelope in found.items() if not envelope}
            if damaged <= self._unremovable:
                self._damage = error
                raise
            self._unremovable |= damaged
        return self._transact(job)

    def _is_gone(self) -> bool:
        try:
            return self._file.stat().st_ino != self._inode
        except FileNotFoundError:
            return True

    def _open_writer(self) -> sqlite3.Connection:
        self._writer = self._writer or self._open()
        return self._writer

    def _open(self) -> sqlite3.Connection:
        self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        with sole_writer(self._directory):
            if not self._file.exists():
                # A reader may still hold the log and index of a removed file, which a new one must not share.
                for suffix in ("-wal", "-shm"):
                    Path(f"{self._file}{suffix}").unlink(missing_ok=True)
                # Payloads stay private even in a directory that someone else made, such as a volume.
                self._file.touch(mode=0o600)
            connection = self._connect()
            try:
                _prepare(connection)
                # A longer log saves work, but it and its checkpoint must fit in the reserve.
                pages = min(LOG_PAGES, _reserve(shutil.disk_usage(self._directory).total) // 4 // 4096)
                connection.execute(f"PRAGMA wal_autocheckpoint = {pages}")
            except BaseException:
                connection.close()
                raise
        self._inode = self._file.stat().st_ino
        return connection

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(
            self._file,
            timeout=LOCK_TIMEOUT,
            isolation_level=None,
            check_same_thread=False,
            cached_statements=256,
        )

    async def close(self) -> None:
        def close() -> None:
            self._reader_threads.shutdown()
            for connection in filter(None, (*(reader for reader, _ in self._readers.values()), self._writer)):
                connection.close()

        await self._run(self._writer_thread, close)
        self._writer_thread.shutdown(wait=False)


def _finish(job: Awaitable[Result]) -> Result:
    """Runs a job that awaits only a `SqliteSession`, and so never suspends."""
    try:
        cast(Coroutine[Any, Any, Result], job).send(None)
    except StopIteration as end:
        return cast(Result, end.value)
    raise RuntimeError("a job awaited something other than its session")


def _reserve(disk_size: int) -> int:
    return min(DISK_RESERVE, disk_size // 5)


def _prepare(connection: sqlite3.Connection) -> None:
    [(version,)] = connection.execute("PRAGMA user_version")
    check_format(version)
    connection.executescript(
        f"PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = {16 * MIB};"
        "PRAGMA cache_size = -8000; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;"
    )
    if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'new_entries'").fetchall():
        schema = (files(__package__) / "schema.sql").read_text()
        connection.executescript(f"BEGIN; {schema} PRAGMA user_version = {version or 1}; COMMIT;")
    connection.executescript((files(__package__) / "deletions.sql").read_text())
