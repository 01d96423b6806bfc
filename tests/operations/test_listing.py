import asyncio
import random
from datetime import UTC, datetime

import pytest

from sidecar.domain.errors import ApiError
from sidecar.domain.events import STATES
from sidecar.domain.times import parse_time
from sidecar.operations import listing
from sidecar.operations.lookup import find_one, look_up
from sidecar.operations.selection import Selection, now_ms, parse_selection
from sidecar.schemes import id_claim
from tests.operations.scenes import put, rows


async def all_pages(operator, selection, limit):
    pages = [await listing.page(operator, selection, limit)]
    while pages[-1].cursor:
        pages.append(await listing.page(operator, selection, limit, pages[-1].cursor))
    return pages


@pytest.mark.slow
async def test_pages_and_walks_agree_with_a_plain_filter(operator, monkeypatch):
    monkeypatch.setattr(listing, "ROWS_IN_MEMORY", 0)  # The smallest steps, so that every source is refilled.
    chance, start = random.Random(1), now_ms() - 10_000
    events = [
        {
            "state": chance.choice(["dead", "dead", "dead", "pending", "delivered", "held"]),
            "route": chance.choice(["stripe", "stripe", "other", "removed"]),
            "targets": chance.choice([("app",), ("app", "audit")]),
            "type": chance.choice(["invoice.paid", "invoice.sent", "charge.failed"]),
            "at": start + number,
        }
        for number in range(400)
    ]
    ids = await asyncio.gather(*(put(operator, **event) for event in events))
    for selection, wanted in [
        (Selection(), lambda event, target: True),
        (Selection("removed"), lambda event, target: event["route"] == "removed"),
        (Selection(states=("pending", "held")), lambda event, target: event["state"] in ("pending", "held")),
        (Selection(type="invoice.*"), lambda event, target: event["type"] != "charge.failed"),
        (Selection(target="audit"), lambda event, target: target == "audit"),
        (Selection(since=start + 50, until=start + 90), lambda event, target: 50 <= event["at"] - start < 90),
    ]:
        keys = [f"{id}.{t}" for id, e in zip(ids, events, strict=True) for t in e["targets"] if wanted(e, t)]
        pages = await all_pages(operator, selection, 37)
        assert [row.delivery.key for page in pages for row in page.rows] == keys[::-1]
        assert {len(page.rows) for page in pages[:-1]} == {37}
        assert [
            row.delivery.key async for chunk in listing.walk(operator, selection) for row in chunk
        ] == keys
        assert await listing.count(operator, selection) == len(keys)


async def test_a_filter_finds_its_matches_however_deep(operator):
    rare = await asyncio.gather(*(put(operator, type="rare") for _ in range(50)))
    await asyncio.gather(*(put(operator, type="common") for _ in range(5950)))
    page = await listing.page(operator, Selection(type="rare"), 50)
    assert [row.delivery.id for row in page.rows] == rare[::-1]


async def test_a_page_that_runs_out_of_time_says_where_to_go_on(operator, monkeypatch):
    monkeypatch.setattr(listing, "PAGE_SECONDS", 0)
    monkeypatch.setattr(listing, "SCAN_STEP", 100)
    rare = await put(operator, type="rare")
    await asyncio.gather(*(put(operator, type="common") for _ in range(250)))
    pages = await all_pages(operator, Selection(type="rare"), 50)
    assert [[row.delivery.id for row in page.rows] for page in pages] == [[], [], [rare], []]


@pytest.mark.parametrize(
    "given",
    [
        {"state": "dead,gone"},
        {"since": "last summer"},
        {"since": "25:00"},
        {"until": "2027-13-01"},
        {"type": "x" * 300},
        {"tenant": "a\0"},
        {"where": "body.a"},
        {"where": "a=b"},
        {"where": "query.token=a*"},
        {"where": "body.a|named_headers=*"},
        {"where": f"body{'.a' * 900}=b"},
        {"until": "2027-01-01", "since": "2027-02-01"},
    ],
)
def test_a_bad_filter_is_named(given):
    with pytest.raises(ApiError, match=f"^{next(iter(given))}: "):
        parse_selection(given)


def test_times_are_utc_unless_they_say_otherwise():
    selection = parse_selection(
        {"since": "2027-01-01", "until": "2027-01-01T02:00+01:00", "state": " dead, "}
    )
    assert selection == Selection(states=("dead",), since=1798761600_000, until=1798765200_000)


@pytest.mark.parametrize(
    ("text", "since", "until"),
    [
        ("2 hours", "10 07:30", "10 07:30"),
        ("an hour ago", "10 08:30", "10 08:30"),
        ("1 day 30 mins", "09 09:00", "09 09:00"),
        ("90m", "10 08:00", "10 08:00"),
        ("1 week", "03 09:30", "03 09:30"),
        ("now", "10 09:30", "10 09:30"),
        ("Yesterday", "09 00:00", "10 00:00"),
        ("today", "10 00:00", "11 00:00"),
        ("2027-01-10", "10 00:00", "11 00:00"),
        ("9:00", "10 09:00", "10 09:00"),
        ("12:00", "09 12:00", "10 12:00"),
        ("10:00+02:00", "10 08:00", "10 08:00"),
        ("yesterday 14:15", "09 14:15", "09 14:15"),
        ("2027-01-05 06:07 UTC", "05 06:07", "05 06:07"),
        ("2027-01-05T06:07:00.000Z", "05 06:07", "05 06:07"),
    ],
)
def test_times_as_people_write_them(text, since, until):
    now = datetime(2027, 1, 10, 9, 30, tzinfo=UTC).timestamp()
    found = [datetime.fromtimestamp(parse_time(text, now, is_end=end), UTC) for end in (False, True)]
    assert [f"{each:%Y-%m-%d %H:%M}" for each in found] == [f"2027-01-{since}", f"2027-01-{until}"]


@pytest.mark.parametrize(("until", "minutes"), [("23:30", 30), ("00:30", 90), ("today", 25 * 60)])
def test_a_period_of_last_night_ends_last_night(monkeypatch, until, minutes):
    monkeypatch.setattr("time.time", datetime(2027, 1, 10, 1, tzinfo=UTC).timestamp)
    selection = parse_selection({"since": "23:00", "until": until})
    assert selection.until - selection.since == minutes * 60_000


async def test_times_beyond_the_range_of_ids_select_all_or_nothing(operator):
    await put(operator, STATES[0])
    assert len(await rows(operator, since="0001-01-01", until="9999-12-31")) == 1
    assert await rows(operator, since="9999-12-31") == await rows(operator, until="0001-01-01") == []


async def test_look_up_by_either_id_even_when_the_claim_has_expired(operator):
    old = await put(operator, "held", event_id="evt_old")
    claimed = await put(operator, event_id="evt_new", claims=[id_claim("evt_new")])
    finished = await put(operator, "delivered", "removed", event_id="evt_done")
    for text, id in [(old, old), ("evt_old", old), (" evt_new\n", claimed), ("evt_done", finished)]:
        assert (await find_one(operator, text)).event.id == id
    for text in ("evt_none", "f" * 24, "\udcff"):
        with pytest.raises(ApiError):
            await look_up(operator, text)


async def test_an_id_on_two_routes_needs_the_route(operator):
    for route in ("stripe", "other"):
        id = await put(operator, route=route, event_id="evt_1", claims=[id_claim("evt_1")])
    with pytest.raises(ApiError, match="several"):
        await find_one(operator, "evt_1")
    assert (await find_one(operator, "evt_1", "other")).event.id == id
