"""Posts a digest of new alerts to the `notify` URL: once across replicas, and not too often."""

import contextlib
import secrets
from collections.abc import Callable, Mapping

import aiohttp
import msgspec
from yarl import URL

from sidecar.alerts.alert import Alert
from sidecar.alerts.chat import digest_body
from sidecar.alerts.monitor import AlertMonitor
from sidecar.domain.network import basic_authorization
from sidecar.domain.storage import DAY
from sidecar.net.client import HttpClient
from sidecar.operations.operator import Operator
from sidecar.store.contract import StoreUnavailable
from sidecar.store.health import Health
from sidecar.telemetry import log
from sidecar.telemetry.garbled import readable

TICK_SECONDS = 3.0
DIGEST_GAP = 30.0
REPEAT_GAP = 300.0
"""The least time before an alert that has got worse is sent again."""
REMIND_AFTER = DAY
MAX_RETRY_WAIT = 300.0
TIMEOUT = aiohttp.ClientTimeout(total=10)
LOCK_SECONDS = 20.0
"""Outlasts a post, and frees the lock of a replica that died."""

_LOCK, _LEDGER = b"notify", "notify"


class SentAlert(msgspec.Struct, frozen=True):
    at: float
    count: int
    mark: str


Ledger = dict[str, SentAlert]
_decode_ledger = msgspec.json.Decoder(Ledger).decode


class Notifier:
    """The replicas share a ledger of what has been sent. Without the store, each goes by its last copy."""

    def __init__(
        self, client: HttpClient, now: float, troubles: Callable[[], Mapping[str, str]] = dict
    ) -> None:
        """`troubles` are those that other parts watch for, by key. One without text is over."""
        self._troubles = troubles
        self._client = client
        self._monitor = AlertMonitor(now)
        self._ledger: Ledger = {}
        self._failures = 0
        self._retry_at = 0.0

    async def tick(self, operator: Operator, health: Health, now: float) -> None:
        """Call every `TICK_SECONDS`."""
        alerts = await self._look(operator, health, now)
        if now < self._retry_at or not (self._news(alerts, now) or self._eased(alerts)):
            return
        if not health.problem:
            with contextlib.suppress(StoreUnavailable):
                await self._send_under_lock(operator, health, now)
                return
        await self._send(operator, alerts, now)

    async def _look(self, operator: Operator, health: Health, now: float) -> list[Alert]:
        others = [Alert(key, text, int(bool(text))) for key, text in self._troubles().items()]
        return [*await self._monitor.look(operator, health, now), *others]

    async def _send_under_lock(self, operator: Operator, health: Health, now: float) -> None:
        store, me = operator.store, secrets.token_hex(8)
        if await store.claims.swap(_LOCK, None, me, LOCK_SECONDS) is not None:
            return
        try:
            [stored] = await store.records.get([_LEDGER])
            for key, sent in (readable(_decode_ledger, stored, "sent alerts") or {}).items():
                if key not in self._ledger or sent.at >= self._ledger[key].at:
                    self._ledger[key] = sent
            # Figures that are older than the ledger would undo what another replica wrote in it.
            self._monitor.recheck()
            await self._send(operator, await self._look(operator, health, now), now)
            self._ledger = {key: sent for key, sent in self._ledger.items() if now - sent.at < REMIND_AFTER}
            await store.records.swap({}, {_LEDGER: msgspec.json.encode(self._ledger)})
        finally:
            await store.claims.swap(_LOCK, me, None, 0)

    async def _send(self, operator: Operator, alerts: list[Alert], now: float) -> None:
        for alert in self._eased(alerts):
            self._ledger[alert.key] = msgspec.structs.replace(self._ledger[alert.key], count=alert.count)
        news = self._news(alerts, now)
        if not (news and operator.settings.notify) or now < self._retry_at:
            return
        url, headers = URL(operator.settings.notify, encoded=True), {"Content-Type": "application/json"}
        name = f"webhook-sidecar ({operator.store.name})" if operator.store.name else "webhook-sidecar"
        body = msgspec.json.encode(
            digest_body(url.raw_path, f"{name} needs attention:", [each.text for each in news])
        )
        if login := basic_authorization(url.raw_user, url.raw_password):
            headers["Authorization"] = login
        response = await self._client.send("POST", url, headers.items(), body, timeout=TIMEOUT)
        if response.ok:
            self._failures = 0
            self._ledger |= {each.key: SentAlert(now, each.count, each.mark) for each in news}
            log.info("notified", troubles=len(news))
        else:
            wait = min(TICK_SECONDS * 2 ** min(self._failures, 10), MAX_RETRY_WAIT)
            self._failures, self._retry_at = self._failures + 1, now + wait
            # A redirect's error would name its address, which may hold the hook's secret.
            problem = f"status {response.status}" if response.status else response.error
            log.warning("notify_failed", problem=problem, retry_in=wait, fix="check the `notify` URL")

    def _news(self, alerts: list[Alert], now: float) -> list[Alert]:
        if any(now - sent.at < DIGEST_GAP for sent in self._ledger.values()):
            return []
        return [each for each in alerts if each.count and _is_news(each, self._ledger.get(each.key), now)]

    def _eased(self, alerts: list[Alert]) -> list[Alert]:
        """These are noted in silence, so that their next rise is news."""
        ledger = self._ledger
        return [each for each in alerts if each.key in ledger and each.count < ledger[each.key].count]


def _is_news(alert: Alert, sent: SentAlert | None, now: float) -> bool:
    if sent is None or now - sent.at >= REMIND_AFTER:
        return True
    worse = alert.count > sent.count or alert.mark > sent.mark or alert.since > sent.at
    return worse and now - sent.at >= REPEAT_GAP
