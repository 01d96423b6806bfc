"""A replay that cannot happen in place: with another body, to another route or target, or into a stream."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from sidecar.config.settings import Route
from sidecar.delivery.planning import noted, plan
from sidecar.domain.events import ACTIVE, FINISHED, Delivery, Event, new_id
from sidecar.domain.storage import DAY, Backlog
from sidecar.domain.tenants import tenant_of
from sidecar.domain.units import format_size
from sidecar.operations import moving
from sidecar.operations.listing import Row
from sidecar.operations.operator import Operator
from sidecar.operations.selection import now_ms
from sidecar.outbound.forms import MAX_BODY
from sidecar.schemes import Reply, Request, Verified
from sidecar.store.contract import Admission, Change, ClaimTaken, Expiring, Queue
from sidecar.upkeep.proofs import with_missing_proof
from sidecar.upkeep.terms import terms_for

CHANGED = "it changed meanwhile"
POSTPONED_SECONDS = 60.0
REPLACED = "replaced"

_NO_LIMIT = Backlog(2**53, 2**53)
"""A copy within a queue takes its original's place, and is how a full backlog gets worked off."""
_GZIP = b"\x1f\x8b"


class NotCopied(Exception):
    """Says why, in the same words for every event."""


@dataclass(frozen=True)
class Copy:
    route: str
    id: str
    is_new: bool
    """False if the event itself went to its own route's stream."""
    originals: list[Delivery]
    """What the deliveries that it replaces are to become."""
    warning: str


def keeps_guard(delivery: Delivery) -> bool:
    """Whoever replays an event that was skipped as stale wants it sent. It goes out flagged."""
    return delivery.skip_stale and delivery.reason != "stale"


def why_unreadable(event: Event) -> str:
    if event.sealed:
        return "its content is sealed with a key that `encryption_key` does not list"
    return "its content is damaged" if event.damaged else "its content was erased" if event.erased else ""


async def admit(operator: Operator, rows: Sequence[Row], route: Route | None, body: bytes | None) -> Copy:
    """Stores a copy of the event that the rows belong to. `route` is None for an outbound message."""
    source, originals = rows[0].queue, [row.delivery for row in rows]
    found = await source.find(originals[0].id)
    stored = {(each.key, each.revision, each.state) for each in found[1]} if found else set()
    if found is None or not all((each.key, each.revision, each.state) in stored for each in originals):
        raise NotCopied(CHANGED)
    event = found[0]
    if why := why_unreadable(event):
        raise NotCopied(why)
    queue = operator.store.queue(route.name, route.stream) if route else source
    moved = queue.route != source.route
    copy = _edited(event, body, route) if body is not None else event
    tenant = event.tenant or tenant_of(originals[0].account)
    if route and moved:
        try:
            copy, tenant = await moving.moved(operator, copy, tenant, route)
        except moving.DoesNotFit as error:
            raise NotCopied(str(error)) from None
    # The application may deduplicate by Sidecar-Id, so an unchanged event keeps it wherever it is free.
    streamed = bool(route and route.stream)
    if body is not None or not (streamed or (moved and await queue.find(event.id) is None)):
        copy = replace(copy, id=new_id(now := now_ms()), received_at=now)

    action = "replay" if body is None else "edit"
    deliveries = [
        noted(delivery, action, operator.name, f"from {source.route}/{event.id}")
        for delivery in ([] if streamed else _deliveries(copy, originals, route, moved, tenant))
    ]
    targets = tuple(delivery.target for delivery in deliveries)
    copy = replace(copy, targets=targets, origin=f"{source.route}/{event.id}", claims=(), proof=b"")
    copy = replace(copy, terms=terms_for(copy, operator.settings), fresh_until=0)
    if not copy.unproven:
        copy = with_missing_proof(copy, operator.settings)
    backlog = route.max_backlog if route and moved else _NO_LIMIT
    if route and body is None and not (moved and source.route in operator.settings.routes):
        await _inherit_watermarks(source, originals, queue, deliveries, route)
    postponed = await _postpone(source, originals)
    claim = _claim(source, originals, body)
    admitted = await queue.accept(Admission(copy, deliveries, [claim], DAY, backlog))
    if admitted == "full":
        await _restore(source, postponed)
        raise NotCopied(f"the backlog of {queue.route}, or the store, is full")
    if isinstance(admitted, ClaimTaken):
        copy = replace(copy, id=admitted.holder)
    for delivery in deliveries:
        operator.wake(queue, delivery.target)

    is_new = moved or copy.id != event.id
    note = f"as {queue.route}/{copy.id}" if is_new else "to the stream"
    ended = [_ended(noted(each, action, operator.name, note), is_new) for each in postponed]
    warning = ""
    if route and not streamed and not route.scheme.resignable and body is not None:
        warning = (
            f"{route.scheme.name} requests cannot be signed again, so an application that checks "
            "the provider's signature will refuse the edited body"
        )
    return Copy(queue.route, copy.id, is_new, ended, warning)


