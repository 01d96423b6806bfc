"""Genuine traffic fares no worse than in a direct call. The cases are in traffic.yaml."""

import asyncio
import time

import pytest
import yaml
from aiohttp import web

from harness.senders import NOW, Sender, changed
from harness.waiting import until
from sidecar.config.starter import draft
from sidecar.domain.storage import MIB
from sidecar.schemes import Verified, load_preset, preset_names
from tests.schemes.traffic import Case, start_cases, table

TRAFFIC = table("traffic.yaml")


async def post(gateway, request):
    return await gateway.post(request.target, request.body, request.headers)


async def outcomes(gateway, *requests):
    """A live request counts as accepted."""
    return " ".join([(await post(gateway, each)).outcome for each in requests]).replace(
        "forwarded", "accepted"
    )


@pytest.mark.slow
async def test_events_that_share_an_id_are_each_delivered_once(start_gateway, app):
    gateway, cases = await start_cases(start_gateway, TRAFFIC["one_id"], time.time() - 10)

    found = {}
    for case, pair in cases:
        requests = [case.request(changes, delay=n) for n, changes in enumerate(pair * 2)]
        assert len({case.sender.inspect(each, case.now).event_id for each in requests}) == 1, case.name
        found[case.name] = await outcomes(gateway, *requests)

    assert found == dict.fromkeys(found, "accepted accepted duplicate duplicate")
    await gateway.settled()
    assert len(app.received) == 2 * len(cases)


def test_each_value_that_tells_events_apart_has_a_case():
    counts = {name: len(load_preset(name).distinct_by) for name in preset_names()}

    assert {name: len(cases) for name, cases in TRAFFIC["one_id"].items()} == {
        name: count for name, count in counts.items() if count
    }


@pytest.mark.parametrize(
    ("kind", "outcome"), [("repeated", "accepted"), ("retried", "duplicate"), ("replayed", "held")]
)
async def test_the_same_body_again(start_gateway, app, kind, outcome):
    gateway, cases = await start_cases(start_gateway, TRAFFIC[kind], time.time())

    found = {
        case.name: await outcomes(gateway, *(case.request(changes, delivery_id=id) for id in ("a", "b")))
        for case, changes in cases
    }

    assert found == dict.fromkeys(found, f"accepted {outcome}")
    await gateway.settled()
    assert len(app.received) == len(cases) * (2 if outcome == "accepted" else 1)


async def test_the_provider_gets_the_answer_that_it_acts_on(start_gateway, app):
    app.reply = lambda _: web.Response(body=b'{"approved": false}')
    gateway, cases = await start_cases(start_gateway, TRAFFIC["live"], time.time())

    found = {case.name: (await post(gateway, case.request(changes))).body for case, changes in cases}

    assert found == dict.fromkeys(found, b'{"approved": false}')


async def test_the_order_that_a_provider_keeps_is_kept(start_gateway, app):
    released, overtaking = asyncio.Event(), []

    async def hold_the_first(got):
        if got.target.endswith("?first"):
            await released.wait()
        elif not released.is_set():
            overtaking.append(got.target)
        return web.Response()

    app.reply = hold_the_first
    gateway, cases = await start_cases(start_gateway, TRAFFIC["in_order"], time.time())
    for case, events in cases:
        for place, changes in zip(("first", "second", "other"), events, strict=False):
            assert await outcomes(gateway, case.request(changes | {"query": place}, id=place)) == "accepted"
    others = [f"/{case.name}?other" for case, events in cases if events[2:]]
    await until(lambda: len(app.received) >= len(cases) + len(others))
    released.set()
    await gateway.settled()

    assert sorted(overtaking) == sorted(others)
    assert len(app.received) == sum(len(events) for _, events in cases)
    assert not any("Sidecar-Stale" in got.headers for got in app.received)


@pytest.mark.parametrize(
    ("provider", "status", "retry", "arrivals"),
    [
        ("xero", 500, "50ms", "aab"),
        ("xero", 429, "50ms", "aab"),
        ("xero", 500, "40h", "ab"),
        ("pagerduty", 400, "1h", "ab"),
        ("polar", 500, "2m", "ab"),
        ("tailscale", 500, "2m", "ab"),
    ],
)
async def test_a_failing_event_holds_the_line_no_longer_than_its_provider_would(
    start_gateway, app, provider, status, retry, arrivals
):
    both_stored = asyncio.Event()

    async def fail_once(got):
        await both_stored.wait()
        return web.Response(status=status if got is app.received[0] else 200)

    app.reply = fail_once
    case = Case(provider, 0, time.time())
    gateway = await start_gateway(routes={case.name: case.route | {"retry": [retry]}})
    assert await outcomes(gateway, *(case.request({"query": id}, id) for id in "ab")) == "accepted accepted"
    both_stored.set()

    await gateway.wait_state("delivered", len(arrivals) - 1)

    assert "".join(got.target[-1] for got in app.received) == arrivals
    assert await gateway.count("dead") == 0


