"""Tenants with keys of their own, from the provider's request to the application's check."""

import asyncio
import base64
import json
import time

import pytest
from cryptography.hazmat.primitives.asymmetric import ed25519

from harness.waiting import until
from tests.support import stripe_events
from tests.support.stores import EACH_STORE
from tests.tenants.support import KEY, add, api, checking, post, secret_of

QUICK_RETURN = {"delivery.attempt.WITHHELD_SECONDS": 0.1}
LONG_FRESH = {"schemes.signing.checks.FRESH_SECONDS": 60, "tenants.keys.FRESH_SECONDS": 60}


@pytest.fixture(params=EACH_STORE)
def on_each_store(request, tmp_path):
    if request.param == "sqlite":
        return {"store": f"sqlite:{tmp_path / 'data'}"}
    if request.param == "redis":
        return request.getfixturevalue("on_redis")
    return {"store": request.getfixturevalue("shared_postgres").url, "name": f"tenants-{time.time_ns()}"}


@pytest.mark.slow
async def test_two_gateways_serve_tenants_that_are_added_while_they_run(start_shops, app, on_each_store):
    gateways = [await start_shops(**on_each_store) for _ in range(2)]
    names = [f"shop-{number}" for number in range(300)]
    for gateway in gateways:
        refusals = await asyncio.gather(*(post(gateway, name) for name in names[:150]))
        assert {each.status for each in refusals} <= {401, 429}

    lines = "".join(json.dumps({"tenant": name, "secret": secret_of(name)}) + "\n" for name in names[50:])
    imported = await gateways[0].command("tenants", "import", "shops", input=lines)
    assert imported.stdout == "250 added, 0 replaced, 0 left out.\n"

    async def add_and_send(number, name):
        if number < 50:
            await add(gateways[number % 2], name)
        # They all have the same event id.
        return (await post(gateways[1 - number % 2], name)).outcome

    assert set(await asyncio.gather(*map(add_and_send, range(300), names))) == {"accepted"}
    await gateways[0].wait_state("delivered", 300)
    assert sorted(each.target for each in app.received) == sorted(f"/hooks/{name}" for name in names)
    assert all(each.target == f"/hooks/{each.headers['Sidecar-Tenant']}" for each in app.received)
    assert (await post(gateways[0], "shop-7")).outcome == "duplicate"


async def test_a_refusal_over_the_rate_limit_is_logged_with_its_tenant(start_shops):
    gateway = await start_shops({"rate_limit": "1/h"})
    await add(gateway, "acme")

    async def is_refused():
        return (await post(gateway, "acme")).outcome == "rate_limited"

    await until(is_refused)

    assert (await gateway.wait_logged("request", outcome="rate_limited"))[0]["tenant"] == "acme"


async def test_an_unknown_tenant_is_answered_as_a_wrong_signature_is(start_shops, app):
    gateway = await start_shops()
    await add(gateway, "acme", "globex")
    body = stripe_events.event()

    def seen(response):
        return (
            response.status,
            response.body,
            [pair for pair in response.headers.items() if pair[0] != "Date"],
        )

    for headers in (stripe_events.headers(body, secret_of("globex")), {"Stripe-Signature": "x"}, {}):
        known = seen(await gateway.post("/hooks/acme", body, headers))
        assert known[0] == 401
        for unknown in ("nobody", "x" * 4000, "caf%C3%A9", "a%20b", "ACME"):
            assert seen(await gateway.post(f"/hooks/{unknown}", body, headers)) == known

    assert await gateway.count() == 0
    wrong = (await gateway.wait_logged("request", tenant="acme", outcome="bad_signature"))[0]
    assert "secret is probably not" in wrong["diagnosis"]
    assert "no such tenant" in gateway.logged("request", tenant="nobody")[0]["diagnosis"]
    assert "globex" not in json.dumps(gateway.logged("request"))
    assert "x" * 200 not in gateway.log_text and "whsec_of" not in gateway.log_text
    assert b"acme" not in (await gateway.admin("GET", "/metrics")).body


