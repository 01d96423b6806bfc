"""Answers "where is my event?", by our id, the provider's, or a value that is indexed."""

from dataclasses import dataclass, field

from sidecar.domain.claims import Holder
from sidecar.domain.errors import ApiError
from sidecar.domain.events import FINISHED, Delivery, Event
from sidecar.domain.tenants import tenant_of
from sidecar.domain.times import timestamp
from sidecar.ingress.outcomes import PROXY_FAILED
from sidecar.ingress.provisional import SUPERSEDED
from sidecar.operations.copies import REPLACED, why_unreadable
from sidecar.operations.listing import Row, page
from sidecar.operations.operator import Operator
from sidecar.operations.reach import history_since
from sidecar.operations.search import ROUTES_NAMED, SIDECAR_ID, blind_spots, claim_holders
from sidecar.operations.selection import Selection, parse_selection
from sidecar.store.contract import Queue

MAX_MATCHES = 20
MAX_ROWS = 1000
"""Of the deliveries that a text finds, the newest this many are looked through for one that has it as its id."""


@dataclass(frozen=True)
class Record:
    queue: Queue
    event: Event
    deliveries: list[Delivery]

    @property
    def is_superseded(self) -> bool:
        """A copy or the provider's retry took its place, or it was proxied in vain and left to that retry."""
        deliveries = self.deliveries
        return all(each.state in FINISHED for each in deliveries) and any(
            each.reason in (REPLACED, PROXY_FAILED, SUPERSEDED) for each in deliveries
        )

    @property
    def body(self) -> bytes:
        """Raises `ApiError` rather than pass an unreadable one off as empty."""
        if why := why_unreadable(self.event):
            raise ApiError("conflict", f"{self.event.id} cannot be read: {why}")
        return self.event.body

    @property
    def mark(self) -> str:
        """Changes when an operator acts or a delivery finishes, and not with a failed attempt."""
        acted = max((action.at for each in self.deliveries for action in each.actions), default=0)
        return f"{acted}.{sum(each.state in FINISHED for each in self.deliveries)}"

    def rows(self, target: str = "") -> list[Row]:
        """What an action on the event means: that target, else the unfinished deliveries, else all."""
        if target:
            meant = [each for each in self.deliveries if each.target == target]
            if not meant:
                targets = ", ".join(each.target for each in self.deliveries)
                raise ApiError("not_found", f"{self.event.id} has no target {target[:80]}; it has {targets}")
        else:
            meant = [each for each in self.deliveries if each.state not in FINISHED] or self.deliveries
        return [Row(self.queue, delivery) for delivery in meant]


@dataclass(frozen=True)
class Trace:
    """An event that the gateway took, and of which it has no record."""

    route: str
    id: str
    reason: str
    explanation: str


@dataclass
class Findings:
    records: list[Record] = field(default_factory=list)
    traces: list[Trace] = field(default_factory=list)
    has_more: bool = False


async def look_up(operator: Operator, text: str, route: str = "", tenant: str = "") -> Findings:
    """Oldest first. Raises `ApiError`, with what that can mean, rather than return nothing."""
    selection = naming(text, route, tenant)
    places = list(dict.fromkeys((queue, each.id) for queue, each in await _best_rows(operator, selection)))
    findings = Findings(traces=await traces_of(operator, selection), has_more=len(places) > MAX_MATCHES)
    for queue, id in reversed(places[:MAX_MATCHES]):
        if found := await queue.find(id):
            findings.records.append(Record(queue, *found))
            operator.effects.read.add(queue.route, id)
    if not (findings.records or findings.traces):
        raise ApiError("not_found", await absence(operator, selection))
    return findings


async def find_one(operator: Operator, text: str, route: str = "", tenant: str = "") -> Record:
    """Prefers a copy to the original that it replaced."""
    findings = await look_up(operator, text, route, tenant)
    if findings.traces and all(record.event.event_id != text.strip() for record in findings.records):
        raise ApiError("not_found", findings.traces[0].explanation)
    records = [record for record in findings.records if not record.is_superseded] or findings.records[-1:]
    if len(records) > 1:
        raise _ambiguous([record.rows()[0] for record in records])
    return records[0]


