"""The console's guards and forms, over plain HTTP."""

import html
import re
import subprocess
import sys
import time
from typing import get_args
from urllib.parse import urlencode

import pytest
from aiohttp import web

from harness.senders import Sender
from sidecar.admin import console
from sidecar.admin.console import wording
from sidecar.config import load
from sidecar.ingress.outcomes import REFUSALS
from sidecar.operations.selection import FILTERS
from sidecar.operations.views import REASONS
from sidecar.operations.waiting import Cause
from sidecar.schemes import Request, Verified
from tests.operations.scenes import BEARER, OUTBOUND, TOKEN, kill, outbound, printed
from tests.operations.visitor import Visitor
from tests.support import stripe_events

GUARDED = [(route.method, route.path) for route in console.GUARDED] + [("POST", "/sign-out")]


def filled(path):
    return re.sub(r"{verb:(\w+)[^}]*}", r"\1", path).format(
        route="stripe", id="evt_1", endpoint="acme", once="0" * 32
    )


@pytest.mark.slow
async def test_every_page_needs_a_session_and_every_form_its_token(start_admin, app, on_redis):
    gateway = await start_admin(**on_redis)
    await kill(gateway, app, "evt_1")
    visitor, other, stranger = (
        await Visitor(gateway).sign_in(),
        await Visitor(gateway).sign_in(),
        Visitor(gateway),
    )
    expiring = Visitor(await start_admin(timers={"admin.console.session.SESSION_SECONDS": -1}, **on_redis))
    expired = (await expiring.post("/sign-in", token=TOKEN)).headers["Set-Cookie"].partition(";")[0]
    cookies = [expired, visitor.headers["Cookie"].replace("=", "=9")]
    for method, path in GUARDED:
        for stranger.headers in ({}, BEARER, *({"Cookie": cookie} for cookie in cookies)):
            response = await (stranger.get if method == "GET" else stranger.post)(filled(path))
            assert response.headers["Location"].startswith("/console/sign-in"), path
        if method == "POST" and not path.endswith("/draft"):
            for csrf in ("", "\u00e9", other.csrf):
                assert (await visitor.post(filled(path), csrf=csrf)).status == 403
            assert (await visitor.post(filled(path), {"Sec-Fetch-Site": "same-site"})).status == 403
    assert await gateway.metric("sidecar_events", state="dead") == 1
    assert await gateway.metric("sidecar_paused") == 0


async def test_sign_in(start_admin):
    visitor = Visitor(await start_admin())
    wrong = await visitor.post("/sign-in", token="guess")
    assert (wrong.status, "Set-Cookie" in wrong.headers) == (401, False)
    assert "default-src 'none'" in wrong.headers["Content-Security-Policy"]
    for wanted, given in [
        ("/console/events?state=dead",) * 2,
        ("//example.com/", "/console/"),
        ("/console/\n", "/console/"),
    ]:
        response = await visitor.post("/sign-in", {"Origin": "https://admin.test"}, token=TOKEN, next=wanted)
        assert response.headers["Location"] == given
    cookie = response.headers["Set-Cookie"]
    assert {"HttpOnly", "SameSite=Lax", "Secure"} <= set(cookie.split("; ")) and TOKEN not in cookie


async def test_a_session_holds_on_every_replica_until_the_token_changes(start_admin, on_redis):
    visitor = await Visitor(await start_admin(**on_redis)).sign_in()
    gateway = visitor.gateway = await start_admin(**on_redis)
    assert (await visitor.post("/routes/stripe/pause")).status == 303
    assert "paused" in await visitor.text("/")
    gateway.write_config(gateway.config | {"admin": {"token": "another-" + TOKEN}})
    await gateway.wait_logged("reloaded")
    assert (await visitor.get("/")).status == 303
    gateway.write_config(gateway.config | {"admin": {}})
    await gateway.wait_logged("reloaded", 2)
    assert "off until admin.token is set" in await visitor.text("/sign-in", 403)


async def test_the_overview_shows_traffic_an_open_circuit_and_why_requests_are_rejected(start_admin, app):
    gateway = await start_admin()
    await app.stop()
    await gateway.stripe()
    await gateway.post(stripe_events.PATH, b"{}", {"X-Hub-Signature-256": "sha256=00"})
    await gateway.wait_metric("sidecar_circuit_open", 1)
    text = await (await Visitor(gateway).sign_in()).text("/")
    for words in ("1 taken, 1 refused", "1 waiting", "connection refused", "missing_signature", "github"):
        assert words in text


