"""`sidecar events`, `pause` and `resume` beside a running gateway."""

import json
import signal

import pytest
from aiohttp import web

from harness.waiting import until
from tests.operations.scenes import ESCAPES, MARKUP, kill, printed
from tests.support import stripe_events


@pytest.mark.slow
async def test_list_show_and_replay_without_the_secrets(start_admin, app, on_either):
    gateway = await start_admin({"secret": "${STRIPE}"}, env={"STRIPE": stripe_events.SECRET}, **on_either)
    del gateway.env["STRIPE"]
    await kill(gateway, app, "evt_1", "evt_2")
    newest, oldest = await printed(gateway, "events", "list", "--state", "dead", "--since", "1h")
    wanted = {
        "route": "stripe",
        "event_id": "evt_1",
        "state": "dead",
        "reason": "retries_exhausted",
        "attempts": 2,
    }
    assert wanted.items() <= oldest.items()
    table = await gateway.command("events", "list", "-n", "1")
    assert [line.split()[0] for line in table.stdout.splitlines()] == ["ID", newest["id"]]
    assert "more" in table.stderr

    assert (await gateway.command("events", "replay", "evt_1")).stdout == "Replayed 1 delivery.\n"
    [received] = await app.wait_for(1)
    assert (stripe_events.check(received).id, received.headers["Sidecar-Id"]) == ("evt_1", oldest["id"])
    await gateway.wait_state("delivered", 1)
    [shown] = await printed(gateway, "events", "show", oldest["id"])
    timeline = shown["deliveries"][0]["timeline"]
    assert [entry.get("status") or entry["action"] for entry in timeline] == [500, 500, "replay", 200]
    assert shown["body"].encode() == received.body


@pytest.mark.slow
async def test_edit_goes_out_signed_under_a_new_id(start_admin, app, on_either):
    gateway = await start_admin(**on_either)
    await kill(gateway, app, "evt_1", currency="uds")
    body = (await gateway.command("events", "show", "evt_1", "--body")).stdout.replace("uds", "euro")
    result = await gateway.command("events", "replay", "evt_1", "--body", "-", input=body)
    [received] = await app.wait_for(1)
    assert stripe_events.check(received).data.object.currency == "euro"
    await gateway.settled()
    copy, original = await printed(gateway, "events", "list")
    assert (copy["state"], original["state"], original["reason"]) == ("delivered", "discarded", "replaced")
    assert received.headers["Sidecar-Id"] == copy["id"] and copy["id"] in result.stdout
    assert copy["id"] in (await gateway.command("events", "show", original["id"])).stdout
    assert original["id"] in (await gateway.command("events", "show", copy["id"])).stdout

    # The provider's id now leads to both, and means the copy.
    assert [each["id"] for each in await printed(gateway, "events", "show", "evt_1")] == [
        original["id"],
        copy["id"],
    ]
    await gateway.command("events", "replay", "evt_1")
    assert (await app.wait_for(2))[1].body == body.encode()


async def test_replay_to_another_route_is_signed_with_its_secret(start_admin, app):
    other = stripe_events.route(path="/other?shop=2", secret="whsec_of_the_other_route")
    gateway = await start_admin(routes={"stripe": stripe_events.route(retry=["10ms"]), "other": other})
    await kill(gateway, app, "evt_1")
    await gateway.command("events", "replay", "evt_1", "--to", "other")
    [received] = await app.wait_for(1)
    assert stripe_events.check(received, other["secret"]).id == "evt_1"
    assert (received.target, received.headers["Sidecar-Route"]) == ("/other?shop=2", "other")