@pytest.mark.slow
async def test_a_flood_of_made_up_tenants_stays_away_from_the_store(start_shops, start_redis):
    redis = start_redis()
    gateway = await start_shops(store=redis.url, name="shops")
    await add(gateway, "acme")

    async def flood(prefix, count):
        for number in range(count):
            assert (await gateway.post(f"/hooks/{prefix}-{number}", b"{}")).status in (401, 429)

    def reads():
        return redis.client.info("commandstats")["cmdstat_hmget"]["calls"]

    await flood("first", 400)
    before, started = reads(), time.monotonic()
    flooding = asyncio.gather(*(flood(f"sender{number}", 1500) for number in range(2)))
    await add(gateway, "sender0-new")
    assert [(await post(gateway, each)).status for each in ("sender0-new", "acme")] == [200, 200]
    await flooding

    # The gateway's own polls are among them.
    assert reads() - before < 100 + 150 * (time.monotonic() - started)


async def test_a_diagnosis_uses_the_tenants_own_secret(start_shops):
    gateway = await start_shops()
    await add(gateway, "acme", secret=f'"{secret_of("acme")}"')

    assert (await post(gateway, "acme")).status == 401

    [line] = await gateway.wait_logged("request", tenant="acme")
    assert "quotes around it" in line["diagnosis"]


@pytest.mark.slow
async def test_a_rotation_reaches_another_replica(start_shops, app, on_either):
    first, second = await start_shops(**on_either), await start_shops(**on_either)
    app.reply = lambda received: 200
    await add(first, "acme", secret="old")
    assert (await post(second, "acme", secret="old", id="evt_1")).outcome == "accepted"

    await add(first, "acme", secret=["new", "old"])
    assert (await post(second, "acme", secret="new", id="evt_2")).outcome == "accepted"
    assert (await post(second, "acme", secret="old", id="evt_3")).outcome == "accepted"
    for received in await app.wait_for(3):
        stripe_events.check(received, "new" if received.event_id == "evt_2" else "old")

    await add(first, "acme", secret="new")
    await asyncio.sleep(1)  # The promise itself.
    assert (await post(second, "acme", secret="old", id="evt_4")).status == 401


@pytest.mark.slow
async def test_a_waiting_event_is_signed_with_the_secret_that_replaced_its_own(start_shops, app):
    gateway = await start_shops({"retry": ["50ms"] * 200})
    await add(gateway, "acme")
    app.reply = checking(lambda tenant: "new")
    await post(gateway, "acme")
    await app.wait_for(1)

    await add(gateway, "acme", secret=["new", secret_of("acme")])
    await until(lambda: "number 2 in the tenant's" in gateway.log_text)
    await add(gateway, "acme", secret="new")

    await gateway.wait_state("delivered", 1)


@pytest.mark.slow
async def test_a_first_attempt_does_not_pass_on_a_signature_whose_secret_has_just_gone(start_shops, app):
    gateway = await start_shops(timers=LONG_FRESH)
    app.reply = checking(lambda tenant: "new")
    await add(gateway, "acme")
    await gateway.command("pause", "shops")
    await post(gateway, "acme", id="evt_1")
    await add(gateway, "acme", secret="new")

    async def is_refused():
        return (await post(gateway, "acme", id="evt_1")).status == 401

    await until(is_refused)
    await gateway.command("resume", "shops")

    await gateway.wait_state("delivered", 1)
    assert len(app.received) == 1


@pytest.mark.slow
async def test_a_change_to_one_tenant_leaves_anothers_fresh_signature_alone(start_shops, app):
    gateway = await start_shops(timers=LONG_FRESH)
    await add(gateway, "acme", "globex")
    body = stripe_events.event()
    headers = stripe_events.headers(body, secret_of("acme"), at=time.time() - 5)

    await gateway.post("/hooks/acme", body, headers)

    await gateway.wait_state("delivered", 1)
    assert app.received[0].headers["Stripe-Signature"] == headers["Stripe-Signature"]


@pytest.mark.slow
async def test_a_deleted_tenants_events_wait_as_dead_until_it_is_back(start_shops, app):
    gateway = await start_shops()
    await add(gateway, "acme", "globex")
    await gateway.command("pause", "shops")
    for tenant in ("acme", "globex"):
        await post(gateway, tenant)
    assert (await api(gateway, "DELETE", "acme")).status == 204

    async def is_refused():
        return (await post(gateway, "acme")).status == 401

    await until(is_refused)
    await gateway.command("resume", "shops")
    await gateway.settled()
    [dead] = await gateway.deliveries("dead", "shops")
    assert (dead.account, dead.reason, dead.attempts) == ("acme", "unknown_tenant", 0)
    assert [each.target for each in app.received] == ["/hooks/globex"]

    await add(gateway, "acme")
    await gateway.command("events", "replay", dead.id)
    await gateway.wait_state("delivered", 2)


