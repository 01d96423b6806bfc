"""Indexes and seals stored events anew, in the background, after `search` or `encryption_key` has changed."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial

import msgspec
from msgspec.structs import replace

from sidecar.config.settings import Settings
from sidecar.domain.events import Event
from sidecar.store.codec import STORE_WIDE, millis
from sidecar.store.contract import OUTBOUND, Queue, Store
from sidecar.store.health import KEY_MISSING
from sidecar.store.paging import ids_within
from sidecar.store.sealing.queue import SealedQueue
from sidecar.telemetry import log, metrics
from sidecar.upkeep import progress as records
from sidecar.upkeep.progress import NO_KEY, Progress
from sidecar.upkeep.proofs import with_missing_proof
from sidecar.upkeep.provenance import examine
from sidecar.upkeep.terms import terms_for

COMPARE_SECONDS = 5.0
QUIET_SECONDS = 12.0
"""A replica with another configuration would have taken the record back twice in this time."""
REPEAT_SECONDS = 60.0
"""The least time before a pass that lacked a key is repeated. What it could not open may have expired."""
STEP_EVENTS = 50
STEP_BYTES = 1024 * 1024
STEPS_BETWEEN_SAVES = 20

ResealSecrets = Callable[[], Awaitable[int]]
"""Brings the secrets that are kept as records under the first key. Returns how many no key opens."""


class Rewriter:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        reseal_secrets: ResealSecrets,
        endpoints_lack_key: Callable[[], Awaitable[bool]],
    ) -> None:
        self.key_missing = False
        self._store = store
        self._settings = settings
        self._reseal_secrets = reseal_secrets
        self._endpoints_lack_key = endpoints_lack_key
        self._compared: Settings | None = None
        self._queues: dict[str, Queue] = {}
        self._unfinished: dict[str, tuple[bytes, Progress]] = {}
        self._repeat_at: dict[tuple[str, int], float] = {}
        self._has_unopened = False

    def configure(self, settings: Settings) -> None:
        self._settings = settings
        self._repeat_at.clear()

    async def compare(self) -> None:
        """States what this replica writes with, and finds what is left to do. Call every `COMPARE_SECONDS`."""
        store, settings = self._store, self._settings
        all_stats = await store.stats()
        stats = {queue.route: each for queue, each in all_stats.items()}
        self._queues = {queue.route: queue for queue in await store.queues()}
        sending = [OUTBOUND] if settings.outbound else []
        # A queue that is out of reach has no stats, and is not to be taken for an empty one.
        routes = [
            route
            for route in dict.fromkeys([*settings.routes, *sending, *stats, STORE_WIDE])
            if route in stats or route not in self._queues
        ]
        known, listed = await records.read_progress(store, routes), records.key_ids(settings)
        used = {route for route, each in stats.items() if any(each.counts.values())}
        used |= {STORE_WIDE} if self._queues else set()
        changed, now = {}, 0
        for route in routes:
            search = records.search_digest(settings, route)
            drift = stats[route].drift if route in stats else 0
            if route not in known:
                changed[route] = records.first_progress(listed[0], search, drift, is_empty=route not in used)
            elif aimed := records.aimed_at(known[route][1], listed[0], search, drift):
                now = now or await store.now()
                changed[route] = replace(aimed, since=now)
        if changed:
            known |= {route: (msgspec.json.encode(each), each) for route, each in changed.items()}
            await store.records.swap({}, {records.record_key(route): known[route][0] for route in changed})
        self._compared = settings
        self._unfinished = {
            route: known[route]
            for route in routes
            if not (known[route][1].indexed and known[route][1].is_sealed)
        }
        if self._queues.keys() - stats.keys():
            self._unfinished.pop(STORE_WIDE, None)
        progress = {route: each for route, (_, each) in known.items()}
        self._report(await self._endpoints_lack_key() or await records.lacks_key(store, listed, progress))

    def _report(self, key_missing: bool) -> None:
        if key_missing and not self.key_missing:
            log.error("encryption_key_missing", problem=KEY_MISSING)
        self.key_missing = key_missing
        metrics.KEY_MISSING.set(key_missing)

    async def work(self) -> None:
        """Returns when nothing is due. The secrets come last, since that step also says that all is done."""
        if self._compared is not self._settings:
            await self.compare()
        unfinished = dict(self._unfinished)
        now = await self._store.now() if unfinished else 0
        is_waiting = self._has_unopened = False
        for route, (record, progress) in unfinished.items():
            started = time.monotonic()
            if now - progress.since < millis(QUIET_SECONDS) or (route == STORE_WIDE and is_waiting):
                is_waiting = True
                continue
            if started < self._repeat_at.get((route, progress.since), 0):
                self._has_unopened = True
                continue
            finished = await self._pass(route, record, progress)
            if finished is None:
                self._unfinished = {}
                return
            if finished.is_sealed:
                self._unfinished.pop(route, None)
            else:
                self._has_unopened = True
                took = time.monotonic() - started
                self._repeat_at[route, progress.since] = time.monotonic() + max(REPEAT_SECONDS, 20 * took)

    async def _pass(self, route: str, record: bytes, progress: Progress) -> Progress | None:
        """Goes on where the last process left off. None if another has taken over."""
        settings, key = self._settings, records.record_key(route)
        reseals = not progress.is_sealed
        if not progress.cursor:
            progress = replace(progress, unopened="")
        while self._compared is settings is self._settings:
            progress = await self._advance(route, progress, settings)
            saved = msgspec.json.encode(progress)
            if not await self._store.records.swap({key: record}, {key: saved}):
                break
            record = saved
            if not progress.cursor:
                if route in self._queues:
                    log.info("events_rewritten", route=route, all_opened=not progress.unopened)
                elif route == STORE_WIDE and reseals and progress.is_sealed and progress.key != NO_KEY:
                    log.info("resealed", notice="the store needs no key of encryption_key but the first")
                return progress
        return None

    async def _advance(self, route: str, progress: Progress, settings: Settings) -> Progress:
        if route == STORE_WIDE:
            return await self._finish_sealing(progress)
        for _ in range(STEPS_BETWEEN_SAVES if route in self._queues else 0):
            started = time.monotonic()
            progress = await self._step(self._queues[route], progress, settings)
            if not progress.cursor:
                break
            # Events get the store for most of the time.
            await asyncio.sleep(2 * (time.monotonic() - started))
        if progress.cursor:
            return progress
        return replace(
            progress, indexed=True, keys=progress.keys if progress.unopened else frozenset({progress.key})
        )

    async def _finish_sealing(self, progress: Progress) -> Progress:
        if progress.is_sealed:
            return replace(progress, indexed=True)
        unopened = await self._reseal_secrets()
        if NO_KEY in progress.keys and progress.key != NO_KEY:
            await self._store.scrub()
        # A key that is missing now may be listed later, and must not then be called unneeded.
        others = progress.keys - {NO_KEY} if unopened or self._has_unopened else frozenset()
        return replace(
            progress, indexed=True, keys=others | {progress.key}, unopened="yes" if unopened else ""
        )

    async def _step(self, queue: Queue, progress: Progress, settings: Settings) -> Progress:
        page = await queue.scan(None, before=progress.cursor, limit=STEP_EVENTS)
        if not page:
            return replace(progress, cursor="")
        ids, unopened = ids_within(page, STEP_BYTES), [progress.unopened]
        await queue.update_events(ids, partial(_rewritten, settings, not progress.indexed, unopened))
        if isinstance(queue, SealedQueue) and not progress.is_sealed:
            await queue.reseal_answers(await queue.deliveries(ids), await self._store.now())
        return replace(progress, cursor=ids[-1], unopened=unopened[-1])


def _rewritten(settings: Settings, reindex: bool, unopened: list[str], event: Event) -> Event:
    if event.sealed:
        unopened.append(event.id)
        return event
    if reindex and (event.route in settings.routes or event.route == OUTBOUND or not event.terms):
        event = replace(event, terms=terms_for(event, settings))
    if not settings.encryption_keys:
        return with_missing_proof(event, settings)
    # Now, while the secret that verified it is still listed.
    examined = examine(event, settings, {}) if event.unproven else event
    return examined if isinstance(examined, Event) else event
