"""What a store does. It carries out decisions atomically, and makes none.

A store holds one queue for each route and one for outbound messages. No operation spans two queues.
Any method may raise `StoreUnavailable`, after which a write may or may not have happened.
"""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import msgspec

from sidecar.domain.events import FINISHED, Delivery, Event, Group, State
from sidecar.domain.storage import UNLIMITED, Backlog, Retention, StoreSettings
from sidecar.store.health import Health
from sidecar.store.quota import Quota
from sidecar.store.usage import AccountUsage, Room, Usage

FORMAT_VERSION = 2
"""The newest that this release reads. A store stays at 1 until it holds what 0.1 would misread."""
TRIM_STEP = 250
FRESH_WINDOW = 64

OUTBOUND = "_outbound"
"""The queue of outbound messages. Route names cannot start with an underscore."""
UNFINISHED_COPY = "unfinished_copy"
"""A store-wide record, which is there until a copy into the store has ended."""


class StoreUnavailable(Exception):
    """The store cannot be used now. The message is safe to log."""


class StoreRefused(StoreUnavailable):
    """The store must not be used until an operator changes what the message names."""


def check_format(version: int) -> None:
    if version > FORMAT_VERSION:
        raise StoreRefused(
            f"the store has format version {version}, and this release reads up to {FORMAT_VERSION}: "
            "upgrade webhook-sidecar"
        )


class Admission(msgspec.Struct, gc=False):
    """An event to store together with its deliveries and claims, or not at all."""

    event: Event
    deliveries: Sequence[Delivery]
    """All of one account. With none, the event is appended to the queue's stream."""
    claims: Sequence[bytes]
    claim_ttl: float
    backlog: Backlog
    """The cap for its account. In the outbound queue, dead deliveries do not count against it."""
    wait: float | None = 0.0
    """Seconds before its pending deliveries are due. None keeps the due time that each has."""
    tag: str = ""
    """Follows the event's id in the text of its claims, for the caller to read back."""
    lease: float = 0.0
    """Above zero, a lone pending delivery is leased for that many seconds, unless a pause or its lane forbids."""
    changes: Sequence["Change"] = ()
    """For the same target, to share the write. They have been applied if the answer is `Leased`."""


class ClaimTaken(msgspec.Struct, frozen=True, gc=False):
    claim: int
    """The index of the first claim that was taken."""
    holder: str
    """Its text: as a rule the id of the event that took it, and then its tag."""
    holder_is_dead: bool
    """Whether any delivery of that event is dead."""


class Change(msgspec.Struct, array_like=True, gc=False):
    """Replaces a delivery if the stored one still has the same revision.

    The revision then goes up, except when the new state is `delivering`: that renews a lease.
    """

    delivery: Delivery
    wait: float = 0.0
    """Seconds until it is due, if its state is active. Below zero, it has been due for that long."""
    watermark_ttl: float = 0.0
    """Above zero, the delivery's rank becomes its lane's watermark for that many seconds."""
    leaves_lane: bool = False
    """The delivery, which is its lane's head, is unordered from now on, and the next takes its place."""


class Lease(msgspec.Struct, array_like=True, gc=False):
    """Asks for due deliveries, earliest first. Each becomes `delivering`, with one more attempt.

    In a route's queue, those without an account go first, and then the accounts take turns.
    """

    target: str
    count: int
    bytes: int
    """Events come along while their sizes fit in this. The other deliveries are leased without theirs."""
    seconds: float
    fresh: bool = False
    """Takes only `pending` ones, latest first, from among the last `count + FRESH_WINDOW` to fall due."""
    per_account: int = UNLIMITED
    """The most that one account may have in flight, counting those in `busy`."""
    busy: Mapping[str, int] = {}


class Leased(msgspec.Struct, gc=False):
    delivery: Delivery
    event: Event | None
    """None if it did not fit in the lease's bytes. `events` reads it."""
    watermark: str
    """The highest rank delivered in its lane, or empty."""


Admitted = Literal["stored", "full"] | ClaimTaken | Leased


class Exchanged(msgspec.Struct, gc=False):
    applied: list[bool]
    leased: list[Leased]
    next_due: float | None
    """Seconds until the target may have more to lease. None if it has nothing, or is paused."""


@dataclass(frozen=True)
class Readiness:
    paused: bool
    due: dict[str, float]
    """Seconds until each target may have work. It can be early, and is never late."""


