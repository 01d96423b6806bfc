"""Warns of events that a change of configuration has left without a route or target."""

import shlex
import time

from sidecar.config.settings import Settings
from sidecar.domain.storage import DEFAULT_DIRECTORY, SqliteSettings
from sidecar.operations.operator import Operator
from sidecar.operations.stranded import Stranded, find_stranded, has_waited
from sidecar.store import waiting_in
from sidecar.store.contract import StoreUnavailable
from sidecar.telemetry import log, metrics

TICK_SECONDS = 0.5
RECHECK_SECONDS = 5.0
"""While some are stranded, so that the alarm ends soon after they are moved."""
SWEEP_SECONDS = 60.0
"""Replicas that still have the old configuration can strand more."""


def warn_of_default_store(settings: Settings) -> None:
    """Before `store` was set, events were kept beside the configuration file."""
    if isinstance(settings.store, SqliteSettings) or not settings.sources.documents:
        return
    directory = next(iter(settings.sources.documents)).absolute().parent / DEFAULT_DIRECTORY
    if count := waiting_in(directory):
        url = shlex.quote(f"sqlite:{directory}")
        log.warning(
            "events_stranded",
            events=count,
            problem=f"they wait in {directory}, which is not the configured store",
            fix="if they were copied already, delete that directory. If not, stop the gateway, "
            f"set an unused `name`, and run `sidecar store copy --from {url}`",
        )


class StrandedWatch:
    def __init__(self) -> None:
        self._found: list[Stranded] = []
        self._checked: object = None
        self._due_at = 0.0

    async def check(self, operator: Operator) -> None:
        """Looks at once when the settings are new."""
        is_new, now = operator.settings is not self._checked, time.monotonic()
        if not is_new and now < self._due_at:
            return
        known = {(each.route, each.target) for each in self._found}
        routes = {route for route, _ in known}
        try:
            stats = {
                queue: each
                for queue, each in (await operator.store.stats()).items()
                if is_new or queue.route in routes or has_waited(each, time.time())
            }
            self._found = await find_stranded(operator, stats)
        except StoreUnavailable:
            return
        self._checked = operator.settings
        self._due_at = now + (RECHECK_SECONDS if self._found else SWEEP_SECONDS)
        for each in self._found:
            if is_new or (each.route, each.target) not in known:
                log.warning("events_stranded", **each._asdict())
            metrics.STRANDED.labels(each.route, each.target).set(each.events)
        for labels in known - {(each.route, each.target) for each in self._found}:
            metrics.STRANDED.remove(*labels)