def _claim(source: Queue, originals: list[Delivery], body: bytes | None) -> bytes:
    """The same until the originals record the copy, so a repeated or concurrent request stores no second."""
    meant = repr((source.route, [(each.key, each.actions) for each in originals], body is None))
    return hashlib.blake2b(meant.encode() + (body or b""), digest_size=16, person=b"copy").digest()


async def _postpone(queue: Queue, originals: list[Delivery]) -> list[Delivery]:
    """Keeps the dispatcher off them while the copy is stored. Returns them at their new revisions."""
    # Left as `delivering`, one whose lease has run out would have that lease renewed.
    active = [
        replace(each, state="retrying") if each.state == "delivering" else each
        for each in originals
        if each.state in ACTIVE
    ]
    if not active:
        return originals
    exchanged = await queue.exchange([Change(each, max(_wait(each), POSTPONED_SECONDS)) for each in active])
    postponed = [
        replace(each, revision=each.revision + 1)
        for each, applied in zip(active, exchanged.applied, strict=True)
        if applied
    ]
    if len(postponed) < len(active):
        await _restore(queue, postponed)
        raise NotCopied(CHANGED)
    return [*postponed, *(each for each in originals if each.state not in ACTIVE)]


async def _restore(queue: Queue, postponed: list[Delivery]) -> None:
    if changes := [Change(each, _wait(each)) for each in postponed if each.state in ACTIVE]:
        await queue.exchange(changes)


def _wait(delivery: Delivery) -> float:
    return max(delivery.due - now_ms(), 0) / 1000


def _ended(original: Delivery, replaced: bool) -> Delivery:
    if not replaced:
        return replace(original, state="delivered", reason="")
    return original if original.state in FINISHED else replace(original, state="discarded", reason=REPLACED)


def _edited(event: Event, body: bytes, route: Route | None) -> Event:
    if route and len(body) > route.max_body:
        raise NotCopied(f"the body is over the route's max_body of {format_size(route.max_body)}")
    if not route and len(body) > max(MAX_BODY, len(event.body)):
        raise NotCopied(f"the body is over a message's limit of {format_size(MAX_BODY)}")
    headers = event.headers
    if not body.startswith(_GZIP):
        headers = [header for header in headers if header[0].lower() != "content-encoding"]
    return replace(event, body=body, headers=headers, unproven=False)


def _deliveries(
    copy: Event, originals: list[Delivery], route: Route | None, moved: bool, tenant: str
) -> list[Delivery]:
    """The originals' targets where they exist, and otherwise those that have not had the event."""
    by_target = {each.target: each for each in originals}
    names = {target.name for target in route.targets} if route else set(by_target)
    models = {} if moved else {name: each for name, each in by_target.items() if name in names}
    if route:
        is_incomplete = len(models) < len(by_target)
        for planned in _planned(copy, route, tenant):
            name = planned.target
            if is_incomplete and (moved or name not in copy.targets):
                original = by_target.get(name, originals[0])
            elif name in models and planned.lane:
                original = models[name]
            else:
                continue
            guarded = planned.skip_stale and (keeps_guard(original) or not original.lane)
            models[name] = replace(planned, skip_stale=guarded)
    if not models:
        raise NotCopied("its target no longer exists, and the route's other targets have it: discard it")
    return [
        Delivery(
            copy.id,
            name,
            "pending",
            len(copy.body),
            account=model.account,
            lane=model.lane,
            rank=model.rank,
            event_id=copy.event_id,
            type=copy.type,
            skip_stale=keeps_guard(model),
        )
        for name, model in models.items()
    ]


def _planned(copy: Event, route: Route, tenant: str) -> list[Delivery]:
    """What `order` and `when` need is not stored, so it is read again, by the rules of the copy's route."""
    verified = Verified(copy.event_id, copy.type, None, None, None, False, Reply(), "", tenant=tenant)
    if described := route.verifier.describe_again(Request.of(copy)):
        verified.order_key, verified.rank = described.order_key, described.rank
        verified.unmet = described.unmet
    return plan(route, copy.id, len(copy.body), verified, 0)


async def _inherit_watermarks(
    source: Queue, originals: list[Delivery], queue: Queue, deliveries: list[Delivery], route: Route
) -> None:
    """A renamed route or target is the same application, which has the versions that it took under the old name."""
    by_target = {each.target: each for each in originals}
    renamed = [each for each in originals if all(each.target != new.target for new in deliveries)]
    for delivery in deliveries:
        original = by_target.get(delivery.target) or next(iter(renamed), None)
        # Another rank means another rule of order, under which the old watermark says nothing.
        if not (original and original.lane and original.rank == delivery.rank):
            continue
        if source is queue and original.target == delivery.target:
            continue
        [before] = await source.watermarks.holders([original.lane.encode()])
        [present] = await queue.watermarks.holders([delivery.lane.encode()])
        if before and before > (present or ""):
            await queue.watermarks.put([Expiring(delivery.lane.encode(), before, route.dedupe_ttl)])