@dataclass(frozen=True)
class Stats:
    counts: dict[State, int]
    """Deliveries in each state."""
    backlog_bytes: int
    oldest: int | None
    """When the oldest active delivery arrived."""
    paused: bool
    stream_length: int = 0
    history_bytes: int = 0
    drift: int = 0
    """Changes whenever release 0.1 writes to the queue, which leaves the newer indexes behind."""

    @property
    def history(self) -> Usage:
        return Usage(sum(self.counts[state] for state in FINISHED), self.history_bytes)

    @property
    def backlog(self) -> int:
        return self.stream_length + sum(
            count for state, count in self.counts.items() if state not in FINISHED
        )


class Clock(NamedTuple):
    """That of one server."""

    now: int
    name: str = ""
    routes: frozenset[str] | None = None
    """Whose due times are on it. None for all."""


class Expiring(NamedTuple):
    key: bytes
    text: str
    ttl: float


class ExpiringValues(ABC):
    @abstractmethod
    async def holders(self, keys: Sequence[bytes]) -> list[str | None]:
        """The text of each. A watermark's may outlast it until the next trim."""

    @abstractmethod
    async def scan(self, cursor: bytes = b"") -> tuple[list[Expiring], bytes]:
        """A page, which may be empty, in no order, and the cursor of the next. That is empty at the end."""

    @abstractmethod
    async def put(self, values: Sequence[Expiring]) -> None: ...


class Claims(ExpiringValues):
    """Keys that expire, each held by one event or process."""

    @abstractmethod
    async def swap(self, key: bytes, expected: str | None, holder: str | None, ttl: float) -> str | None:
        """Sets the claim, or frees it with None, if `expected` holds it. Returns who held it before."""


class Records(ABC):
    """Lasting values of the caller's own, such as outbound endpoints."""

    @abstractmethod
    async def get(self, keys: Sequence[str]) -> list[bytes | None]: ...

    @abstractmethod
    async def scan(self, prefix: str, *, after: str = "", limit: int) -> list[tuple[str, bytes]]:
        """In the order of their keys."""

    @abstractmethod
    async def swap(self, expected: Mapping[str, bytes | None], new: Mapping[str, bytes | None]) -> bool:
        """Writes all of `new` if all of `expected` holds. None stands for no record; values are not empty."""


class Queue(ABC):
    """One route's events and deliveries."""

    route: str
    stream: str | None = None
    claims: Claims
    """Those that `accept` takes are among them."""
    records: Records
    watermarks: ExpiringValues
    """By lane, for copies of the store and of events."""
    written = False
    """Set by each accept and exchange. Whoever trims the queue clears it."""
    quota: Quota

    @abstractmethod
    def accept(self, admission: Admission) -> Awaitable[Admitted]:
        """Concurrent calls are committed together. Sending one admission twice stores it once."""

    @abstractmethod
    def exchange(self, changes: Sequence[Change], lease: Lease | None = None) -> Awaitable[Exchanged]:
        """Applies the changes, and then takes the lease."""

    async def find(self, id: str) -> tuple[Event, list[Delivery]] | None:
        deliveries = await self.deliveries([id])
        if not deliveries or (event := (await self.events([id]))[0]) is None:
            return None
        places = {target: place for place, target in enumerate(event.targets)}
        return event, sorted(deliveries, key=lambda each: places.get(each.target, 0))

    @abstractmethod
    async def events(self, ids: Sequence[str]) -> list[Event | None]:
        """They come with their bodies, so bound a call by the sizes of their deliveries."""

    @abstractmethod
    async def deliveries(self, ids: Sequence[str]) -> list[Delivery]:
        """All those of these events, in no order."""

    @abstractmethod
    async def scan(
        self, state: State | None, *, after: str = "", before: str = "", limit: int, newest_first: bool = True
    ) -> list[Delivery]:
        """Deliveries whose keys lie strictly between the bounds. An empty bound is open. None is any state."""

    @abstractmethod
    async def scan_account(
        self,
        account: str,
        groups: Sequence[Group],
        *,
        after: str = "",
        before: str = "",
        limit: int,
        newest_first: bool = True,
    ) -> list[Delivery]:
        """As `scan`, on an index of the deliveries that have an account."""

    @abstractmethod
    async def stats(self) -> Stats: ...

    async def totals(self) -> Stats:
        """As `stats`, but it may leave out `oldest`, which can cost far more than the rest."""
        return await self.stats()

    @abstractmethod
    async def largest_accounts(
        self, by: Literal["waiting", "dead", "history"], limit: int
    ) -> list[AccountUsage]:
        """By footprint, of those that have any."""

    @abstractmethod
    async def count_queued(self, targets: Sequence[str]) -> list[int]:
        """For each of the outbound queue's endpoints, how many deliveries are on their way to it."""

    @abstractmethod
    async def lane_heads(self, lanes: Sequence[str]) -> list[str | None]:
        """For each lane, the key of the delivery that its others wait for."""

    @abstractmethod
    async def trim(self, retention: Retention) -> bool:
        """Removes a bounded amount of what has expired or been consumed. True if there is more."""

    @abstractmethod
    async def remove(self, deliveries: Sequence[Delivery]) -> list[Delivery]:
        """Removes, and returns, those that still have that revision and are not active. Claims stay."""

    @abstractmethod
    async def update_events(self, ids: Sequence[str], edit: Callable[[Event], Event]) -> None:
        """Stores what `edit` makes of each, and indexes its terms. It may be called twice, and in a thread."""

    @abstractmethod
    async def repair(self, cursor: str = "") -> str:
        """One step of putting the indexes right after `drift` has changed. Returns the next cursor, or empty."""

    @abstractmethod
    async def set_paused(self, paused: bool) -> None: ...


