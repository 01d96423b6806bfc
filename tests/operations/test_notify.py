import asyncio
import secrets
import time

import pytest

from sidecar.alerts import monitor, notifier
from sidecar.alerts.chat import digest_body
from sidecar.alerts.notifier import Notifier
from sidecar.delivery import outages
from sidecar.delivery.outages import Outage
from sidecar.domain.storage import DAY
from sidecar.net.client import HttpClient
from sidecar.operations.actions import Discard
from sidecar.store.health import Health
from sidecar.telemetry import metrics
from tests.operations.scenes import OUTBOUND, kill, outbound, put, rows


@pytest.fixture
async def chat(new_app):
    return await new_app().start()


class Replicas:
    """Notifiers on one store, with a clock that the test moves."""

    def __init__(self, operators, client, chat):
        self.now = time.time()
        self.operator = operators[0]
        self._chat = chat
        self._each = [(Notifier(client, self.now), operator) for operator in operators]

    async def told_after(self, seconds, health=None):
        self.now += seconds
        self._chat.received.clear()
        health = health or Health()
        await asyncio.gather(
            *(notifier.tick(operator, health, self.now) for notifier, operator in self._each)
        )
        return [received.json["text"] for received in self._chat.received]


@pytest.fixture
async def new_replicas(new_operator, chat):
    client = HttpClient()
    yield lambda routes=None: Replicas(
        [new_operator(routes, notify=chat.url) for _ in range(3)], client, chat
    )
    await client.close()


async def test_news_is_told_once_then_rate_limited_and_repeated_daily(new_replicas):
    replicas = new_replicas()
    assert await replicas.told_after(0) == []
    await put(replicas.operator, reason="rejected")
    [text] = await replicas.told_after(monitor.SWEEP_SECONDS)
    assert "stripe: 1 dead event (the newest: rejected)" in text
    await put(replicas.operator)
    assert await replicas.told_after(monitor.SWEEP_SECONDS) == []
    [text] = await replicas.told_after(notifier.REPEAT_GAP)
    assert "2 dead events" in text
    assert await replicas.told_after(3600) == []
    assert len(await replicas.told_after(DAY)) == 1


async def test_a_fall_is_silent_and_the_next_rise_is_news(new_replicas):
    replicas = new_replicas()
    await asyncio.gather(*(put(replicas.operator, "held") for _ in range(5)))
    assert len(await replicas.told_after(0)) == 1
    await Discard(replicas.operator).apply(await rows(replicas.operator))
    assert await replicas.told_after(notifier.REPEAT_GAP) == []
    await put(replicas.operator, "held", at=1)
    [text] = await replicas.told_after(monitor.SWEEP_SECONDS)
    assert "1 held event" in text


async def test_a_failed_post_is_repeated(new_replicas, chat):
    replicas = new_replicas()
    await put(replicas.operator)
    chat.reply = lambda received: 500
    assert await replicas.told_after(0)
    chat.reply = lambda received: 200
    assert len(await replicas.told_after(notifier.TICK_SECONDS)) == 1
    assert await replicas.told_after(notifier.REPEAT_GAP) == []


async def test_an_old_and_a_half_full_backlog(new_replicas):
    replicas = new_replicas({"stripe": {"max_backlog": {"events": 2}}})
    await put(replicas.operator, "pending")
    await replicas.operator.set_paused("stripe", True)
    [text] = await replicas.told_after(0)
    assert "50% of max_backlog" in text and "waited" not in text
    [text] = await replicas.told_after(monitor.OLD_BACKLOG + 30)
    assert "has waited 15m. The route is paused." in text and "max_backlog" not in text


async def test_a_route_that_only_rejects(new_replicas):
    broken, healthy = (f"route-{secrets.token_hex(4)}" for _ in range(2))
    replicas = new_replicas({broken: {}, healthy: {"path": "/healthy"}})
    metrics.REQUESTS.values[healthy, "accepted"] += 1
    assert await replicas.told_after(monitor.START_UP_GRACE) == []
    for route in (broken, healthy):
        metrics.REQUESTS.values[route, "bad_signature"] += 3
    [text] = await replicas.told_after(notifier.TICK_SECONDS)
    assert f"{broken}: 3 requests rejected" in text and healthy not in text
    assert await replicas.told_after(notifier.DIGEST_GAP) == []


async def test_a_brief_outage_is_not_told_and_a_wipe_is(new_replicas):
    replicas = new_replicas()
    assert await replicas.told_after(0, Health(problem="refused")) == []
    assert await replicas.told_after(60) == []
    [text] = await replicas.told_after(3, Health(wipes=1, loss="it came back empty"))
    assert "came back empty" in text


