"""Fan-out, filters and review."""

import asyncio
import time
from datetime import UTC, datetime

import pytest
from standardwebhooks import Webhook

from harness.certificates import Certificate
from tests.delivery.configs import target
from tests.support import github_events as github
from tests.support import stripe_events
from tests.support.stripe_events import route

OWN_SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"


async def test_each_target_has_its_own_events_retries_and_headers(start_gateway, app, new_app, on_either):
    audit = await new_app().start()
    audit.reply = lambda received: 500
    targets = {
        "billing": {"url": app.url + "/billing", "events": ["invoice.*"], "sign": OWN_SECRET},
        "audit": {"url": audit.url, "retry": ["10ms"], "headers": {"Authorization": "Bearer private"}},
    }
    gateway = await start_gateway(routes={"stripe": route(to=targets)}, **on_either)

    await gateway.stripe(id="evt_1", type="invoice.paid")
    await gateway.stripe(id="evt_2", type="charge.failed")
    await gateway.wait_state("dead", 2)
    await gateway.settled()

    [billed] = app.received
    assert (
        Webhook(OWN_SECRET).verify(billed.body, dict(billed.headers))["id"] == stripe_events.check(billed).id
    )
    assert billed.headers["webhook-id"] == billed.headers["Sidecar-Id"]
    assert "Authorization" not in billed.headers
    assert sorted(audit.event_ids) == ["evt_1", "evt_1", "evt_2", "evt_2"]
    assert {each.headers["Authorization"] for each in audit.received} == {"Bearer private"}

    audit.reply = lambda received: 200
    assert (await gateway.stripe(id="evt_1")).outcome == "accepted"
    await gateway.wait_state("delivered", 2)
    assert len(app.received) == 1


async def test_signing_keeps_a_standard_webhooks_providers_signature(start_gateway, app):
    theirs = "whsec_RdvaYFYUXuIFuEbvZHwMfYFhUf7aMYjYcmM24+Aj40c="
    hook = {"path": "/hook", "provider": "standard-webhooks", "secret": theirs, "sign": OWN_SECRET}
    gateway = await start_gateway(routes={"hook": hook})
    now = datetime.now(UTC)
    signature = Webhook(theirs).sign("msg_1", now, "{}")
    headers = {
        "webhook-id": "msg_1",
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signature,
    }

    await gateway.post("/hook", b"{}", headers)

    [received] = await app.wait_for(1)
    assert [
        Webhook(secret).verify(received.body, dict(received.headers)) for secret in (theirs, OWN_SECRET)
    ] == [{}, {}]


async def test_a_target_that_never_answers_holds_up_no_other(start_gateway, app, new_app, on_either):
    stuck = await new_app().start()
    stuck.reply = lambda received: asyncio.Event().wait()
    targets = {
        "stuck": {"url": stuck.url, "concurrency": 3},
        "healthy": {"url": app.url, "events": ["charge.*"]},
    }
    gateway = await start_gateway(routes={"stripe": route(to=targets, timeout="5m")}, **on_either)

    await asyncio.gather(*(gateway.stripe(id=f"evt_{n}") for n in range(500)))
    await gateway.stripe(id="evt_last", type="charge.failed")

    await app.wait_for(1)
    assert (app.event_ids, len(await stuck.wait_for(3))) == (["evt_last"], 3)


@pytest.mark.slow
async def test_a_rate_spaces_attempts_out(start_gateway, app):
    gateway = await start_gateway(routes={"stripe": route(rate="5/s")})
    started = time.time()

    await asyncio.gather(*(gateway.stripe(id=f"evt_{n}") for n in range(6)))

    assert (await app.wait_for(6))[-1].at - started >= 0.99


