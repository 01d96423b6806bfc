"""Fetches the certificates and key sets that schemes ask for. The scheme has already pinned the host."""

import asyncio
import time
from collections import OrderedDict, defaultdict
from typing import NamedTuple

import aiohttp
from yarl import URL

from sidecar.domain.bucket import Bucket
from sidecar.ingress.outcomes import Refused
from sidecar.net.guard import GuardedClient
from sidecar.schemes import Fetch

TIMEOUT = aiohttp.ClientTimeout(total=5, connect=3)
MAX_DOCUMENTS = 256
MIN_AGE_TO_REFRESH = 30.0
"""A stranger can ask for a refresh by naming an unknown key."""
FETCHES_PER_SECOND, FETCH_BURST = 1, 20


class _Document(NamedTuple):
    body: bytes
    fetched_at: float


class KeyCache:
    def __init__(self, client: GuardedClient) -> None:
        self._client = client
        self._cache: OrderedDict[str, _Document] = OrderedDict()
        self._fetching: dict[str, asyncio.Task[bytes]] = {}
        self._budgets: dict[tuple[str, bool], Bucket] = defaultdict(
            lambda: Bucket(FETCHES_PER_SECOND, FETCH_BURST)
        )

    async def get(self, route: str, fetch: Fetch) -> bytes:
        key, now = fetch.cache_key, time.monotonic()
        cached = self._cache.get(key)
        if cached and now - cached.fetched_at < (MIN_AGE_TO_REFRESH if fetch.refresh else fetch.ttl):
            self._cache.move_to_end(key)
            return cached.body
        if key not in self._fetching:
            # Made-up URLs must not use up what renewing a real key needs.
            if not self._budgets[route, cached is not None].take(now):
                raise Refused("key_unavailable", "too many different keys were asked for")
            self._fetching[key] = asyncio.create_task(self._fetch_and_keep(fetch))
        return await asyncio.shield(self._fetching[key])

    async def _fetch_and_keep(self, fetch: Fetch) -> bytes:
        try:
            body = await self.call(fetch)
        finally:
            del self._fetching[fetch.cache_key]
        self._cache[fetch.cache_key] = _Document(body, time.monotonic())
        self._cache.move_to_end(fetch.cache_key)
        if len(self._cache) > MAX_DOCUMENTS:
            self._cache.popitem(last=False)
        return body

    async def call(self, fetch: Fetch) -> bytes:
        url = URL(fetch.url, encoded=True)
        response = await self._client.send(fetch.method, url, fetch.headers, fetch.body, timeout=TIMEOUT)
        if not (response.ok and response.whole):
            problem = response.error or (
                "the answer is too large" if response.ok else f"status {response.status}"
            )
            raise Refused("key_unavailable", f"calling {url.raw_host} failed: {problem}")
        return response.body