async def test_a_dead_event_is_told_without_its_text(start_admin, app, chat, on_redis):
    gateway = await start_admin(notify=f"http://bot:p%40ss@127.0.0.1:{chat.port}/hook?key=hush", **on_redis)
    await kill(gateway, app, "evt_<!channel>", type="@everyone")
    [received] = await chat.wait_for(1)
    assert received.target == "/hook?key=hush" and list(received.json) == ["text"]
    assert received.headers["Authorization"] == "Basic Ym90OnBAc3M="
    assert "1 dead event" in received.json["text"]
    assert not any(word in received.json["text"] for word in ("channel", "everyone"))
    await gateway.wait_logged("notified")
    assert "hush" not in gateway.log_text


@pytest.mark.slow
async def test_it_works_when_the_trouble_is_the_store_and_after_a_reload_sets_it(
    start_admin, chat, start_redis
):
    redis = start_redis()
    gateway = await start_admin(store=redis.url, name="shop", timers={"alerts.monitor.STORE_GRACE": 0.2})
    gateway.write_config(gateway.config | {"notify": chat.url})
    await gateway.wait_logged("reloaded")
    redis.kill()
    [received] = await chat.wait_for(1, timeout=60)
    assert "cannot use its store" in received.json["text"]


@pytest.mark.slow
async def test_degraded_and_disabled_endpoints_are_told(start_admin, app, chat):
    gateway = await start_admin(outbound=OUTBOUND | {"retry": ["10ms"]})
    app.reply = lambda received: int(received.target[1:])
    for name, status in (("failing", 500), ("gone", 410), ("resting", 200)):
        await outbound(gateway, "PUT", f"endpoints/{name}", url=f"{app.url}/{status}", tenant="t1")
    await outbound(gateway, "POST", "endpoints/resting/disable")
    await outbound(gateway, "POST", "messages", type="order.paid", data=1, tenant="t1")
    await gateway.wait_metric("sidecar_endpoints", 3)
    gateway.write_config(gateway.config | {"notify": chat.url})
    text = (await chat.wait_for(1))[0].json["text"]
    assert "1 endpoint became degraded within a day, most recently `failing`" in text
    assert "1 endpoint became disabled within a day, most recently `gone`" in text


async def test_stranded_events_come_with_the_command_that_moves_them(new_replicas):
    replicas = new_replicas({"payments": {}})
    await put(replicas.operator, "pending", route="stripe")
    assert await replicas.told_after(0) == []
    [text] = await replicas.told_after(monitor.SWEEP_SECONDS + 30)
    assert "1 event cannot be delivered" in text and "--to payments" in text


async def test_a_failing_target_is_told_within_two_minutes_and_a_restart_is_not(new_replicas):
    replicas = new_replicas()
    records, now = replicas.operator.store.records, round(replicas.now * 1000)
    brief = Outage("other", "app", now, now, "unreachable", "connection refused", down=True)
    lasting = Outage("stripe", "app", now, now, "failing", "answered 503")
    removed = Outage("removed", "app", now, now, "failing", "answered 500")
    await records.swap({}, {each.key: outages.encode(each) for each in (brief, lasting, removed)})
    assert await replicas.told_after(45) == []
    await records.swap({}, {brief.key: None})
    [text] = await replicas.told_after(20)
    assert "stripe: app is failing. Every attempt has failed for 65s (answered 503" in text
    assert not any(word in text for word in ("other", "removed"))
    assert await replicas.told_after(3600) == []


@pytest.mark.parametrize(
    "path",
    [
        "/workflows/9f1c/triggers/manual/paths/invoke",
        "/powerautomate/automations/direct/workflows/9f1c/triggers/manual/paths/invoke/",
    ],
)
def test_teams_workflows_get_an_adaptive_card(path):
    body = digest_body(path, "Heading", ["one", "two"])
    [attachment] = body["attachments"]
    assert (body["type"], attachment["contentType"]) == ("message", "application/vnd.microsoft.card.adaptive")
    assert attachment["content"]["type"] == "AdaptiveCard"
    assert [block["text"] for block in attachment["content"]["body"]] == body["text"].split("\n")


@pytest.mark.parametrize("path", ["/api/webhooks/12/t0-k_n", "/api/v10/webhooks/12/t0-k_n/"])
def test_discord_gets_content_within_its_limit(path):
    body = digest_body(path, "Heading", ["first " + "x" * 5000, *["@everyone " + "x" * 400] * 20])
    assert 1500 < len(body["content"]) <= 2000 and "first" in body["content"] and "@" not in body["content"]
    assert body["content"].endswith("and 17 more: see the console") and "attachments" not in body


@pytest.mark.parametrize(
    "path", ["/services/T0/B0/x", "/api/webhooks/12/token/slack", "/v1/spaces/a/messages", "/"]
)
def test_slack_and_the_rest_get_text_alone(path):
    assert digest_body(path, "Heading", ["one"]) == {"text": "Heading\n\u2022 one"}


async def test_the_body_is_chosen_by_the_url(new_operator, chat):
    client, operator = HttpClient(), new_operator(notify=f"{chat.url}/api/webhooks/12/token?thread_id=3")
    await put(operator)
    await Notifier(client, time.time()).tick(operator, Health(), time.time())
    await client.close()
    assert "1 dead event" in chat.received[0].json["content"]
