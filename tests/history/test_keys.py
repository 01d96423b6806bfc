"""Adding, replacing and losing `encryption_key`, with real gateways."""

import asyncio
import itertools
import secrets

import pytest
from aiohttp import web
from msgspec.structs import replace

from harness.waiting import until
from sidecar.domain.events import Delivery, new_id
from sidecar.domain.storage import Backlog
from sidecar.operations.selection import now_ms
from sidecar.schemes.format.catalog import parse_scheme
from sidecar.store.contract import OUTBOUND, Admission
from sidecar.store.sealing.store import SealedStore
from tests.history.support import NEW_KEY, OLD_KEY, configure, files_with, found, listed, reload, restart
from tests.operations import scenes
from tests.operations.scenes import kill, outbound, printed
from tests.operations.visitor import Visitor
from tests.support import providers, stripe_events

ROUTES = {
    "stripe": stripe_events.route(),
    "token": {"path": "/token", "provider": "gitlab", "secret": "a-token"},
}
CONFIG = {"routes": ROUTES, "outbound": scenes.OUTBOUND}
QUEUES = ("stripe", "token", OUTBOUND)


async def send_one_of_each(gateway, text):
    """A signed event, one with a token, and a message."""
    assert (await gateway.stripe(id=f"evt_{secrets.token_hex(4)}", customer=text)).outcome == "accepted"
    headers = {"X-Gitlab-Token": "a-token", "X-Gitlab-Event": "Push Hook", "X-Text": text}
    assert (await gateway.post(f"/token?text={text}", f'{{"text": "{text}"}}', headers)).outcome == "accepted"
    await outbound(gateway, "POST", "messages", endpoint="ep", type="a", data=text)


async def set_paused(gateway, paused):
    async with gateway.store() as store:
        for route in QUEUES:
            await store.queue(route).set_paused(paused)


@pytest.fixture
def start(start_admin, app):
    async def start(**keys):
        gateway = await start_admin(**CONFIG, **keys)
        await outbound(gateway, "PUT", "endpoints/ep", url=f"{app.url}/ep")
        return gateway

    return start


@pytest.mark.parametrize("kind", ["sqlite", "redis", pytest.param("postgres", marks=pytest.mark.slow)])
async def test_no_payload_text_is_in_any_file_of_the_store(start, app, kind, request, tmp_path):
    store, directory = {"store": f"sqlite:{tmp_path / 'data'}"}, tmp_path / "data"
    if kind != "sqlite":
        server = request.getfixturevalue(f"shared_{kind}")
        store, directory = {"store": server.url, "name": f"test-{secrets.token_hex(4)}"}, server.directory
    if kind == "postgres":
        directory = server.data / "pg_wal"  # All that it stores goes through there.
    gateway, text = await start(encryption_key=OLD_KEY, **store), secrets.token_hex(8)
    app.reply = lambda received: web.Response(text=text)

    await send_one_of_each(gateway, text)
    await reload(gateway, routes=ROUTES | {"stripe": stripe_events.route(mode="proxy")})
    await gateway.stripe(id=f"evt_visible_{text[:6]}", customer=text)
    await gateway.wait_state("delivered", 4)

    assert all(text.encode() in received.body for received in app.received)
    shown = await printed(gateway, "events", "show", text)
    assert [each["deliveries"][0]["timeline"][0]["answer"] for each in shown] == [text] * 2
    await until(lambda: files_with(directory, f"evt_visible_{text[:6]}"))
    assert files_with(directory, text) == []