@pytest.mark.slow
async def test_a_wrong_encryption_key_loses_and_spends_nothing(start_shops, app):
    gateway = await start_shops(timers=QUICK_RETURN)
    await add(gateway, "acme")
    await gateway.command("pause", "shops")
    await post(gateway, "acme")

    gateway.write_config(gateway.config | {"encryption_key": "another key, and long enough"})
    await gateway.wait_logged("reloaded")
    await gateway.command("resume", "shops")
    assert (await post(gateway, "acme", id="evt_2")).status == 503
    await gateway.wait_logged("delivery_withheld")
    assert (await gateway.command("check", "--connect")).returncode == 1
    refused = await gateway.command("tenants", "set", "shops", "globex", "--secret", "s")
    assert refused.returncode == 1 and "encryption_key" in refused.stderr
    assert app.received == []

    gateway.write_config(gateway.config | {"encryption_key": KEY})
    await gateway.wait_state("delivered", 1)
    assert app.received[0].headers["Sidecar-Attempt"] == "1"


@pytest.mark.slow
async def test_tenants_move_to_a_new_encryption_key_by_themselves(start_shops):
    gateway = await start_shops()
    await add(gateway, "acme", "globex")
    new = "the new key, and long enough"

    gateway.write_config(gateway.config | {"encryption_key": [new, KEY]})
    await gateway.wait_logged("tenant_keys_resealed", tenants=2, unreadable=0)
    gateway.write_config(gateway.config | {"encryption_key": new})
    await gateway.wait_logged("reloaded", 2)

    assert (await post(gateway, "acme")).outcome == "accepted"


async def test_keys_are_sealed_and_open_for_no_other_tenant_or_route(start_shops):
    gateway = await start_shops(routes={"other": {"path": "/other/{tenant}", "provider": "stripe"}})
    await add(gateway, "acme")
    async with gateway.store() as store:
        [record] = await store.queue("shops").records.get(["tenant:acme"])
        await store.queue("shops").records.swap({}, {"tenant:globex": record, "tenant:broken": b"\xc1"})
        await store.queue("other").records.swap({}, {"tenant:acme": record})

    assert secret_of("acme").encode() not in record
    for path in ("/hooks/globex", "/other/acme", "/hooks/broken"):
        response = await gateway.stripe(path=path, secret=secret_of("acme"))
        assert response.result == (503, "key_unavailable")
    assert (await post(gateway, "acme")).outcome == "accepted"


@pytest.mark.slow
async def test_without_the_store_a_remembered_tenant_is_proxied_and_any_other_gets_503(
    start_shops, start_redis, app
):
    redis = start_redis()
    gateway = await start_shops({"mode": "proxy"}, store=redis.url, name="shops")
    await add(gateway, "acme", "globex")
    assert (await post(gateway, "acme")).result == (200, "forwarded")

    redis.kill()
    await asyncio.sleep(1)  # Past the time for which what it remembers counts as current.

    assert (await post(gateway, "acme", id="evt_2")).result == (200, "forwarded")
    for tenant, secret in (("globex", None), ("nobody", None), ("acme", "perhaps its new one")):
        assert (await post(gateway, tenant, secret=secret)).result == (503, "store_unavailable")


