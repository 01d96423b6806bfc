"""Group commit: what arrives while one batch is being written becomes the next."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from itertools import islice
from typing import Generic, TypeVar

from sidecar.store.contract import StoreUnavailable

Item = TypeVar("Item")
Result = TypeVar("Result")

# One batch must not hold the store, or the requests behind it, for long.
MAX_ROWS = 500
MAX_BYTES = 4 * 1024 * 1024
MIN_SPLIT = 32
QUIET_TURNS = 3
"""A request takes a few turns of the event loop from its socket to here."""
MOST_GATHERED = 128


class Batcher(Generic[Item, Result]):
    """Writes one batch at a time, in order. A lone item waits for no timer."""

    def __init__(
        self, write: Callable[[list[Item]], Awaitable[Sequence[Result]]], *, is_remote: bool = True
    ) -> None:
        """A remote store works while this process does. For one inside it, smaller batches only cost more."""
        self._write = write
        self._is_remote = is_remote
        self._waiting: list[tuple[Item, asyncio.Future[Result], int, int]] = []
        self._task: asyncio.Task[None] | None = None
        self._last_length = 0

    @property
    def load(self) -> int:
        """The items that are being written, or wait."""
        return self._last_length + len(self._waiting)

    def submit(self, item: Item, rows: int = 1, size: int = 0) -> asyncio.Future[Result]:
        if self._task is None:
            self._task = asyncio.create_task(self._drain())
        future: asyncio.Future[Result] = self._task.get_loop().create_future()
        self._waiting.append((item, future, rows, size))
        return future

    async def _drain(self) -> None:
        try:
            while self._waiting:
                if not self._is_remote:
                    await self._gather()
                await self._write_and_answer(*self._take())
        finally:
            self._task, self._last_length = None, 0

    async def _gather(self) -> None:
        """Lets the requests that are already on their way catch up."""
        quiet = 0
        while quiet < QUIET_TURNS and (count := len(self._waiting)) < MOST_GATHERED:
            await asyncio.sleep(0)
            quiet = quiet + 1 if count == len(self._waiting) else 0

    async def _write_and_answer(self, items: list[Item], futures: list[asyncio.Future[Result]]) -> None:
        try:
            results = await self._write(items)
        except StoreUnavailable as error:
            # Those behind fail too, or they would wait out one timeout after another.
            _fail(futures + [waiting[1] for waiting in self._waiting], error)
            self._waiting.clear()
        except Exception as error:
            if len(items) == 1:
                return _fail(futures, error)
            # One item that the store cannot hold must not fail the others.
            half = len(items) // 2
            await self._write_and_answer(items[:half], futures[:half])
            await self._write_and_answer(items[half:], futures[half:])
        else:
            for future, result in zip(futures, results, strict=True):
                if not future.done():
                    future.set_result(result)

    def _take(self) -> tuple[list[Item], list[asyncio.Future[Result]]]:
        # Under steady load, two halves take turns: the store writes one while the process answers the other.
        most = max(MIN_SPLIT, (len(self._waiting) + self._last_length + 1) // 2)
        items, futures = [], []
        total_rows = total_size = 0
        for item, future, rows, size in islice(self._waiting, most if self._is_remote else None):
            items.append(item)
            futures.append(future)
            total_rows += rows
            total_size += size
            if total_rows >= MAX_ROWS or total_size >= MAX_BYTES:
                break
        self._last_length = len(items)
        del self._waiting[: len(items)]
        return items, futures


def _fail(futures: list[asyncio.Future[Result]], error: Exception) -> None:
    for future in futures:
        if not future.done():
            future.set_exception(error)
