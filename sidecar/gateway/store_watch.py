"""Watches the store's health. The gauges, the log, the console and `notify` all tell what this has seen."""

import asyncio
import math
import time
from collections.abc import Callable, Iterable
from dataclasses import replace

from sidecar.store.contract import Queue, Store, StoreRefused, StoreUnavailable
from sidecar.store.health import CAME_BACK_EMPTY, Health
from sidecar.telemetry import log, metrics

START_UP_WAIT = 3.0
"""A first login to a distant store takes dozens of round trips. Until it ends, new events would get 503."""
CHECK_TIMEOUT = 8.0
"""A check that hangs, as on a stalled disk, must not leave the last good news standing."""
LOSS_SHOWN_SECONDS = 3600.0

_UNCHECKED = Health(problem="it has not answered its first check yet")


class StoreWatch:
    """Logs each change of health once, and keeps the store's gauges."""

    def __init__(self, store: Store, queues: Callable[[], Iterable[Queue]]) -> None:
        self._store = store
        self._queues = queues
        self._checking: asyncio.Task[Health] | None = None
        self._lost_at = -math.inf
        self._is_whole = False
        self.health = _UNCHECKED

    async def first_check(self) -> None:
        """Raises `StoreRefused`, which stops the start. A store that is silent, or refuses writes, does not."""
        if health := await self._result_within(START_UP_WAIT):
            self._note(health)

    async def check(self) -> None:
        problem = (
            f"it did not finish a check within {CHECK_TIMEOUT:g}s: look at the disk or server of `store`"
        )
        try:
            health = await self._result_within(CHECK_TIMEOUT)
        except StoreRefused as error:
            health, problem = None, str(error)
        self._note(health or replace(self.health, problem=problem))

    async def _result_within(self, seconds: float) -> Health | None:
        """A check that is late is waited for again, so that they do not pile up."""
        task = self._checking = self._checking or asyncio.create_task(self._check())
        await asyncio.wait([task], timeout=seconds)
        if not task.done():
            return None
        self._checking = None
        return task.result()

    async def _check(self) -> Health:
        health = await self._store.check(list(self._queues()))
        if not (self._is_whole or health.problem):
            try:
                await self._store.require_whole()
            except StoreRefused:
                raise
            except StoreUnavailable as error:
                return replace(health, problem=str(error))
            self._is_whole = True
        return health

    def close(self) -> None:
        if self._checking and not self._checking.cancel():
            self._checking.exception()

    def _note(self, health: Health) -> None:
        before, now = self.health, time.monotonic()
        loss = health.loss or CAME_BACK_EMPTY
        if health.wipes > before.wipes:
            self._lost_at = now
            metrics.STORE_WIPES.inc(health.wipes - before.wipes)
            log.error("store_wiped", problem=loss, fix="have providers resend recent events")
        self.health = replace(health, loss=loss if now - self._lost_at < LOSS_SHOWN_SECONDS else "")
        metrics.STORE_UP.set(not health.problem)
        metrics.STORE_VOLATILE.set(bool(health.volatile))
        metrics.STORE_CROWDED.set(health.crowded)
        metrics.STORE_UNCHECKED.set(bool(health.notes))
        if health.problem and health.problem != before.problem:
            log.error("store_unavailable", problem=health.problem)
        elif before.problem and not health.problem and before is not _UNCHECKED:
            log.info("store_recovered")
        if health.volatile and health.volatile != before.volatile:
            log.warning("store_volatile", problem=health.volatile)
        if health.crowded and not before.crowded:
            log.error("store_crowded", fix="give it more memory or disk, or work off the backlog")
        for note in set(health.notes) - set(before.notes):
            log.warning("store_unchecked", problem=note)