@pytest.mark.slow
async def test_what_came_before_the_key_is_delivered_found_and_sealed(start, app, tmp_path):
    gateway = await start(store=f"sqlite:{tmp_path / 'data'}")
    app.reply = lambda received: web.Response(text="Private")
    await send_one_of_each(gateway, "Private")
    await gateway.settled()
    await set_paused(gateway, True)
    await send_one_of_each(gateway, "Private")
    configure(gateway, encryption_key=OLD_KEY)
    assert "only a restart can add the first" in (await gateway.wait_logged("reload_failed"))[0]["problem"]

    await restart(gateway)
    assert len(await found(gateway, find="Private")) == 2
    await set_paused(gateway, False)
    await gateway.wait_state("delivered", 6)
    await gateway.wait_logged("resealed")

    assert files_with(tmp_path / "data", "Private") == []
    assert len(await found(gateway, find="Private")) == 2
    # What proved itself while it was sealed no longer depends on the secret that verified it.
    await reload(gateway, routes=ROUTES | {"stripe": stripe_events.route(secret="whsec_next")})
    await gateway.command("events", "replay", "--state", "delivered", "--yes")
    assert all(b"Private" in received.body for received in await app.wait_for(12))


async def forge(store, model, at=None):
    """As someone would who can write to the store, and has read an event from before the key."""
    at = at or now_ms() - 86_400_000
    event = replace(model, id=new_id(at), received_at=at, body=model.body.replace(b"Genuine", b"Forged!"))
    delivery = Delivery(event.id, event.targets[0], "pending", len(event.body))
    account = (
        {"account": (await store.queue(OUTBOUND).scan(None, limit=1))[0].account}
        if event.route == OUTBOUND
        else {}
    )
    await store.queue(event.route).accept(Admission(event, [replace(delivery, **account)], (), 0, Backlog()))


@pytest.mark.slow
async def test_a_writer_to_the_store_gets_nothing_signed_whatever_it_deletes(start, app, on_either):
    gateway = await start(**on_either)
    await send_one_of_each(gateway, "Genuine")
    await gateway.settled()
    async with gateway.store() as store:
        queues = [store.queue(route) for route in QUEUES]
        models = [(await queue.find((await queue.scan(None, limit=1))[0].id))[0] for queue in queues]
        await restart(gateway, encryption_key=OLD_KEY)
        for model in models:
            await forge(store, model)
        await gateway.wait_state("held", 3)

        await gateway.stop()
        for model in models:
            await forge(store, model)
        await store.records.swap({}, {key: None for key, _ in await store.records.scan("", limit=100)})
        for queue in queues:
            await queue.remove(
                [each for each in await queue.scan(None, limit=100) if each.state != "pending"]
            )
        await set_paused(gateway, True)
        await gateway.start()
        await gateway.wait_logged("resealed", len(gateway.logged("resealed")) + 1)
        await set_paused(gateway, False)
        await gateway.wait_state("held", 3)

    assert {row["reason"] for row in (await listed(gateway))["events"]} == {"unsealed"}
    careless = await gateway.command("events", "replay", "--state", "held", "--yes")
    assert "may be forged" in careless.stderr
    await gateway.settled()
    assert len(app.received) == 3

    await gateway.command("events", "replay", "--reason", "unsealed", "--yes")
    assert all(b"Forged!" in received.body for received in (await app.wait_for(6))[3:])


@pytest.mark.parametrize("name", ["mailgun", "adyen"])
async def test_a_signature_that_leaves_the_body_open_vouches_for_no_other(name, start_gateway, app):
    gateway = await start_gateway(routes={name: providers.route(name)})
    await gateway.command("pause", name)
    await providers.post(gateway, name)
    await restart(gateway, encryption_key=OLD_KEY)
    async with gateway.store() as store:
        queue = store.queue(name)
        [genuine] = await queue.scan(None, limit=9)
        [model] = await SealedStore(store, [OLD_KEY]).queue(name).events([genuine.id])
        await forge(store, replace(model, body=b'{"added": "Genuine",' + model.body[1:]), model.received_at)
    await gateway.command("resume", name)

    await gateway.wait_state("held", 1)
    await gateway.wait_state("delivered", 1)
    assert [received.headers["Sidecar-Id"] for received in app.received] == [genuine.id]


