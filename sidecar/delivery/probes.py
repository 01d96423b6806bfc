"""Finds out, without an event, when a target that is down comes back."""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import islice
from pathlib import Path

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from sidecar.delivery.health import TargetHealth
from sidecar.delivery.results import UNAVAILABLE
from sidecar.net.client import HttpClient
from sidecar.net.probe import CONNECT_TIMEOUT, probe
from sidecar.net.tls import tls_context

CONNECT_EVERY_SECONDS = 0.5
ASK_EVERY_SECONDS = 2.0
ASKED_AT_ONCE = 8
TIMEOUT = aiohttp.ClientTimeout(total=10, connect=CONNECT_TIMEOUT)

Group = dict[TargetHealth, None]
"""The targets of one origin that wait for the same kind of probe, the longest first."""
Round = Callable[[Group], Awaitable[None]]


class Probes:
    def __init__(self, client: HttpClient) -> None:
        self._client = client
        self._groups: dict[tuple[Round, URL, Path | None], Group] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def watch(self, health: TargetHealth) -> None:
        """Probes it until it is up, if its kind of trouble can be probed."""
        if not (health.circuit or _needs_asking(health)):
            return
        probe_round = self._connect if health.circuit else self._ask
        key = probe_round, _origin(health), health.target.ca
        if key not in self._groups:
            self._groups[key] = {}
            task = asyncio.create_task(self._repeat(key))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        self._groups[key].setdefault(health)

    def forget(self, health: TargetHealth) -> None:
        for group in self._groups.values():
            group.pop(health, None)

    async def _repeat(self, key: tuple[Round, URL, Path | None]) -> None:
        try:
            while group := self._groups[key]:
                await key[0](group)
        finally:
            del self._groups[key]

    async def _connect(self, group: Group) -> None:
        target = next(iter(group)).target
        await asyncio.sleep(CONNECT_EVERY_SECONDS)
        problem = await probe(target.url, target.ca)
        for health in list(group):
            _tell(group, health, problem)

    async def _ask(self, group: Group) -> None:
        """Paths of one origin may lead to different applications, so each target is asked in its turn."""
        for health in [each for each in group if not _needs_asking(each)]:
            del group[health]
        asked = list(islice(group, ASKED_AT_ONCE))
        were_down = all(health.outage and health.outage.down for health in asked)
        problems = await asyncio.gather(*map(self._options, asked))
        verdicts: dict[TargetHealth, str] = {}
        # When all that were asked have gone, or all have come back, so has the origin.
        if len(asked) == ASKED_AT_ONCE and (all(problems) or (were_down and not any(problems))):
            verdicts = {health: problems[0] for health in group if health not in asked}
        for health, problem in (verdicts | dict(zip(asked, problems, strict=True))).items():
            if health in group and not health.circuit:
                _tell(group, health, problem)
        await asyncio.sleep(ASK_EVERY_SECONDS)

    async def _options(self, health: TargetHealth) -> str:
        target = health.target
        headers = CIMultiDict({"User-Agent": "webhook-sidecar"})
        if health.outage and health.outage.host:
            headers["Host"] = health.outage.host
        headers.update(target.headers)
        url = URL(target.probe_url, encoded=True)
        tls = tls_context(target.ca) if url.scheme == "https" else None
        response = await self._client.send("OPTIONS", url, headers.items(), b"", timeout=TIMEOUT, tls=tls)
        return "unavailable" if not response.status or response.status in UNAVAILABLE else ""

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


def _needs_asking(health: TargetHealth) -> bool:
    outage = health.outage
    if outage is None or health.circuit:
        return False
    return outage.down or (outage.kind == "unavailable" and outage.waiting_since > 0)


def _origin(health: TargetHealth) -> URL:
    return URL(health.target.url, encoded=True).origin()


def _tell(group: Group, health: TargetHealth, problem: str) -> None:
    health.probed(problem)
    group.pop(health, None)
    if problem:
        group[health] = None