async def test_an_https_target_is_trusted_only_by_its_authority(start_gateway, new_app, tmp_path):
    certificate = Certificate(tmp_path)
    secure = await new_app().start(certificate.server_context())
    url = f"https://127.0.0.1:{secure.port}/in"
    targets = {"trusting": {"url": url, "ca": str(certificate.cert)}, "wary": {"url": url}}
    gateway = await start_gateway(routes={"stripe": route(to=targets)})

    await gateway.stripe(headers={"Host": "hooks.example"})

    [line] = await gateway.wait_logged("circuit_open", target="wary")
    assert "certificate" in line["problem"]
    await gateway.wait_state("delivered", 1)
    assert [each.headers["Host"] for each in secure.received] == [f"127.0.0.1:{secure.port}"]


@pytest.mark.parametrize(
    ("keys", "kept"),
    [
        ({"to": "http://10.0.0.7/in"}, True),
        ({"to": "http://[::1]:3000/in"}, True),
        ({"to": {"shop": "http://LOCALHOST:3000/in"}}, True),
        ({"to": "http://shop.internal/in"}, False),
        ({"to": "https://localhost/in"}, False),
        ({"to": "http://localhost/in", "preserve_host": False}, False),
    ],
)
def test_which_targets_keep_the_providers_host(keys, kept):
    assert target(**keys).preserve_host == kept


async def test_a_target_named_by_address_gets_the_providers_host_and_its_own_login(start_gateway, app):
    gateway = await start_gateway(routes={"stripe": route(to=f"http://user:pw@127.0.0.1:{app.port}/in")})

    await gateway.stripe(headers={"Host": "hooks.example"})

    [received] = await app.wait_for(1)
    assert (received.headers["Host"], received.headers["Authorization"]) == (
        "hooks.example",
        "Basic dXNlcjpwdw==",
    )


async def test_what_is_not_delivered_is_listed_with_its_reason(start_gateway, app, on_either):
    targets = {"billing": {"url": app.url, "events": ["invoice.*"]}}
    stripe = route(to=targets, events=["invoice.*", "charge.*"], max_age="1h")
    gateway = await start_gateway(routes={"stripe": stripe}, **on_either)

    answers = [
        await gateway.stripe(id="evt_filtered", type="payout.paid"),
        await gateway.stripe(id="evt_filtered", type="payout.paid"),
        await gateway.stripe(id="evt_unwanted", type="charge.failed"),
        await gateway.stripe(id="evt_old", created=int(time.time()) - 3700),
        await gateway.stripe(id="evt_recent", created=int(time.time()) - 3500),
    ]

    assert [each.outcome for each in answers] == ["skipped", "duplicate", "skipped", "held", "accepted"]
    await gateway.settled()
    assert app.event_ids == ["evt_recent"]
    listed = await gateway.deliveries("skipped") + await gateway.deliveries("held")
    assert [(each.event_id, each.reason) for each in listed] == [
        ("evt_filtered", "filtered"),
        ("evt_unwanted", "no_target"),
        ("evt_old", "too_old"),
    ]
    await gateway.command("events", "replay", listed[-1].id)
    assert (await app.wait_for(2))[1].event_id == "evt_old"


async def test_a_github_filter_may_name_the_event_or_its_action(start_gateway):
    gateway = await start_gateway(routes={"gh": github.route(events=["pull_request", "issues.closed"])})
    sent = [
        ("pull_request", "opened"),
        ("issues", "closed"),
        ("issues", "opened"),
        ("pull_request_review", "edited"),
    ]

    answers = [
        await github.post(gateway, b'{"action": "%b"}' % action.encode(), kind=kind) for kind, action in sent
    ]

    assert [each.outcome for each in answers] == ["accepted", "accepted", "skipped", "skipped"]


async def test_a_good_event_gets_past_hanging_ones_in_a_real_store(start_gateway, app, on_either):
    app.reply = lambda received: 200 if received.event_id == "evt_good" else asyncio.Event().wait()
    timers = {"delivery.slots.HANGING_SECONDS": 0.1, "delivery.dispatcher.WATCH_SECONDS": 0.05}
    gateway = await start_gateway(routes={"stripe": route(timeout="2m")}, timers=timers, **on_either)
    await asyncio.gather(*(gateway.stripe(id=f"evt_{n}") for n in range(100)))

    await gateway.stripe(id="evt_good")

    await gateway.wait_state("delivered", 1)
    assert len(app.received) <= 64