@pytest.mark.parametrize(
    ("keys", "outcome"),
    [
        ({"order": "off"}, "accepted"),
        ({"on_store_error": "forward"}, "accepted"),
        ({"mode": "proxy"}, "forwarded"),
    ],
)
async def test_a_route_may_do_without_the_providers_order(start_gateway, app, keys, outcome):
    async def wait_for_the_other(_):
        await app.wait_for(2)
        return web.Response()

    app.reply = wait_for_the_other
    case = Case("xero", 0, time.time())
    gateway = await start_gateway(routes={case.name: case.route | keys})

    answers = await asyncio.gather(*(post(gateway, case.request({}, id)) for id in "ab"))

    assert [answer.outcome for answer in answers] == [outcome] * 2
    await app.wait_for(2, timeout=10)


@pytest.mark.slow
async def test_a_body_over_the_usual_limit_is_taken_where_the_provider_sends_such(start_gateway, app):
    large = "x" * (8 * MIB)
    entries = {name: [{"body.text": large}] for name in ("jira", "mailgun", "sanity")}
    entries |= {"quickbooks": [{"body.0.data": large}], "mandrill": [{"form.raw": large}]}
    gateway, cases = await start_cases(start_gateway, entries, time.time())

    found = {case.name: await outcomes(gateway, case.request(changes)) for case, changes in cases}

    assert found == dict.fromkeys(found, "accepted")
    await app.wait_for(len(cases))


@pytest.mark.parametrize("name", preset_names())
def test_ids_outlast_the_providers_retries(name):
    scheme = load_preset(name)

    assert scheme.retry_period <= (scheme.dedupe_ttl or 7 * 86400)


@pytest.mark.parametrize("name", preset_names())
def test_a_token_that_expires_and_cannot_be_renewed_is_not_queued(name):
    scheme = load_preset(name)

    expires = scheme.signatures[0].is_jwt and not scheme.signatures[0].is_jwt_in_body

    assert scheme.proxy_by_default or scheme.resignable or not expires


def test_init_tells_how_to_take_bolts_404():
    text = draft(["slack"], "http://127.0.0.1:3000").text

    assert yaml.safe_load(text.replace("# accept", "accept"))["routes"]["slack"]["accept"] == [404]


def test_another_spelling_of_a_signed_url_is_no_new_subscription():
    sender = Sender("twilio")
    request = sender.request(target="/in?to=a%2Cb")

    assert sender.inspect(changed(request, target="/in?to=a,b")) == sender.inspect(request)


@pytest.mark.parametrize("joined", [False, True])
def test_either_of_mollies_two_signatures_is_enough(joined):
    old, new = Sender("mollie", "old"), Sender("mollie", "new")
    request = old.request()
    if joined:
        request.headers[old.header] += ", " + new.request().headers[old.header]
    else:
        request.headers.add(old.header, new.request().headers[old.header])

    assert isinstance(old.inspect(request), Verified) and isinstance(new.inspect(request), Verified)


def test_x_may_sign_with_the_client_secret_alone_or_beside_the_other():
    sender, header = Sender("x"), "x-twitter-webhooks-signature-oauth2"
    request = sender.request()
    alone = changed(request, **{sender.header: None, header: sender.signature})
    both = changed(request, **{header: Sender("x", "client").request().headers[sender.header]})

    assert isinstance(sender.inspect(alone), Verified)
    assert sender.signer().renew(both, NOW, sender.inspect(both).key_hint).headers == both.headers


def test_mercado_pago_may_sign_an_id_in_lower_case():
    sender = Sender("mercado-pago")
    request = sender.request(target="/in?data.id=ord1")

    # Another case must not make a new token, which could come with another body.
    assert (
        sender.inspect(changed(request, target="/in?data.id=ORD1")).binding == sender.inspect(request).binding
    )


def test_a_contentful_request_that_is_no_webhook_is_live():
    sender = Sender("contentful")
    action = sender.signer().sign(b"{}", NOW, id="1")
    action = sender.signer().renew(changed(action, x_contentful_topic=None), NOW, "")

    assert sender.inspect(action).live and not sender.inspect(sender.request()).live


def test_the_end_of_a_klaviyo_body_cannot_pass_as_part_of_the_time():
    sender = Sender("klaviyo")
    request = sender.request()
    moved = changed(
        request, body=request.body[:-1], Klaviyo_Timestamp="}" + request.headers["Klaviyo-Timestamp"]
    )

    assert sender.inspect(moved).outcome == "bad_signature"