async def test_a_full_share_and_a_failing_target_url_affect_one_tenant_only(start_shops, app):
    route = {"max_backlog": {"events": 3}, "retry": ["1h"], "to": app.url + "/in/{tenant}"}
    gateway = await start_shops(route)
    await add(gateway, "acme", "globex")
    app.reply = lambda received: 503 if received.target == "/in/acme" else 200

    outcomes = [(await post(gateway, "acme", id=f"evt_{number}")).outcome for number in range(4)]
    assert outcomes == ["accepted"] * 3 + ["backlog_full"]
    await until(lambda: app.probes)
    assert (await post(gateway, "globex")).outcome == "accepted"

    await gateway.wait_logged("delivery", tenant="globex", outcome="delivered")
    await gateway.wait_logged("request", tenant="acme", outcome="backlog_full")
    await gateway.wait_metric("sidecar_backlog_fill_ratio", 1)
    for tenant, answer in (("acme", "503 backlog_full"), ("globex", "200 probe")):
        assert (await gateway.command("send", "shops", "--probe", "--tenant", tenant)).stdout.startswith(
            answer
        )
    assert {each.target for each in app.probes} == {"/in/_"}


async def test_the_tenant_may_be_in_a_header_or_the_body(start_shops, app):
    by_body = {"path": "/body", "provider": "stripe", "tenant": "body.data.object.shop"}
    gateway = await start_shops({"path": "/header", "tenant": "header.X-Shop"}, {"by-body": by_body})
    app.reply = lambda received: 200
    await add(gateway, "acme")
    await add(gateway, "acme", route="by-body")
    secret = secret_of("acme")

    assert (await gateway.stripe(path="/header", secret=secret, headers={"X-Shop": "acme"})).status == 200
    assert (await gateway.stripe(path="/body", secret=secret, shop="acme", note="x" * 300_000)).status == 200
    for path in ("/header", "/body"):
        assert (await gateway.stripe(path=path, secret=secret)).result == (401, "bad_signature")

    for received in await app.wait_for(2):
        assert received.headers["Sidecar-Tenant"] == "acme"
        stripe_events.check(received, secret)


async def test_handshakes_use_each_tenants_options(start_shops):
    gateway = await start_shops({"provider": "meta"})
    for tenant in ("acme", "globex"):
        await add(gateway, tenant, secret="s", options={"verify_token": f"token-{tenant}"})

    async def verify(tenant, token):
        query = f"hub.mode=subscribe&hub.verify_token={token}&hub.challenge=42"
        return await gateway.post(f"/hooks/{tenant}?{query}", method="GET")

    assert (await verify("acme", "token-acme")).body == b"42"
    assert (await verify("globex", "token-globex")).body == b"42"
    assert (await verify("globex", "token-acme")).status == 401
    assert (await verify("nobody", "token-acme")).status == 401


async def test_a_tenant_may_have_a_public_key(start_shops, app):
    gateway = await start_shops({"provider": "standard-webhooks"})
    app.reply = lambda received: 200
    keys = {tenant: ed25519.Ed25519PrivateKey.generate() for tenant in ("acme", "globex")}
    for tenant, key in keys.items():
        await add(
            gateway,
            tenant,
            public_key="whpk_" + base64.b64encode(key.public_key().public_bytes_raw()).decode(),
        )
    now = str(int(time.time()))
    signature = "v1a," + base64.b64encode(keys["acme"].sign(f"msg_1.{now}.{{}}".encode())).decode()
    headers = {"webhook-id": "msg_1", "webhook-timestamp": now, "webhook-signature": signature}

    results = [
        (await gateway.post(f"/hooks/{each}", b"{}", headers)).result for each in ("globex", "nobody", "acme")
    ]

    assert results == [(401, "bad_signature"), (401, "bad_signature"), (200, "accepted")]
    assert (await app.wait_for(1))[0].headers["webhook-signature"] == signature


async def test_a_tenants_token_is_not_stored_and_still_reaches_the_application(start_shops, app):
    gateway = await start_shops({"provider": "gitlab"})
    app.reply = lambda received: 200
    await add(gateway, "acme", "globex")

    for tenant in ("acme", "globex"):
        headers = {
            "X-Gitlab-Token": secret_of(tenant),
            "X-Gitlab-Event": "Push Hook",
            "Sidecar-Tenant": "forged",
        }
        assert (await gateway.post(f"/hooks/{tenant}", b"{}", headers)).outcome == "accepted"

    arrived = {
        each.headers["Sidecar-Tenant"]: each.headers["X-Gitlab-Token"] for each in await app.wait_for(2)
    }
    assert arrived == {tenant: secret_of(tenant) for tenant in ("acme", "globex")}
    assert not any(b"whsec_of" in file.read_bytes() for file in gateway.directory.glob("sidecar-data/*"))