@pytest.mark.slow
async def test_a_copy_made_before_the_key_keeps_its_proof(start_gateway, app):
    routes = {"mailgun": providers.route("mailgun"), "other": providers.route("mailgun") | {"path": "/other"}}
    gateway = await start_gateway(routes=routes)
    await gateway.command("pause", "other")
    await providers.post(gateway, "mailgun")
    await gateway.wait_state("delivered", 1)
    [original] = await gateway.deliveries("delivered", "mailgun")
    await gateway.command("events", "replay", original.id, "--to", "other")

    await restart(gateway, encryption_key=OLD_KEY)
    await gateway.command("resume", "other")

    assert [each.headers["Sidecar-Route"] for each in await app.wait_for(2)] == ["mailgun", "other"]


@pytest.mark.parametrize(("digest", "signs_body"), [({}, False), ({"body_sha256": "claim.sha256"}, True)])
def test_a_jwt_in_a_header_vouches_only_for_a_body_whose_digest_it_has(digest, signs_body):
    signature = {"algorithm": "jwt-hs256", "header": "X-Token", **digest}
    assert parse_scheme("custom", {"signature": signature}).signs_body == signs_body


async def test_a_sealed_event_cannot_be_sent_to_another_target(start_admin, app):
    targets = {"app": {"url": f"{app.url}/app"}, "other": {"url": f"{app.url}/other", "events": ["none"]}}
    gateway = await start_admin({"to": targets}, encryption_key=OLD_KEY)
    await gateway.stripe()
    await gateway.settled()
    async with gateway.store() as store:
        queue = store.queue("stripe")
        [delivery] = await queue.scan(None, limit=9)
        [event] = await queue.events([delivery.id])
        await queue.remove([delivery])
        await queue.accept(Admission(event, [Delivery(event.id, "other", "pending", 2)], (), 0, Backlog()))
    await gateway.wait_state("dead", 1)
    assert [received.target for received in app.received] == ["/app"]


@pytest.mark.parametrize("wrong", [NEW_KEY, None], ids=["wrong", "missing"])
@pytest.mark.slow
async def test_without_the_right_key_it_says_so_and_deliveries_wait(start_admin, app, on_either, wrong):
    gateway = await start_admin(encryption_key=OLD_KEY, **on_either)
    await gateway.command("pause", "stripe")
    await gateway.stripe(id="evt_old")
    await restart(gateway, encryption_key=wrong)
    await gateway.command("resume", "stripe")

    await gateway.wait_logged("encryption_key_missing")
    await until(lambda: found(gateway, reason="key_missing"))
    assert await gateway.metric("sidecar_encryption_key_missing") == 1
    assert "does not list" in await (await Visitor(gateway).sign_in()).text("/")
    for command in (("check", "--connect"), ("events", "show", "evt_old", "--body")):
        result = await gateway.command(*command)
        assert result.returncode == 1 and "does not list" in result.stderr
    assert "were not searched" in (await listed(gateway, find="in_1"))["notes"][0]
    assert (await gateway.stripe(id="evt_meanwhile")).outcome == "accepted"
    await gateway.wait_state("delivered", 1)

    await restart(gateway, encryption_key=[OLD_KEY, *filter(None, [wrong])])
    received = (await app.wait_for(2))[1]
    assert (stripe_events.check(received).id, received.headers["Sidecar-Attempt"]) == ("evt_old", "1")
    assert (await gateway.command("check", "--connect")).returncode == 0


@pytest.mark.slow
async def test_a_key_that_is_lost_stops_being_missed_with_its_last_event(start_admin, app):
    gateway = await start_admin(encryption_key=OLD_KEY)
    await kill(gateway, app, "evt_1")
    await restart(gateway, encryption_key=NEW_KEY)
    await gateway.wait_logged("events_rewritten", all_opened=False)
    assert await gateway.metric("sidecar_encryption_key_missing") == 1
    assert (await gateway.command("events", "erase", "evt_1")).returncode == 0
    await gateway.wait_metric("sidecar_encryption_key_missing", 0)