class Store(ABC):
    name: str
    """What the replicas call it in their configuration. Empty if it needs no name."""
    identity: str
    """The same for all gateways that share it, and different for others."""
    default_history: int
    """The footprint of a route's history where the configuration states no limit."""
    claims: Claims
    records: Records
    """These two belong to no route. Replicas coordinate through them."""

    def require_existing(self) -> None:  # noqa: B027
        """Has `StoreRefused` raised, now or on first use, in place of making a store: that would look like a loss."""

    async def require_whole(self) -> None:
        if (await self.records.get([UNFINISHED_COPY]))[0]:
            raise StoreRefused(
                "a copy into the store has not ended, so it lacks events. If that was stopped, copy again into "
                "a new directory, database or `name`"
            )

    def use_login(self, settings: StoreSettings) -> None:  # noqa: B027
        """Takes a changed user or password for new connections. Open ones stay."""

    @abstractmethod
    def queue(self, route: str, stream: str | None = None) -> Queue:
        """Does no I/O, and returns the same object for the same arguments."""

    @abstractmethod
    async def queues(self) -> list[Queue]:
        """Every queue that has been written to, also those of routes that no longer exist."""

    @abstractmethod
    async def ready(self, queues: Sequence[Queue], within: float) -> list[Readiness | None]:
        """For each queue, the targets with work due within that many seconds. None if it is out of reach."""

    @abstractmethod
    async def stats(self) -> dict[Queue, Stats]:
        """For each of `queues` that is within reach. An idle one costs next to nothing."""

    @abstractmethod
    async def search(
        self, term: bytes, *, after: str = "", before: str = "", limit: int, newest_first: bool = True
    ) -> list[tuple[str, str]]:
        """The id and route of events that have the term, with ids strictly between the bounds."""

    @abstractmethod
    async def rooms(self) -> list[Room]:
        """As they are now. Empty if the store does not know its limit."""

    @abstractmethod
    async def count_claims(self) -> dict[str, int]:
        """For each route. It may be an estimate, and is slow, so ask only when room is short."""

    @abstractmethod
    async def now(self) -> int:
        """The store's clock, which due times are on."""

    async def clocks(self) -> list[Clock]:
        """More than one where the queues are spread over servers."""
        return [Clock(await self.now())]

    @abstractmethod
    async def upkeep(self) -> None:
        """Call about once a second."""

    async def scrub(self) -> None:  # noqa: B027
        """Overwrites what was erased in the store's files, where they are ours."""

    @abstractmethod
    async def check(self, queues: Sequence[Queue] = ()) -> Health:
        """Connects, sets the store up on first use, and proves a write. Raises only `StoreRefused`.

        `queues` are those in use, for a store that can allow some and deny others.
        """

    @abstractmethod
    async def close(self) -> None: ...
