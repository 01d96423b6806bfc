"""Two gateways on Redis, an application that fails on one type, and a secret rotated meanwhile."""

import json
import re
import shlex

import pytest
import stripe
from aiohttp import web

from harness.waiting import until
from tests.support import stripe_events


@pytest.mark.slow
async def test_from_the_notice_to_a_replay_of_everything(start_gateway, app, new_app, on_redis, tmp_path):
    secret, broken, handled = "whsec_old", True, []

    def application(received):
        try:
            event = stripe_events.check(received, secret)
        except stripe.SignatureVerificationError:
            return 400
        if broken and event.type == "invoice.paid":
            return web.Response(status=500, text="KeyError: 'tax_id'")
        handled.append(event.id)
        return 200

    app.reply = application
    chat = await new_app().start()
    secret_file = tmp_path / "secret"
    secret_file.write_text(secret)
    routes = {"stripe": stripe_events.route(secret={"file": str(secret_file)}, retry=["10ms"])}
    gateways = [await start_gateway(routes=routes, notify=chat.url, **on_redis) for _ in range(2)]
    first = gateways[0]

    for n in range(20):
        kind = "invoice.paid" if n % 4 < 2 else "charge.succeeded"
        await gateways[n % 2].stripe(id=f"evt_{n}", type=kind, secret=secret)
    await first.wait_state("dead", 10)
    secret = "whsec_new"
    secret_file.write_text(secret + "\n")
    for gateway in gateways:
        await gateway.wait_logged("reloaded")

    notice = (await chat.wait_for(1))[0].json["text"]
    suggested = re.search(r"sidecar (events list[^`\n]*)", notice)[1]
    listed = (await first.command(*shlex.split(suggested), "--json")).stdout.splitlines()
    assert {json.loads(line)["type"] for line in listed} == {"invoice.paid"}
    shown = (await first.command("events", "show", "evt_0")).stdout
    assert "KeyError: 'tax_id'" in shown

    broken = False
    await first.command("events", "replay", "--route", "stripe", "--state", "dead", "--yes")

    await until(lambda: len(handled) == 20)
    assert sorted(handled) == sorted(f"evt_{n}" for n in range(20))
    await first.wait_state("delivered", 20)
