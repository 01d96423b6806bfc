"""Events and their deliveries, as the stores keep them.

The structs are stored as arrays, so the order of their fields is part of the store format. Add new
fields at the end, with a default. A replica of an older release reads past them, and leaves them out
of a delivery that it writes again.
"""

import itertools
import secrets
from typing import Literal, get_args

import msgspec

State = Literal["pending", "delivering", "retrying", "dead", "held", "delivered", "skipped", "discarded"]
STATES: tuple[State, ...] = get_args(State)
ACTIVE: tuple[State, ...] = ("pending", "delivering", "retrying")
"""On their way to a target."""
FINISHED: tuple[State, ...] = ("delivered", "skipped", "discarded")
"""Kept only as long as the retention says. Every other state counts as backlog."""

Group = Literal["active", "dead", "held", "delivered", "skipped", "discarded"]
"""The states as an account's index knows them: a lease or a retry does not move a delivery there."""
GROUPS: tuple[Group, ...] = get_args(Group)
TERM_SIZE = 8
REBUILT = "rebuilt"
"""The `reason` of a delivery whose record was garbled. It has only what the store's indexes knew."""

Headers = list[tuple[str, str]]


class Event(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """What arrived. Only erasing and sealing change it."""

    id: str
    route: str
    provider: str
    event_id: str
    """The provider's own id, or empty."""
    type: str
    received_at: int
    """Unix milliseconds, like every stored time."""
    method: str
    path: str
    query: str
    headers: Headers
    body: bytes
    targets: tuple[str, ...]
    key_hint: str = ""
    """Tells which secrets verified the event, without revealing them."""
    tenant: str = ""
    claims: tuple[bytes, ...] = ()
    """Those that it took when it was stored, so that it can be forgotten."""
    origin: str = ""
    """`ROUTE/ID` of the event that this is a copy of."""
    recovered: bool = False
    """It was fetched from the provider, whose own delivery never arrived."""
    erased: bool = False
    sealed: bytes = b""
    """If set, the path, query, headers and body are in here, and empty above."""
    terms: bytes = b""
    """Digests of what it can be searched by, of `TERM_SIZE` bytes each."""
    damaged: bool = False
    """Stands in for an event that the store could not read."""
    proof: bytes = b""
    """Stands in for a provider's signature. See `proofs.py`."""
    unproven: bool = False
    """There is a key, and nothing has shown yet that this event, stored without one, is genuine."""
    fresh_until: int = 0
    """Until then, a first attempt passes the provider's own signature on."""


class Attempt(msgspec.Struct, array_like=True, frozen=True, gc=False):
    number: int
    started_at: int
    duration_ms: int
    status: int = 0
    """0 when no answer came."""
    error: str = ""
    answer: str = ""
    """The start of the answer's body."""
    retry_after: int = 0
    """The seconds that the target asked to be left alone for."""
    sealed: str = ""
    """If set, the answer is in here. In base64, since Redis's scripts read deliveries, and only text in them."""


class Action(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """Something done to a delivery from outside the dispatcher."""

    at: int
    name: str
    actor: str
    note: str = ""


class Delivery(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """One event for one target. The stores read the fields up to `rank`, and only carry the rest."""

    id: str
    """The event's id, sent as `Sidecar-Id`."""
    target: str
    state: State
    size: int
    revision: int = 0
    attempts: int = 0
    due: int = 0
    """When it may next be leased, on the store's clock. The store sets it."""
    account: str = ""
    """Whose backlog it counts against within its queue: a tenant. It holds no control character."""
    lane: str = ""
    """Deliveries that share a lane go one at a time. Empty when unordered."""
    rank: str = ""
    """The version within the lane, as text that sorts bytewise."""
    event_id: str = ""
    type: str = ""
    reason: str = ""
    skip_stale: bool = False
    revived: bool = False
    earlier_attempts: int = 0
    """Attempts that are no part of the retry schedule: those before the last replay, and early ones."""
    history: tuple[Attempt, ...] = ()
    actions: tuple[Action, ...] = ()
    early_attempts: int = 0
    """Attempts since the last replay that were made ahead of the retry schedule."""
    scheduled_at: int = 0
    """While it is due early: when its schedule has it due, on the store's clock."""

    @property
    def key(self) -> str:
        """Unique within a queue, and sorted by arrival."""
        return f"{self.id}.{self.target}"


ID_LENGTH = 24
_TIME_DIGITS = 11
# A random start keeps replicas apart, and counting keeps one process's ids in order of arrival.
_sequence = itertools.count(secrets.randbits(51))


def new_id(now_ms: int) -> str:
    return f"{now_ms:011x}{next(_sequence):013x}"


def first_id_at(time_ms: int) -> str:
    """Text that sorts before every id made at that time or later, and after all earlier ones."""
    return f"{max(time_ms, 0):011x}"


def time_of(id_or_key: str) -> int:
    return int(id_or_key[:_TIME_DIGITS], 16)
