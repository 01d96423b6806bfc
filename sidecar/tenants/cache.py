"""What one process remembers of a route's tenants. It reads the store only when a request needs it to."""

import asyncio
import contextlib
import time
from collections import OrderedDict

from sidecar.store.batcher import Batcher
from sidecar.store.contract import StoreUnavailable
from sidecar.telemetry import log
from sidecar.tenants.packed import PackedKeys
from sidecar.tenants.records import CONFIRMED_SECONDS, TenantRecords, Version

REFRESH_SECONDS = 0.4
"""After this long, a request has the changes read in the background."""
TRUSTED_SECONDS = 0.8
"""After this long, it waits for them."""
PATIENCE_SECONDS = 0.5
"""But no longer than this: a request that is proxied does not need the store."""
MAX_BYTES = 64_000_000
MAX_MISSES = 10_000
LOOK_UPS_BEFORE_LOADING = 200
"""Reading all tenants in pages is then cheaper than going on one by one, and shows which names are made up."""


class NameFilter:
    """A Bloom filter with one hash, in 2 MiB. Of made-up names, 100,000 tenants let one in 170 through."""

    _BITS = 2**24

    def __init__(self) -> None:
        self.is_complete = False
        self._bits = bytearray(self._BITS // 8)

    def add(self, name: str) -> None:
        bit = hash(name) % self._BITS
        self._bits[bit >> 3] |= 1 << (bit & 7)

    def rules_out(self, name: str) -> bool:
        bit = hash(name) % self._BITS
        return self.is_complete and not self._bits[bit >> 3] & (1 << (bit & 7))


class TenantCache:
    """Holds sealed keys, which are small, and stay good through a reload.

    Names that the store lacks are kept apart from those that it has, so that they cannot push these out.
    """

    def __init__(self, records: TenantRecords) -> None:
        self._records = records
        self._reads = Batcher(self._read)
        self._version = Version()
        self._read_at = float("-inf")
        """When the last read began that succeeded. All that was written before is reflected here."""
        self._changed_at = float("-inf")
        self._refresh: asyncio.Task[None] | None = None
        self._patience_ends = 0.0
        self._loading: asyncio.Task[None] | None = None
        self._forget_all()

    def _forget_all(self) -> None:
        self._sealed = PackedKeys(MAX_BYTES)
        self._misses: OrderedDict[str, None] = OrderedDict()
        self._filter: NameFilter | None = None
        self._look_ups = 0

    def at_hand(self, name: str) -> bytes | None:
        """The tenant's sealed keys, if they are known to be under a second old."""
        if (sealed := self._sealed.get(name)) is None:
            return None
        age = time.monotonic() - self._read_at
        if age > REFRESH_SECONDS and (self._refresh is None or self._refresh.done()):
            self._refresh = asyncio.create_task(self._read_changes(name))
            self._patience_ends = time.monotonic() + PATIENCE_SECONDS
        return sealed if age < TRUSTED_SECONDS else None

    def is_unchanged_for(self, seconds: float) -> bool:
        """Whether no replica can have used other keys, for any tenant, within that time."""
        now = time.monotonic()
        return now - self._read_at < TRUSTED_SECONDS and now - self._changed_at > seconds + TRUSTED_SECONDS

    async def current(self, name: str) -> bytes | None:
        """As `confirmed`, but up to a second old, and while the store is away as last seen."""
        if sealed := self.at_hand(name):
            return sealed
        if self._refresh and self._sealed.get(name):
            await asyncio.wait([self._refresh], timeout=max(self._patience_ends - time.monotonic(), 0))
        return self._sealed.get(name) or await self.confirmed(name)

    async def confirmed(self, name: str) -> bytes | None:
        """Reflects every write that has returned. None if there is no such tenant. Raises `StoreUnavailable`."""
        sealed = self._sealed.get(name)
        if time.monotonic() - self._read_at < CONFIRMED_SECONDS and (sealed or self._rules_out(name)):
            return sealed
        return await self._reads.submit(name)

    def _rules_out(self, name: str) -> bool:
        return name in self._misses or bool(self._filter and self._filter.rules_out(name))

    async def _read_changes(self, name: str) -> None:
        with contextlib.suppress(StoreUnavailable):
            await self.confirmed(name)

    async def _read(self, names: list[str]) -> list[bytes | None]:
        """Calls come one after another, so the changes are applied in order."""
        found: dict[str, bytes | None] = {}
        is_confirmed = time.monotonic() - self._read_at < CONFIRMED_SECONDS
        while True:
            known = {name: found.get(name) or self._sealed.get(name) for name in names}
            wanted = [name for name in known if not (known[name] or name in found or self._rules_out(name))]
            if is_confirmed and not wanted:
                return [known[name] for name in names]
            started = time.monotonic()
            version, records = await self._records.read(wanted)
            if version != self._version:
                await self._follow(version)
            self._read_at, is_confirmed = started, True
            for name, record in zip(wanted, records, strict=True):
                found[name] = record.sealed if record else None
                self._remember(name, found[name])
            self._look_ups += len(wanted)
            if self._filter is None and self._look_ups >= LOOK_UPS_BEFORE_LOADING:
                self._filter, self._look_ups = NameFilter(), 0
                self._loading = asyncio.create_task(self._load(self._filter))

    async def _follow(self, version: Version) -> None:
        is_first = self._read_at == float("-inf")
        changed = None if is_first else await self._records.changed_between(self._version, version)
        if changed is None:
            self._forget_all()
        for name in changed or ():
            self._sealed.drop(name)
            self._misses.pop(name, None)
            if self._filter:
                self._filter.add(name)
        self._version, self._changed_at = version, time.monotonic()

    def _remember(self, name: str, sealed: bytes | None) -> None:
        if sealed:
            self._sealed.put(name, sealed)
            return
        self._misses[name] = None
        if len(self._misses) > MAX_MISSES:
            self._misses.popitem(last=False)

    async def _load(self, names: NameFilter) -> None:
        """Fills the filter, and what room the cache has. Changes made meanwhile come through the log."""
        try:
            version = self._version
            async for page in self._records.pages():
                if names is not self._filter:
                    return
                # A change that was followed while the page was on its way may be newer than the page.
                is_current, version = version == self._version, self._version
                for name, record in page.items():
                    names.add(name)
                    if is_current:
                        self._sealed.offer(name, record.sealed)
            names.is_complete = True
        except Exception as error:
            if names is self._filter:
                self._filter = None
            if not isinstance(error, StoreUnavailable):
                log.defect(error)

    def close(self) -> None:
        for task in filter(None, (self._refresh, self._loading)):
            task.cancel()
