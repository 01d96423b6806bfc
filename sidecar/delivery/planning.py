"""Decides which deliveries an event gets, and in what state they start."""

import fnmatch
import hashlib
import re
import time
from functools import lru_cache

from msgspec.structs import replace

from sidecar.config.settings import WHOLE_ROUTE, Route
from sidecar.domain.events import Action, Delivery, State
from sidecar.domain.tenants import NO_TENANT
from sidecar.schemes import Verified

STREAM_TARGET = "stream"
"""The target of a stream route's held and skipped events. The others go straight to the stream."""
ACTIONS_KEPT = 20

Start = tuple[State, str]
"""A delivery's first state, and the reason."""
_WANTED: Start = ("pending", "")
_UNWANTED: Start = ("skipped", "filtered")


def plan(
    route: Route, id: str, size: int, verified: Verified, now: float, *, hold: str = ""
) -> list[Delivery]:
    """No deliveries means: append it to the route's stream. `hold` is a reason to hold it for review."""
    kind, created = verified.type, verified.created
    if not hold and route.max_age is not None and created is not None and now - created > route.max_age:
        hold = "too_old"
    account = (verified.tenant or NO_TENANT) if route.tenant else ""
    deliveries = []
    for name, (state, reason) in _starts(route, verified).items():
        if hold and state == "pending":
            state, reason = "held", hold
        deliveries.append(
            Delivery(
                id, name, state, size, account=account, event_id=verified.event_id, type=kind, reason=reason
            )
        )
    if route.stream and deliveries[0].state == "pending":
        return []
    if route.order is None or verified.order_key is None or verified.rank is None:
        return deliveries
    skip_stale = all(matches(route.order.skip_stale, each) for each in kind.split(","))
    key = f"{verified.order_key}\0{verified.tenant}" if verified.tenant else verified.order_key
    return [
        replace(each, lane=_lane(each.target, key), rank=verified.rank, skip_stale=skip_stale)
        for each in deliveries
    ]


def is_wanted(route: Route, verified: Verified) -> bool:
    """False only if the route would skip it."""
    return any(state != "skipped" for state, _ in _starts(route, verified).values())


def _starts(route: Route, verified: Verified) -> dict[str, Start]:
    """What the filters make of the event, for each target that it is listed for. Those that want it come first."""
    if len(route.targets) == 1 and route.takes_every_type and not verified.unmet:
        return {route.targets[0].name: _WANTED}
    starts = {target.name: _filtered(route, verified, target.events, target.name) for target in route.targets}
    of_route = _filtered(route, verified, route.events, WHOLE_ROUTE)
    if not starts:
        return {STREAM_TARGET: of_route}
    wanting = {name: of_route for name, start in starts.items() if start is _WANTED}
    unsure = {name: start for name, start in starts.items() if start[0] == "held"}
    # An event that no target wants is listed for all, so that a replay has somewhere to go.
    if of_route is _UNWANTED:
        return dict.fromkeys(wanting or starts, of_route)
    return wanting | unsure or dict.fromkeys(starts, ("skipped", "no_target"))


def _filtered(route: Route, verified: Verified, globs: tuple[str, ...] | None, name: str) -> Start:
    """A filter that could not see all of the event does not rule it out."""
    start = _WANTED
    if globs is not None and not matches(globs, verified.type, has_actions=len(route.scheme.type) > 1):
        start = ("held", "type_unread") if verified.type_is_unread else _UNWANTED
    if verified.unmet and name in verified.unmet and start is not _UNWANTED:
        start = _UNWANTED if verified.unmet[name] else ("held", "field_unread")
    return start


def requeued(delivery: Delivery, action: str, actor: str) -> Delivery:
    """The delivery at the start of its retry schedule again."""
    return replace(
        noted(delivery, action, actor),
        state="pending",
        reason="",
        earlier_attempts=delivery.attempts,
        early_attempts=0,
        scheduled_at=0,
    )


def noted(delivery: Delivery, action: str, actor: str, note: str = "") -> Delivery:
    entry = Action(round(time.time() * 1000), action, actor, note)
    return replace(delivery, actions=(*delivery.actions, entry)[-ACTIONS_KEPT:])


def matches(globs: tuple[str, ...] | None, kind: str, *, has_actions: bool = False) -> bool:
    """None matches every type. A batch, which lists its types with commas, matches if any of them does.

    With `has_actions`, a type is an event and its action, as GitHub's are, and a glob may name the event alone.
    """
    if globs is None:
        return True
    wanted, unwanted = _compile(globs)
    for each in kind.split(","):
        names = (each, each.partition(".")[0]) if has_actions else (each,)
        if any(map(wanted.match, names)) and not any(map(unwanted.match, names)):
            return True
    return "," in kind and kind in globs


@lru_cache(4096)
def _compile(globs: tuple[str, ...]) -> tuple[re.Pattern[str], re.Pattern[str]]:
    unwanted = [glob.removeprefix("not ") for glob in globs if glob.startswith("not ")]
    wanted = [glob for glob in globs if not glob.startswith("not ")] or (["*"] if unwanted else [])
    return _any_of(wanted), _any_of(unwanted)


def _any_of(globs: list[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, globs)) or "(?!)")


def _lane(target: str, key: str) -> str:
    return hashlib.blake2b(f"{target} {key}".encode(errors="surrogatepass"), digest_size=12).hexdigest()