@pytest.mark.slow
async def test_bulk_counts_and_asks_first_and_spares_what_was_delivered(start_admin, app):
    gateway = await start_admin()
    await gateway.stripe(id="evt_fine")
    await gateway.wait_state("delivered", 1)
    await kill(gateway, app, "evt_1", "evt_2")
    replay = ("events", "replay", "--route", "stripe")
    assert (await gateway.command(*replay, "--dry-run")).stdout == "Would replay 2 dead deliveries.\n"
    for answer in ("n\n", ""):
        declined = await gateway.command(*replay, input=answer)
        assert declined.returncode == 1 and "Replay 2 dead deliveries?" in declined.stderr
    assert await gateway.metric("sidecar_events", state="dead") == 2
    assert (await gateway.command(*replay, input="y\n")).stdout.endswith("Replayed 2 deliveries.\n")
    await gateway.wait_state("delivered", 3)
    assert sorted(app.event_ids) == ["evt_1", "evt_2"]
    assert "select only dead" in (await gateway.command(*replay)).stderr


async def test_a_discarded_event_stays_so_until_an_operator_replays_it(start_admin, app):
    gateway = await start_admin()
    await kill(gateway, app, "evt_1")
    assert (await printed(gateway, "events", "discard", "--state", "dead", "--yes"))[0]["done"] == 1
    assert (await gateway.stripe(id="evt_1")).outcome == "duplicate"
    again = await gateway.command("events", "discard", "evt_1")
    assert again.returncode == 1 and "already finished" in again.stderr
    assert app.received == []
    await gateway.command("events", "replay", "evt_1")
    await app.wait_for(1)


ORDER = {"key": "body.data.object.id", "version": "body.data.object.version"}


async def test_retrying_now_keeps_its_place_and_a_stale_one_goes_out_flagged(start_admin, app, on_either):
    gateway = await start_admin({"retry": ["1h"], "order": ORDER}, **on_either)
    app.reply = lambda received: 500
    await gateway.stripe(id="evt_2", version=2)
    await gateway.wait_state("retrying", 1)
    await gateway.stripe(id="evt_1", version=1)
    app.reply = lambda received: 200
    await gateway.command("events", "replay", "evt_2")
    await gateway.wait_state("skipped", 1)
    await gateway.command("events", "replay", "evt_1")
    await app.wait_for(3)
    assert app.event_ids == ["evt_2", "evt_2", "evt_1"]
    assert app.received[-1].headers["Sidecar-Stale"] == "true"


async def test_a_replay_keeps_the_ordering_guard(start_admin, app):
    gateway = await start_admin({"order": ORDER})
    await kill(gateway, app, "evt_1", version=1)
    await gateway.stripe(id="evt_2", version=2)
    await gateway.wait_state("delivered", 1)
    await gateway.command("events", "replay", "evt_1")
    await gateway.wait_state("skipped", 1)
    assert app.event_ids == ["evt_2"]


async def test_a_stream_route_says_where_events_went_and_takes_replays(start_admin, on_redis, shared_redis):
    stream = on_redis["name"]
    route = stripe_events.route(to={"stream": stream}, max_age="1h")
    gateway = await start_admin(routes={"stripe": route}, **on_redis)
    await gateway.stripe(id="evt_new")
    assert f"went to the stream {stream}" in (await gateway.command("events", "show", "evt_new")).stdout
    assert (await gateway.stripe(id="evt_old", created=1)).outcome == "held"
    await gateway.command("events", "replay", "--state", "held", "--yes")
    [row] = await printed(gateway, "events", "list")
    entries = [fields for _, fields in shared_redis.client.xrange(stream)]
    assert [fields[b"event_id"] for fields in entries] == [b"evt_new", b"evt_old"]
    assert (row["state"], row["id"].encode()) == ("delivered", entries[1][b"id"])


async def test_an_event_without_a_record_is_accounted_for(start_admin, app):
    gateway = await start_admin({"retention": {"age": "1ms"}})
    await gateway.stripe(id="evt_1")
    await gateway.settled()
    await gateway.wait_state("delivered", 0)
    shown = await gateway.command("events", "show", "evt_1")
    assert "retention" in shown.stdout and app.received[0].headers["Sidecar-Id"] in shown.stdout


