"""Requests whose sender acts on the application's answer."""

import asyncio
import json
import time

import pytest
from aiohttp import web

from harness.senders import Sender
from harness.waiting import until
from tests.support import providers, raw, stripe_events

CARD = "issuing_authorization.request"


@pytest.mark.parametrize("keys", [{}, {"order": True}])
async def test_stripe_gets_a_card_decision(start_gateway, app, keys):
    app.reply = lambda received: web.json_response(
        {"approved": True}, headers={"Stripe-Version": "2025-03-31"}
    )
    gateway = await start_gateway(routes={"stripe": stripe_events.route(**keys)})

    decision, notice = (
        await gateway.stripe(type=CARD),
        await gateway.stripe(id="evt_2", type="issuing_authorization.created"),
    )

    assert (decision.outcome, decision.json, decision.headers["Stripe-Version"]) == (
        "forwarded",
        {"approved": True},
        "2025-03-31",
    )
    assert (notice.outcome, notice.body) == ("accepted", b"")


async def test_adyen_gets_the_decision_on_a_relayed_authorisation(start_gateway, app):
    decision = {"authorisationDecision": {"status": "Refused"}}
    app.reply = lambda received: web.json_response(decision)
    gateway = await start_gateway(routes={"adyen": providers.route("adyen")})
    body = json.dumps({"type": "balancePlatform.authorisation.relayed", "id": "1"})

    answer = await gateway.post(
        "/adyen", body, {"HmacSignature": Sender("adyen").mac(body, encoding="base64")}
    )

    assert (answer.outcome, answer.json) == ("forwarded", decision)


async def test_a_provider_that_gave_up_waiting_gets_the_decision_when_it_asks_again(start_gateway, app):
    statuses = asyncio.Queue()
    app.reply = lambda received: statuses.get()
    gateway = await start_gateway(routes={"stripe": stripe_events.route()})
    body = stripe_events.event(type=CARD)
    connection = await raw.RawConnection.to(gateway)
    await connection.send(raw.head(stripe_events.PATH, stripe_events.headers(body), len(body)) + body)
    await app.wait_for(1)
    connection.writer.write_eof()
    assert await connection.is_closed()
    for status in (200, 201):
        statuses.put_nowait(status)
    await gateway.wait_logged("request", outcome="forwarded")

    assert [(await gateway.stripe(body)).result for _ in range(2)] == [(201, "forwarded"), (200, "duplicate")]


@pytest.mark.slow
async def test_a_frozen_store_is_not_waited_for_and_keeps_no_mark(start_gateway, app, start_redis):
    redis = start_redis()
    gateway = await start_gateway(routes={"stripe": stripe_events.route()}, store=redis.url, name="test")
    await gateway.stripe(id="evt_0", type=CARD)
    app.reply = lambda received: 500
    redis.freeze()

    assert (await gateway.stripe(type=CARD)).result == (500, "forwarded")

    redis.thaw()

    async def is_asked_again():
        return (await gateway.stripe(type=CARD)).outcome == "forwarded"

    await until(is_asked_again, 10)


def update(number):
    return {"update_id": number, "message": {"date": int(time.time()), "chat": {"id": 1}, "text": "Hi"}}


async def test_telegram_gets_each_reply_and_so_keeps_its_order(start_gateway, app):
    finished = []

    async def reply(received):
        if received.json["update_id"] == 1:
            await asyncio.sleep(0.2)
        finished.append(received.json["update_id"])
        return web.json_response({"method": "sendMessage", "text": str(finished[-1])})

    app.reply = reply
    gateway = await start_gateway(routes={"telegram": providers.route("telegram")})

    answers = [await providers.post(gateway, "telegram", update(number)) for number in (1, 2, 3)]

    assert ([each.json["text"] for each in answers], finished) == (["1", "2", "3"], [1, 2, 3])


@pytest.mark.parametrize("keys", [{"mode": "queue"}, {"order": True}])
async def test_telegram_is_queued_where_the_route_asks_for_it(start_gateway, app, keys):
    gateway = await start_gateway(routes={"telegram": providers.route("telegram", **keys)})

    assert (await providers.post(gateway, "telegram", update(1))).result == (200, "accepted")
    await app.wait_for(1)