async def test_a_broken_edit_comes_back_and_bad_input_gets_a_page(start_admin, app):
    gateway = await start_admin()
    await kill(gateway, app, "evt_1")
    visitor = await Visitor(gateway).sign_in()
    broken = await visitor.post("/events/stripe/evt_1/edit", body='{"my work": }')
    assert broken.status == 400 and b"line 1, column 13" in broken.body and b"my work" in broken.body
    assert (await visitor.post("/events/stripe/evt_1/edit", body=b"\xff")).status == 400
    assert (await visitor.post("/bulk/replay", total="many")).status == 400
    for path, status in [
        ("/events?since=%ff", 400),
        ("/find?id=%00", 404),
        ("/find", 400),
        ("/nothing", 404),
    ]:
        await visitor.text(path, status)
    assert await gateway.metric("sidecar_events", state="dead") == 1


@pytest.mark.parametrize(
    "body", [b"[" * 200_000 + b"]" * 200_000, b"a\x00b", b""], ids=["deep", "nul", "empty"]
)
async def test_awkward_bodies_have_a_page_and_download_unchanged(start_admin, body):
    gateway = await start_admin()
    await gateway.stripe(body)
    await gateway.settled()
    [delivery] = await gateway.deliveries("delivered")
    visitor, page = await Visitor(gateway).sign_in(), f"/events/stripe/{delivery.id}"
    assert len(await visitor.text(page)) < 300_000
    assert (await visitor.get(f"{page}/body")).body == body
    assert (await visitor.get(f"{page}/edit")).status == (400 if b"\x00" in body else 200)


@pytest.mark.slow
async def test_endpoints_and_their_messages(start_admin, app):
    gateway = await start_admin(outbound=OUTBOUND)
    made = await outbound(gateway, "PUT", "endpoints/acme", url=f"{app.url}/in?key=hush", tenant="t1")
    assert (await gateway.command("endpoints", "disable", "acme")).returncode == 0
    await gateway.wait_metric("sidecar_endpoints", 1, state="disabled")
    message = await outbound(gateway, "POST", "messages", type="order.paid", data=1, tenant="t1")
    await gateway.wait_state("dead", 1)
    visitor = await Visitor(gateway).sign_in()
    shown = await visitor.text("/endpoints?state=disabled") + await visitor.text("/")
    shown += await visitor.text(f"/events/_outbound/{message['id']}")
    for command in (("list",), ("list", "--json"), ("show", "acme")):
        shown += (await gateway.command("endpoints", *command)).stdout
    assert "1 disabled" in shown and shown.count("/in?[redacted]") == 4
    assert "hush" not in shown and made["secret"] not in shown
    assert "no endpoint nobody" in (await gateway.command("endpoints", "enable", "nobody")).stderr

    await visitor.post("/endpoints/acme/enable")
    assert (await printed(gateway, "endpoints", "list", "--tenant", "t1"))[0]["state"] == "active"
    await gateway.command("events", "replay", "--route", "_outbound", "--tenant", "t1", "--yes")
    await gateway.wait_state("delivered", 1)
    await visitor.post(f"/events/_outbound/{message['id']}/edit", body='{"data": 2}')
    assert [received.json["data"] for received in await app.wait_for(2)] == [1, 2]


async def test_a_faulty_filter_is_named_beside_its_field_and_the_others_stay(start_admin):
    visitor = await Visitor(await start_admin()).sign_in()
    for name, text in (("since", "lately"), ("until", "31.1."), ("where", "amount"), ("state", "lost")):
        response = await visitor.get(f"/events?type=invoice.*&{name}={text}")
        page = response.body.decode()
        assert response.status == 400 and 'value="invoice.*"' in page and f'value="{text}"' in page
        assert re.findall(r'name="(\w+)"[^>]* aria-invalid', page) == [name] and f'id="{name}-fault"' in page


async def test_an_endpoint_is_found_by_its_id_or_url_also_without_messages(start_admin, app):
    gateway = await start_admin(outbound=OUTBOUND)
    for id, path in (("cus_1", "in?key=hush"), ("twin-a", "twins"), ("twin-b", "twins")):
        await outbound(gateway, "PUT", f"endpoints/{id}", url=f"{app.url}/{path}", tenant="t1")
    visitor = await Visitor(gateway).sign_in()

    async def found(text):
        return (await visitor.get(f"/find?{urlencode({'id': text})}")).headers["Location"]

    for text in ("cus_1", f"{app.url}/in", f"{app.url}/in?key=hush", f"{app.url}/in?[redacted]"):
        assert await found(text) == "/console/endpoints/cus_1"
    twins = await visitor.text(await found(f"{app.url}/twins"))
    assert "twin-a" in twins and "twin-b" in twins and "cus_1" not in twins
    await gateway.stripe(customer="cus_1")
    assert "evt_1" in await visitor.text(await found("cus_1"))


