"""Works out the rows that a batch writes, from the rows that it read. No I/O.

It keeps the same invariants as redis/lua/prelude.lua.
"""

import struct
from collections import defaultdict
from math import ceil

from msgspec import Struct
from msgspec.structs import replace

from sidecar.domain.events import ACTIVE, FINISHED, ID_LENGTH, Delivery, Event, State, time_of
from sidecar.store.codec import as_leased, encode, group_of, millis
from sidecar.store.contract import OUTBOUND, Admission, Admitted, Change, ClaimTaken, Leased
from sidecar.store.sql.session import Found, Place, Writes, line_of
from sidecar.store.usage import DELIVERY_OVERHEAD

WATERMARK = b"watermark:"
"""Starts the key of a lane's watermark, which is kept with the claims since it expires as they do."""
_TERM = struct.Struct(">q")


class Row(Struct, gc=False):
    delivery: Delivery
    queued: bool
    """Active, and not waiting behind the head of its lane."""
    finished: int | None = None
    is_new: bool = False


def watermark_key(lane: str) -> bytes:
    return WATERMARK + lane.encode()


def term_rows(queue: str, event: Event) -> list[tuple[int, int, str, str]]:
    id, arrival = event.id, time_of(event.id)
    return [(arrival, number, queue, id) for (number,) in set(_TERM.iter_unpack(event.terms))]


def term_number(term: bytes) -> int:
    return int.from_bytes(term, signed=True)