async def test_pause_keeps_accepting(start_admin, app, on_either):
    gateway = await start_admin(**on_either)
    assert (await gateway.command("pause", "stripe")).returncode == 0
    assert (await gateway.stripe()).outcome == "accepted"
    [row] = await printed(gateway, "events", "list")
    assert (row["state"], app.received) == ("pending", [])
    await gateway.command("resume", "stripe")
    await app.wait_for(1)


@pytest.mark.slow
async def test_nothing_from_outside_acts_on_the_terminal_or_gives_away_a_credential(start_admin, app):
    gateway = await start_admin()
    app.reply = lambda received: web.Response(status=500, text=ESCAPES)
    headers = {
        "Authorization": "hush",
        "Cookie": "a=hush",
        "X-Functions-Key": "hush",
        "X_Api_Key": "hush",
        "X-Original-Uri": "/a?hush",
        "X-Note": "\x9b\u202e",
    }
    await gateway.stripe(path=stripe_events.PATH + "?token=hush", type=MARKUP, headers=headers)
    await gateway.stripe(id="evt_2", type=ESCAPES)
    await gateway.stripe(f"{ESCAPES}\rhidden".encode())
    await gateway.wait_state("dead", 3)
    commands = [("list",), *(("show", each.id) for each in await gateway.deliveries("dead"))]
    text = ""
    for command in commands:
        for options in ((), ("--json",)):
            text += (await gateway.command("events", *command, *options)).stdout
    assert text.replace("\n", "").isprintable() and "hush" not in text
    assert MARKUP in text and "\\x1b[2J" in text and "\\rhidden" in text


async def test_tail_follows_new_events_and_old_ones_that_die(start_admin, app):
    gateway = await start_admin({"retry": ["1h"]})
    app.reply = lambda received: 200 if received.event_id == "evt_new" else 500
    await gateway.stripe(id="evt_old")
    await gateway.wait_state("retrying", 1)
    output, notices = gateway.directory / "tail", gateway.directory / "notices"
    with output.open("w") as stdout, notices.open("w") as stderr:
        tail = gateway.spawn(
            "events", "tail", "--json", "--state", "dead,delivered", stdout=stdout, stderr=stderr
        )
    try:
        await until(notices.read_text)
        await gateway.stripe(id="evt_new")
        await until(output.read_text)
        await gateway.command("events", "replay", "evt_old")
        await until(lambda: output.read_text().count("\n") >= 2)
    finally:
        tail.send_signal(signal.SIGINT)
    assert tail.wait(30) == 0
    seen = [(row["event_id"], row["state"]) for row in map(json.loads, output.read_text().splitlines())]
    assert seen == [("evt_new", "delivered"), ("evt_old", "dead")]


@pytest.mark.slow
async def test_mistakes_get_a_message_and_change_nothing(start_admin, app, tmp_path):
    gateway = await start_admin()
    await kill(gateway, app, "evt_1")
    for arguments, words in [
        (("events", "list", "--store", f"sqlite:{tmp_path / 'typo'}"), "there is no store"),
        (("events", "list", "--state", "lost"), "choose from"),
        (("pause", "strpie"), "there are stripe"),
        (("events", "replay"), "name events by ID"),
        (("events", "discard", "--route", "", "--state", "dead", "--yes"), "--route is empty"),
        (("events", "discard", "evt_1", "evt_none"), "No stored event has evt_none"),
        (("events", "replay", "evt_1", "--state", "held"), "does not go with an ID"),
        (("events", "replay", "evt_1", "--to", "nowhere"), "no route nowhere"),
        (("events", "replay", "--state", "dead", "--body", "-"), "exactly one ID"),
        (("events", "replay", "evt_1", "--body", "-"), "is empty"),
        (("events", "discard", "--type", "a.*", "--type", "*", "--yes"), "give --type once"),
    ]:
        result = await gateway.command(*arguments)
        assert result.returncode and words in result.stderr and "Traceback" not in result.stderr, (
            result.stderr
        )
    assert await gateway.metric("sidecar_events", state="dead") == 1
    assert not (tmp_path / "typo").exists()