@pytest.mark.slow
async def test_a_key_that_was_left_out_is_not_called_unneeded_when_it_is_back(start_admin, app):
    gateway = await start_admin(encryption_key=OLD_KEY)
    await kill(gateway, app, "evt_1")
    before = len(gateway.logged("resealed"))
    await restart(gateway, encryption_key=NEW_KEY)
    await gateway.wait_logged("events_rewritten", all_opened=False)
    await gateway.stop()
    configure(gateway, encryption_key=[NEW_KEY, OLD_KEY])
    assert "keep all the keys" in (await gateway.command("check", "--connect")).stdout
    assert len(gateway.logged("resealed")) == before

    await gateway.start()
    await gateway.wait_logged("resealed", before + 1)
    await reload(gateway, encryption_key=NEW_KEY)
    assert (await gateway.command("events", "show", "evt_1", "--body")).returncode == 0


async def test_commands_that_read_events_need_the_key_and_the_others_do_not(start_admin):
    gateway = await start_admin(encryption_key="${THE_KEY}", env={"THE_KEY": OLD_KEY})
    del gateway.env["THE_KEY"]
    assert "THE_KEY" in (await gateway.command("events", "list")).stderr
    assert (await gateway.command("pause", "stripe")).returncode == 0


async def test_a_copy_of_the_store_needs_no_key(start_admin, app, on_redis, tmp_path):
    gateway = await start_admin(encryption_key="${THE_KEY}", env={"THE_KEY": OLD_KEY}, **on_redis)
    await kill(gateway, app, "evt_1", customer="Private")
    await gateway.stop()
    del gateway.env["THE_KEY"]
    copied = await gateway.command("store", "copy", "--to", f"sqlite:{tmp_path / 'copy'}")
    assert copied.returncode == 0, copied.stderr
    assert files_with(tmp_path / "copy", "Private") == []

    configure(gateway, encryption_key=OLD_KEY, store=f"sqlite:{tmp_path / 'copy'}", name=None)
    await gateway.start()
    await gateway.command("events", "replay", "--find", "Private", "--yes")
    assert stripe_events.check((await app.wait_for(1))[0]).id == "evt_1"


@pytest.mark.slow
async def test_a_rolling_restart_adds_and_replaces_the_key_and_loses_nothing(start, app, on_redis):
    replicas = [await start(**on_redis), await start(**on_redis)]
    serving, sent, locks = set(replicas), [], {gateway: asyncio.Lock() for gateway in replicas}

    async def send():
        for number, gateway in enumerate(itertools.cycle(replicas)):
            async with locks[gateway]:
                if not serving:
                    return
                await send_one_of_each(gateway, f"text-{number}-")
                sent.append(f"text-{number}-")
            await asyncio.sleep(0.02)

    async def roll(gateway, keys):
        async with locks[gateway]:
            await restart(gateway, encryption_key=keys)
        enough = len(sent) + 6
        await until(lambda: len(sent) >= enough or sending.done())

    def resealed():
        return sum(len(gateway.logged("resealed")) for gateway in replicas)

    sending = asyncio.ensure_future(send())
    for keys in (OLD_KEY, [NEW_KEY, OLD_KEY]):
        before = resealed()
        await set_paused(replicas[0], True)  # So that each replica meets the other's events.
        await roll(replicas[0], keys)
        await set_paused(replicas[0], False)
        enough = len(sent) + 60
        await until(lambda enough=enough: len(sent) >= enough or sending.done())
        assert resealed() == before, "the other replica still writes as before"
        assert (
            keys == OLD_KEY or "keep all the keys" in (await replicas[0].command("check", "--connect")).stdout
        )
        await roll(replicas[1], keys)
        await until(lambda before=before: resealed() > before)
    assert "the others can go" in (await replicas[0].command("check", "--connect")).stdout
    for gateway in replicas:
        await roll(gateway, NEW_KEY)
    serving.clear()
    await sending

    await replicas[0].wait_state("delivered", 3 * len(sent))
    assert len(app.received) == 3 * len(sent)
    for text in sent:
        assert len(await found(replicas[0], find=text)) == 1
        assert sum(text.encode() in received.body for received in app.received) == 3
    assert (await replicas[0].command("check", "--connect")).returncode == 0