class Plan:
    def __init__(self, found: Found) -> None:
        self.now = found.now
        self.needs_format_2 = False
        self._found = found
        self._writes = Writes()
        self._rows: dict[Place, Row] = {}
        self._changed: dict[Place, Row] = {}
        self._lanes: dict[Place, dict[str, Row]] = defaultdict(dict)
        self._claims: dict[tuple[str, bytes], tuple[str, int]] = {}
        self._amounts: dict[tuple[str, str | None, State], list[int]] = defaultdict(lambda: [0, 0])
        """For each queue, account and state, the deliveries and bytes to add. Those that take turns share None."""
        self._admitting: set[str] = set()
        self._backlogs: dict[Place, list[int]] = defaultdict(lambda: [0, 0])
        self._entries: dict[Place, tuple[Delivery | None, Delivery | None]] = {}
        """For each delivery with an account, what it was before the batch and what it is now."""
        self._turns: dict[tuple[str, str, str], bool] = {}
        for place, (delivery, due, finished) in found.deliveries.items():
            row = self._rows[place] = Row(delivery, due is not None, finished)
            if row.delivery.lane and row.delivery.state in ACTIVE:
                self._lanes[place[0], row.delivery.lane][place[1]] = row
        for queue, account, group, events, size in found.usage:
            if _is_backlog(queue, group):
                self._backlogs[queue, account][0] += events
                self._backlogs[queue, account][1] += size

    def accept(self, queue: str, admission: Admission, allowance: int) -> Admitted:
        event, deliveries = admission.event, admission.deliveries
        text, holders = event.id + admission.tag, self._found.holders
        self._admitting.add(queue)
        for index, key in enumerate(admission.claims):
            if holder := holders.get((queue, key)):
                dead = (queue, holder[:ID_LENGTH]) in self._found.dead_holders
                return "stored" if holder == text else ClaimTaken(index, holder, dead)
        first = deliveries[0]
        if not admission.claims and (queue, first.key) in self._rows:
            return "stored"
        if not self._take_room(queue, admission, allowance):
            return "full"
        self._writes.events.append((queue, event.id, encode(event)))
        if event.sealed or takes_turns(queue, first.account):
            self.needs_format_2 = True
        if event.terms:
            self._writes.terms += term_rows(queue, event)
        for key in admission.claims:
            self.set_claim(queue, key, text, admission.claim_ttl)
        if admission.lease and self._may_lease_at_once(queue, admission):
            leased = as_leased(first, self.now + millis(admission.lease))
            self._save(queue, leased, None)
            return Leased(
                leased, event, holders.get((queue, watermark_key(first.lane)), "") if first.lane else ""
            )
        for delivery in deliveries:
            due = delivery.due if admission.wait is None else self.now + millis(admission.wait)
            self._save(queue, replace(delivery, due=due), None)
        return "stored"

    def _take_room(self, queue: str, admission: Admission, allowance: int) -> bool:
        backlog = self._backlogs[queue, admission.deliveries[0].account]
        events, size = backlog
        if not allowance:
            return False
        for delivery in admission.deliveries:
            if delivery.state in FINISHED:
                continue
            if (
                self._found.crowded
                or events >= admission.backlog.events
                or size >= admission.backlog.bytes
                or size + events * DELIVERY_OVERHEAD >= allowance
            ):
                return False
            if _is_backlog(queue, delivery.state):
                backlog[0] += 1
                backlog[1] += delivery.size
        return True

    def _may_lease_at_once(self, queue: str, admission: Admission) -> bool:
        first = admission.deliveries[0]
        return (
            len(admission.deliveries) == 1
            and first.state == "pending"
            and queue not in self._found.paused
            and not (first.lane and self._lanes[queue, first.lane])
        )

    def change(self, queue: str, change: Change) -> bool:
        delivery = change.delivery
        old = self._rows.get((queue, delivery.key))
        if old is None or old.delivery.revision != delivery.revision:
            return False
        revision = delivery.revision + (delivery.state != "delivering")
        if change.leaves_lane:
            members = self._lanes[queue, delivery.lane]
            members.pop(delivery.key, None)
            self._choose_head(queue, members, None)
            delivery = replace(delivery, lane="")
        self._save(queue, replace(delivery, revision=revision, due=self.now + ceil(change.wait * 1000)), old)
        if change.watermark_ttl > 0:
            self.set_claim(queue, watermark_key(delivery.lane), delivery.rank, change.watermark_ttl)
        return True

    def lease(self, queue: str, delivery: Delivery, seconds: float) -> Delivery:
        """For one that was read as due, and so is the head of its lane if it has one."""
        leased = as_leased(delivery, self.now + millis(seconds))
        self._save(queue, leased, Row(delivery, queued=True))
        if takes_turns(queue, delivery.account):
            self.end_turn(queue, delivery.target, delivery.account)
        return leased

    def return_to_line(self, queue: str, delivery: Delivery) -> None:
        """For one that was read as due, with a lease that has run out."""
        self._changed[queue, delivery.key] = Row(delivery, queued=True)

    def end_turn(self, queue: str, target: str, account: str) -> None:
        self._turns[queue, target, account] = True

    def remove(self, queue: str, delivery: Delivery) -> bool:
        place = queue, delivery.key
        old = self._rows.get(place)
        if old is None or old.delivery.revision != delivery.revision or old.delivery.state in ACTIVE:
            return False
        del self._rows[place]
        self._changed.pop(place, None)
        self._writes.removed.append(place)
        self._count(place, old.delivery, None)
        return True

    def swap_claim(
        self, queue: str, key: bytes, expected: str | None, holder: str | None, ttl: float
    ) -> str | None:
        before = self._found.holders.get((queue, key)) or None
        if before == expected:
            self.set_claim(queue, key, holder or "", ttl if holder else 0)
        return before

    def set_claim(self, queue: str, key: bytes, holder: str, ttl: float) -> None:
        self._found.holders[queue, key] = holder
        self._claims[queue, key] = holder, self.now + millis(ttl)

    def _save(self, queue: str, delivery: Delivery, old: Row | None) -> None:
        key, state = delivery.key, delivery.state
        active, place = state in ACTIVE, (queue, key)
        was_queued = old is not None and old.queued
        finished = ((old and old.finished) or delivery.due) if state in FINISHED else None
        row = Row(delivery, active and (was_queued or not delivery.lane), finished, old is None or old.is_new)
        self._rows[place] = self._changed[place] = row
        self._count(place, old.delivery if old else None, delivery)
        if delivery.lane:
            members = self._lanes[queue, delivery.lane]
            if active:
                members[key] = row
            else:
                members.pop(key, None)
            self._choose_head(queue, members, row if active and state != "pending" else None)

    def _choose_head(self, queue: str, members: dict[str, Row], begun: Row | None) -> None:
        """The lowest version is the head until an attempt begins. That one then stays until it ends."""
        head = next((row for row in members.values() if row.queued), None)
        if not members or (head and head.delivery.state != "pending"):
            return
        first = begun or min(members.values(), key=lambda row: (row.delivery.rank, row.delivery.key))
        if first is not head:
            for row in filter(None, (head, first)):
                row.queued = row is first
                self._changed[queue, row.delivery.key] = row

    def _count(self, place: Place, old: Delivery | None, new: Delivery | None) -> None:
        queue = place[0]
        for delivery, sign in (old, -1), (new, 1):
            if delivery is not None:
                account = None if takes_turns(queue, delivery.account) else delivery.account
                amounts = self._amounts[queue, account, delivery.state]
                amounts[0] += sign
                amounts[1] += sign * delivery.size
        if (old and old.account) or (new and new.account):
            self._entries[place] = self._entries.get(place, (old,))[0], new

    def _is_leased(self, delivery: Delivery) -> bool:
        """Nearly every lease ends in a result, so its account needs no turn for it until it has run out."""
        return delivery.state == "delivering" and delivery.due > self.now

    def _counters(self) -> dict[str, dict[str, int]]:
        found: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
        for queue in () if self._writes.events else self._admitting:
            # So that a duplicate too is answered only after a confirmed write.
            found[queue]["writes"] = 1
        for (queue, account, state), (events, size) in self._amounts.items():
            counters = found[queue]
            counters[state] += events
            if state in FINISHED:
                counters["kept_bytes"] += size
                counters["checksum"] += 2 * (size + events)
            else:
                counters["backlog_bytes"] += size
                counters["checksum"] += size + events + events * (state == "dead")
                if account is not None:
                    counters["events:" + account] += events
                    counters["bytes:" + account] += size
        return found

    def writes(self) -> Writes:
        writes = self._writes
        earliest: dict[tuple[str, str, str], int] = {}
        for (queue, key), row in self._changed.items():
            delivery = row.delivery
            state, line, account, due = delivery.state, delivery.target, "", None
            if takes_turns(queue, delivery.account):
                old, old_due, _ = self._found.deliveries.get((queue, key), (None, None, None))
                if row.queued and not self._is_leased(delivery):
                    account = delivery.account
                if account or (old and old_due is not None and not self._is_leased(old)):
                    self._turns.setdefault((queue, line, delivery.account), False)
                line = line_of(line, account)
            if row.queued:
                due, place = delivery.due, (queue, delivery.target, account)
                if due <= earliest.get(place, due):
                    earliest[place] = due
            lane = delivery.lane if delivery.lane and state in ACTIVE else None
            (writes.added if row.is_new else writes.changed).append(
                (
                    queue,
                    key,
                    line,
                    state,
                    due,
                    lane,
                    delivery.rank,
                    row.finished,
                    encode(delivery),
                    delivery.revision,
                )
            )
        for (queue, key), (old, new) in self._entries.items():
            if old and new and group_of(old.state) == group_of(new.state):
                continue
            if old:
                writes.unlisted.append((queue, old.account, group_of(old.state), key))
            if new:
                writes.listed.append((queue, new.account, group_of(new.state), key, new.size))
        writes.claims = [(*place, *claim) for place, claim in self._claims.items()]
        queues = {row[0] for row in writes.events} | {queue for queue, _ in self._claims}
        writes.queues = [(name,) for name in sorted(queues)]
        writes.counters = self._counters()
        writes.turns = [(*place, served, earliest.get(place)) for place, served in self._turns.items()]
        latest_first = sorted(earliest.items(), key=lambda item: -item[1])
        targets = {(queue, target): due for (queue, target, _), due in latest_first}
        writes.targets = [(*place, due) for place, due in targets.items()]
        return writes


def takes_turns(queue: str, account: str) -> bool:
    """An endpoint has one account, so in the outbound queue there is nobody to take turns with."""
    return account != "" and queue != OUTBOUND


def _is_backlog(queue: str, state_or_group: str) -> bool:
    return state_or_group not in FINISHED and not (state_or_group == "dead" and queue == OUTBOUND)
