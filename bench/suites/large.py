"""Whether a long history slows the gateway down, and what it takes to copy one."""

import asyncio
import hashlib
import os
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

from bench import contenders, history, services
from bench.contenders import route
from bench.rig import BenchError, Rig
from bench.services import Store
from bench.suites.common import EVENT, EVENTS, NOWHERE, StartStore
from bench.trial import Entry, Figures, Load, Scenario, Trial
from sidecar.config import load
from sidecar.config.loader import load_store
from sidecar.domain.terms import term_of
from sidecar.store import contract, open_store
from sidecar.store.codec import encode

Result = TypeVar("Result")

SCALE = float(os.environ.get("BENCH_SCALE", 1))
"""Below 1, it tries these scenarios out on fewer events."""
KEPT, COPIED = int(5_000_000 * SCALE), int(1_000_000 * SCALE)
ROUTES = {"stripe": route(retention="30d", max_backlog={"events": 10_000_000, "bytes": "10GiB"})}


def _using(url: str, work: Callable[[contract.Store], Awaitable[Result]]) -> Result:
    async def run() -> Result:
        store = open_store(load_store("store", url, "bench"))
        try:
            return await work(store)
        finally:
            await store.close()

    return asyncio.run(run())


def _filled(rig: Rig, store: Store, count: int, body_size: int = history.BODY_SIZE) -> Path:
    """Returns the configuration. The route is paused."""
    config = contenders.configure_gateway(rig, store, upstream=NOWHERE, routes=ROUTES).config_path
    asyncio.run(history.fill(load(config), count, body_size))
    _using(store.url, lambda store: store.queue("stripe").set_paused(True))
    return config


async def _slowest_search(count: int, store: contract.Store) -> float:
    """In milliseconds: for the oldest event, for none, and for a customer."""
    slowest = 0.0
    await store.search(term_of("warm-up"), limit=1)
    for text, expected in (("evt_0", 1), ("evt_absent", 0), ("cus_0", 50)):
        started = time.monotonic()
        if len(await store.search(term_of(text), limit=50)) != min(expected, count):
            raise BenchError(f"a search for {text} did not find {expected}")
        slowest = max(slowest, time.monotonic() - started)
    return 1000 * slowest


def _url(rig: Rig, store: Store) -> str:
    return store.url.replace("sqlite:", f"sqlite:{rig.directory}/")


def accepts_beside(trial: Trial, start: StartStore, kept: int) -> Figures:
    """The route is paused, so that only accepting is measured. Kept bodies are short, since nothing reads them."""
    store = start(trial.rig)
    url = _url(trial.rig, store)
    _filled(trial.rig, replace(store, url=url), kept)
    store.flush()
    search = _using(url, partial(_slowest_search, kept))
    gateway = trial.gateway(replace(store, url=url), ROUTES, NOWHERE)
    counted = replace(
        gateway, stored=lambda: _using(url, lambda store: store.queue("stripe").stats()).counts["pending"]
    )
    return trial.accept(counted, Load(EVENTS, 12_000)) | {"search": search}


async def _fingerprint(store: contract.Store) -> tuple[int, bytes, int, object]:
    """Ids come in no order, so theirs is a sum."""
    queue, digest, after = store.queue("stripe"), hashlib.sha256(), ""
    while page := await queue.scan(None, after=after, limit=1000, newest_first=False):
        digest.update(encode([page, await queue.events([each.id for each in page])]))
        after = page[-1].key
    ids, cursor = 0, None
    while cursor != b"":
        claims, cursor = await queue.claims.scan(cursor or b"")
        ids += sum(
            int.from_bytes(hashlib.sha256(key + holder.encode()).digest()) for key, holder, _ in claims
        )
    return len(await store.search(term_of("cus_0"), limit=COPIED)), digest.digest(), ids, await queue.stats()


def copies_around(trial: Trial) -> Figures:
    """From SQLite to Redis, to PostgreSQL, and to SQLite again. The last must equal the first."""
    rig = trial.rig
    first, last = (f"sqlite:{rig.directory / name}" for name in ("first", "last"))
    urls = [first, services.redis(rig).url, services.postgres(rig).url, last]
    config = _filled(rig, Store(first), COPIED, len(EVENT.body))
    memory, started = 0.0, time.monotonic()
    for source, destination in pairwise(urls):
        cost = contenders.run_command(rig, config, "store", "copy", "--from", source, "--to", destination)
        memory = max(memory, cost["memory"])
    seconds = time.monotonic() - started
    if _using(first, _fingerprint) != _using(last, _fingerprint):
        raise BenchError("the last copy differs from the first store")
    return {"rate": 3 * COPIED / seconds, "memory": memory}


def _beside_history(name: str, title: str, start: StartStore) -> Scenario:
    entries = [
        Entry("empty", "Empty", partial(accepts_beside, start=start, kept=0)),
        Entry("kept", f"{KEPT:,} events kept", partial(accepts_beside, start=start, kept=KEPT)),
    ]
    columns = ("rate", "cost", "memory", "helpers", "search")
    return Scenario(f"kept-{name}", f"Accept into {title}, 2 KB", entries, columns, runs=1, baseline="empty")


SCENARIOS = [
    _beside_history("postgres", "PostgreSQL", services.postgres),
    _beside_history("sqlite", "SQLite", services.sqlite),
    Scenario(
        "store-copy",
        f"Copy {COPIED:,} events, 2 KB",
        [Entry("around", "SQLite to Redis to PostgreSQL to SQLite", copies_around)],
        columns=("rate", "memory"),
        runs=1,
    ),
]