@pytest.mark.parametrize("mode", ["queue", "proxy"])
async def test_a_long_answer_is_marked_as_cut(start_admin, app, mode):
    gateway = await start_admin({"mode": mode})
    answers = {"evt_long": "x" + "\u00e9" * 300, "evt_whole": "x" * 512}
    app.reply = lambda received: web.Response(text=answers[received.event_id])
    for id in answers:
        await gateway.stripe(id=id)
    await gateway.wait_state("delivered", 2)
    visitor = await Visitor(gateway).sign_in()
    assert "\u00e9\u2026 [cut]" in await visitor.text("/events/stripe/evt_long")
    assert "[cut]" not in await visitor.text("/events/stripe/evt_whole")


async def test_no_view_shows_a_token_in_a_path_also_where_the_application_repeats_it(start_admin, app):
    token = "9f8e7d6c5b4a3f2e1d0c"
    routes = {
        "fixed": stripe_events.route(path=f"/fixed/{token}", retry=["1h"]),
        "named": stripe_events.route(path="/named/{token}", retry=["1h"]),
    }
    timers = {"delivery.outage_keeper.RECORD_AFTER_SECONDS": 0.0}
    gateway = await start_admin(routes=routes, outbound=OUTBOUND, timers=timers)
    app.reply = lambda received: web.Response(
        status=301,
        headers={"Location": f"{received.target}/"},
        text=f"Cannot POST {received.target} {dict(received.headers)}",
    )
    await gateway.stripe(path=f"/fixed/{token}")
    await gateway.stripe(path="/named/hush?key=hush", id="evt_2")
    await outbound(gateway, "PUT", "endpoints/chat", url=f"{app.url}/services/{token}")
    await gateway.wait_logged("target_failing", 2)

    visitor = await Visitor(gateway).sign_in()
    pages = ("/", "/events", "/events/fixed/evt_1", "/events/named/evt_2", "/endpoints", "/endpoints/chat")
    shown = [(await visitor.get(page)).body for page in pages]
    shown += [
        (await gateway.admin("GET", f"/api/{path}", None, BEARER)).body
        for path in ("routes", "events/evt_1", "events/evt_2")
    ]
    assert not any(word in each for each in shown for word in (token.encode(), b"hush"))
    assert b"Cannot POST /named/[redacted]?key=[redacted]" in shown[3]


@pytest.mark.parametrize(
    ("name", "is_signed_afresh"), [("mailgun", True), ("adyen", False), ("microsoft-graph", False)]
)
async def test_a_signature_in_a_body_is_not_downloaded_and_an_edit_still_has_one(
    start_admin, app, name, is_signed_afresh
):
    sender = Sender(name)
    gateway = await start_admin(routes={name: {"path": "/hook", "provider": name, **sender.route}})
    request = sender.request("evt-1", time.time(), None, "/hook")
    await gateway.post(request.target, request.body, request.headers)
    await gateway.wait_state("delivered", 1)
    visitor, page = (
        await Visitor(gateway).sign_in(),
        f"/events/{name}/{app.received[0].headers['Sidecar-Id']}",
    )
    assert b"[redacted]" in (await visitor.get(f"{page}/body")).body and "[redacted]" in await visitor.text(
        page
    )

    editor = (await visitor.get(f"{page}/edit")).body.decode()
    text = html.unescape(re.search(r"(?s)<textarea[^>]*>\n(.*)</textarea>", editor)[1])
    assert ("[redacted]" in text) == is_signed_afresh
    await visitor.post(f"{page}/edit", body=text)
    got, verifier = (await app.wait_for(2))[1], load(gateway.config_path).routes[name].verifier
    assert isinstance(
        verifier.inspect(Request("POST", got.target, got.headers, got.body), time.time()), Verified
    )


def test_every_refusal_and_wait_has_words():
    assert wording.REFUSALS.keys() == REFUSALS.keys() and wording.FILTERS.keys() == set(FILTERS)
    assert wording.WAITS.keys() == set(get_args(Cause)) - {"retry"}
    assert not [text for text in REASONS.values() if re.search(r"`|\w_\w", text)]


def test_jinja_is_not_loaded_at_start_up():
    check = "import sys, sidecar.gateway.gateway; sys.exit('jinja2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