async def rows_with_id(operator: Operator, selection: Selection) -> list[Row]:
    """Every copy that has `find` as its id, if all are one sender's. Or the only event that it finds at all."""
    rows = await _best_rows(operator, selection)
    if any(row.delivery.id == selection.find for row in rows):
        return rows
    is_id = all(row.delivery.event_id == selection.find for row in rows)
    senders = {
        (queue.route, each.account if is_id else each.id) for queue, each in rows if each.reason != REPLACED
    }
    if len(senders) > 1:
        raise _ambiguous(rows)
    return rows


def naming(text: str, route: str = "", tenant: str = "") -> Selection:
    if not text.strip():
        raise ApiError("malformed", "give a Sidecar-Id, or the provider's event id")
    return parse_selection({"find": text, "route": route, "tenant": tenant})


async def _best_rows(operator: Operator, selection: Selection) -> list[Row]:
    """An event whose own id it is counts for more than those that only mention it."""
    rows, text = (await page(operator, selection, MAX_ROWS)).rows, selection.find
    return (
        [row for row in rows if row.delivery.id == text]
        or [row for row in rows if row.delivery.event_id == text]
        or rows
    )


def _ambiguous(rows: list[Row]) -> ApiError:
    places = list(dict.fromkeys(map(_place, rows)))
    named = ", ".join(places[:MAX_MATCHES]) + (" and more" if len(places) > MAX_MATCHES else "")
    return ApiError("malformed", f"that id fits several events ({named}): name one, and its route")


def _place(row: Row) -> str:
    queue, delivery = row
    tenant = tenant_of(delivery.account)
    return f"{delivery.id} on {queue.route}" + (f" for {tenant}" if tenant else "")


async def traces_of(operator: Operator, selection: Selection) -> list[Trace]:
    holders = await claim_holders(await operator.queues(selection.route), selection)
    return [
        _trace(operator, queue.route, holder)
        for queue, holder in holders
        if not await queue.deliveries([holder.id])
    ]


def _trace(operator: Operator, name: str, holder: Holder) -> Trace:
    route = operator.settings.routes.get(name)
    if holder.in_progress:
        reason, fate = "in_progress", "is being passed to the application right now"
    elif route and route.stream:
        reason, fate = "streamed", f"went to the stream {route.stream}, and the gateway keeps no copy"
    else:
        reason = "not_kept"
        fate = (
            "is finished (delivered, proxied, skipped or discarded), and is past the route's retention. "
            "The provider's Resend counts as a duplicate, unless `sidecar events forget` frees its id"
        )
    return Trace(name, holder.id, reason, f"{name} accepted that event as {holder.id}. It {fate}.")


async def absence(operator: Operator, selection: Selection) -> str:
    """What is known when `find` has no match. It never says that the event did not arrive."""
    text = selection.find
    others = " that the other filters select" if selection != Selection(selection.route, find=text) else ""
    where = f" of {selection.route}" if selection.route else ""
    sentences = [f"No stored event{where}{others} has {text[:256]} as its id, or in a field that is indexed."]
    stats = await operator.store.stats()
    kept = [
        queue for queue, each in stats.items() if selection.route in ("", queue.route) and each.history.events
    ]
    if len(kept) > ROUTES_NAMED:
        sentences.append("The overview says how far back each route's history reaches.")
    elif reach := [
        (queue.route, since) for queue in kept if (since := await history_since(queue, stats[queue]))
    ]:
        times = ", ".join(f"{timestamp(since)[:16].replace('T', ' ')} on {route}" for route, since in reach)
        sentences.append(f"History reaches back to {times} (UTC).")
    sentences += [f"But {spot}." for spot in await blind_spots(operator, selection)]
    sentences.append("Requests that were rejected, or went to a stream, are not stored.")
    if not SIDECAR_ID.fullmatch(text):
        sentences.append("To look in any other field, filter by that field (`where`), which takes longer.")
    return " ".join(sentences)


async def notes_on(operator: Operator, selection: Selection, *, found: bool) -> list[str]:
    """What to say beside the result of a listing."""
    if found or not selection.find:
        return [f"This may not be all: {spot}." for spot in await blind_spots(operator, selection)]
    return [trace.explanation for trace in await traces_of(operator, selection)] or [
        await absence(operator, selection)
    ]
