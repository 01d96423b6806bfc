"""Calls a provider's API: only at its configured address, and no faster than it allows."""

import asyncio
import re
import time
from collections.abc import Callable, Mapping
from typing import TypeVar

import aiohttp
import msgspec
from yarl import URL

from sidecar import __version__
from sidecar.domain.storage import DAY, MIB
from sidecar.domain.units import format_duration
from sidecar.net.client import HttpClient, Response

TIMEOUT = aiohttp.ClientTimeout(total=60, connect=10)
MAX_ANSWER = 32 * MIB
TRIES = 3
RETRY_SECONDS = 1.0
LONGEST_WAIT = 90.0
"""A longer rate limit ends the round, and a later round goes on."""
MAX_PAGES = 20_000

Page = TypeVar("Page")


class RecoveryError(Exception):
    """The message names the cause, and holds no token and no text from an answer."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class RateLimited(RecoveryError):
    pass


class ProviderApi:
    def __init__(
        self,
        client: HttpClient,
        title: str,
        url: str,
        headers: Callable[[], Mapping[str, str]],
        fixes: Mapping[int, str],
        usual_wait: float,
    ) -> None:
        """`fixes` says what to do about each status. `usual_wait` follows a rate limit that states none."""
        self.title = title
        self.not_before = 0.0
        """When the provider takes calls again."""
        self._client = client
        self._url = url
        self._headers = headers
        self._fixes = fixes
        self._usual_wait = usual_wait

    async def read(
        self, path: str, query: str, kind: type[Page], headers: Mapping[str, str] | None = None
    ) -> tuple[Page, Response]:
        response = await self.call("GET", path, query, headers)
        try:
            return msgspec.json.decode(response.body, type=kind), response
        except (ValueError, RecursionError):
            raise self.malformed(path) from None

    async def call(
        self, method: str, path: str, query: str = "", headers: Mapping[str, str] | None = None
    ) -> Response:
        """Raises `RecoveryError` unless the answer is a whole 2xx. Redirects are not followed."""
        url = URL(f"{self._url}/{path}?{query}".removesuffix("?"), encoded=True)
        for tries in range(1, TRIES + 1):
            await self._wait_for_limit()
            sent = {"User-Agent": f"webhook-sidecar/{__version__}", **self._headers(), **(headers or {})}
            response = await self._client.send(
                method, url, sent.items(), b"", timeout=TIMEOUT, limit=MAX_ANSWER
            )
            is_limited = self._note_limit(response)
            if response.ok and (response.whole or method != "GET"):
                return response
            if not is_limited:
                # A POST that may have been carried out is left to the next round, which sees what came of it.
                may_repeat = method == "GET" or not response.connected
                if 300 <= response.status < 500 or not may_repeat or tries == TRIES:
                    raise self._failure(method, path, response)
                await asyncio.sleep(RETRY_SECONDS * tries)
        raise self._rate_limited()

    def malformed(self, path: str) -> RecoveryError:
        return RecoveryError(
            f"{self.title}'s answer to GET /{path} is cut short, or not in the form that it documents"
        )

    async def _wait_for_limit(self) -> None:
        if (wait := self.not_before - time.time()) > LONGEST_WAIT:
            raise self._rate_limited()
        if wait > 0:
            await asyncio.sleep(wait)

    def _note_limit(self, response: Response) -> bool:
        """Whether the call was turned down for a rate limit."""
        wait = _stated_wait(response)
        says_so = wait is not None or b"rate limit" in response.body[:1000]
        is_limited = response.status == 429 or (response.status == 403 and says_so)
        if wait is not None or is_limited:
            self.not_before = time.time() + min(self._usual_wait if wait is None else wait, DAY)
        return is_limited

    def _rate_limited(self) -> RateLimited:
        wait = format_duration(round(max(self.not_before - time.time(), 1)))
        return RateLimited(f"{self.title}'s rate limit is reached, for another {wait}")

    def _failure(self, method: str, path: str, response: Response) -> RecoveryError:
        status = response.status
        if not status:
            return RecoveryError(f"{self.title}'s API did not answer {method} /{path}: {response.error}")
        if response.ok:
            return self.malformed(path)
        redirect = "it is a redirect, which the token does not follow; correct `recover`"
        fix = redirect if status < 400 else self._fixes.get(status, "")
        return RecoveryError(f"{self.title} answered {status} to {method} /{path}{fix and ': '}{fix}", status)


class Paging:
    """Stops a list that would never end."""

    def __init__(self, api: ProviderApi, path: str) -> None:
        self._subject = f"{api.title}'s list /{path}"
        self._ends: set[object] = set()

    def turn(self, last_id: object) -> None:
        """Call for each page that says there is another, with the id of its last item, if it has any."""
        if last_id is None:
            raise RecoveryError(f"{self._subject} has an empty page before its end")
        if last_id in self._ends:
            raise RecoveryError(f"{self._subject} loops: the same page came twice")
        if len(self._ends) >= MAX_PAGES:
            raise RecoveryError(f"{self._subject} has not ended after {MAX_PAGES:,} pages")
        self._ends.add(last_id)


def _stated_wait(response: Response) -> float | None:
    if (seconds := _number(response.header(b"retry-after"))) is not None:
        return seconds
    reset = _number(response.header(b"x-ratelimit-reset"))
    return reset + 1 - time.time() if reset and response.header(b"x-ratelimit-remaining") == "0" else None


def _number(text: str) -> int | None:
    return int(text) if re.fullmatch(r"[0-9]{1,12}", text) else None
