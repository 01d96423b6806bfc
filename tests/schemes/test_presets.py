"""Every preset against a sender that shares no code with it."""

import time

import pytest
from aiohttp import web

from harness.providers import FETCHING, TOKEN_IN_URL
from harness.senders import NOW, PUBLIC_URL, Sender, app_store_with_our_root, changed
from harness.waiting import until
from sidecar.schemes import Credentials, Refusal, SchemeError, Verified, id_claim, load_preset, preset_names

PRESETS = preset_names()
SHARED = [name for name in PRESETS if "secret" in load_preset(name).credentials]
OWN_KEYS = (*FETCHING, "app-store")
WITHOUT_ID = {
    *("buildkite", "dropbox", "grafana", "microsoft-graph", "netlify", "plaid", "sentry", "woocommerce", "x"),
    *("hugging-face", "kontent-ai", "mercado-pago", "modern-treasury", "mollie-classic", "nango", "qstash"),
    *("retell", "revolut", "sharepoint"),
}


def on_loopback(name, host):
    """The preset, with the test's own server or root in place of the provider's."""
    if name == "app-store":
        return app_store_with_our_root()
    if name in ("paypal", "sns"):
        fetch = {"allow": [f"{host}/v1/notifications/certs/*", f"{host}/*.pem"]}
    else:
        fetch = {"url": f"{host}/{name}", "allow": [f"{host}/*"]}
    return {"extends": name, "signature": {"fetch": fetch}}


@pytest.mark.slow
async def test_every_preset_through_the_gateway(start_gateway, app, new_app):
    keys = await new_app().start()
    senders = {name: Sender(name, key_host=keys.url) for name in PRESETS}
    keys.reply = lambda got: web.Response(body=senders.get(got.target[1:], senders["paypal"]).document)
    gateway = await start_gateway(
        public_url=PUBLIC_URL,
        outbound={"allow": ["127.0.0.1/32"], "allow_http": True},
        providers={f"local-{name}": on_loopback(name, keys.url) for name in OWN_KEYS},
        routes={
            name: {
                "path": f"/{name}",
                "provider": f"local-{name}" if name in OWN_KEYS else name,
                **sender.route,
            }
            for name, sender in senders.items()
        },
    )

    async def post(request, client):
        # Each provider is a client of its own, so that no forgery is answered as part of a flood.
        headers = {**request.headers, "X-Forwarded-For": f"192.0.2.{client}"}
        return (await gateway.post(request.target, request.body, headers)).result

    wrong, expected = {}, {}
    for client, (name, sender) in enumerate(senders.items()):
        now, ack = time.time(), sender.scheme.ack.status
        for fault, forgery in sender.forgeries("evt-1", now, f"/{name}").items():
            if (result := await post(forgery, client))[0] != 401:
                wrong[name, fault] = result
        genuine = sender.request("evt-1", now, target=f"/{name}")
        live = name in (
            "discord",
            "google-pubsub",
            "plaid",
            "qstash",
            "supabase",
            "teams",
            "telegram",
            "telnyx",
        )
        taken = (200, "forwarded") if live else (ack, "accepted")
        if (result := await post(genuine, client)) != taken:
            wrong[name, "genuine"] = result
        # A retry is signed anew, a second later. These repeat the request, whose body has the signed time.
        body = sender.scheme.sample_body("evt-1", now)
        retry = (
            genuine
            if name in ("linear", "mailgun", "pusher")
            else sender.request("evt-1", now + 1, body, f"/{name}")
        )
        if (result := await post(retry, client)) != (taken if name in WITHOUT_ID else (ack, "duplicate")):
            wrong[name, "retry"] = result
        expected[name] = [genuine.body] * (2 if name in WITHOUT_ID else 1)

    assert wrong == {}
    await until(lambda: len(app.received) >= sum(map(len, expected.values())))
    await gateway.settled()
    for name, sender in senders.items():
        received = [got for got in app.received if got.target.partition("?")[0] == f"/{name}"]
        assert [got.body for got in received] == expected[name], name
        assert name in FETCHING or isinstance(sender.inspect(changed(received[0]), time.time()), Verified), (
            name
        )
    assert len(keys.received) == len(FETCHING)


IN_HEADERS = [
    name
    for name in SHARED
    if load_preset(name).resignable
    and not load_preset(name).signatures[0].time_in_body
    and name not in TOKEN_IN_URL
]


@pytest.mark.parametrize("name", PRESETS)
def test_distinct_events_have_distinct_claims(name):
    sender = Sender(name)
    first, second = (sender.inspect(sender.request(id)) for id in ("evt-1", "evt-2"))

    assert first.claim != second.claim or (first.claim is None and name in WITHOUT_ID)
    assert bool(first.event_id) == bool(sender.scheme.id)
    assert not first.event_id or first.claim == id_claim(first.event_id)


@pytest.mark.parametrize(
    "name", [name for name in PRESETS if load_preset(name).tolerance and name != "grafana"]
)
def test_the_window_has_two_sides(name):
    sender = Sender(name)
    request, tolerance = sender.request(), sender.scheme.tolerance

    assert isinstance(sender.inspect(request, NOW + tolerance - 5), Verified)
    assert sender.inspect(request, NOW + tolerance + 5).outcome == "stale_timestamp"
    assert sender.inspect(request, NOW - 60).outcome == "future_timestamp"
    assert isinstance(sender.inspect(request, NOW + 2 * tolerance, tolerance=None), Verified)


@pytest.mark.parametrize("name", [name for name in PRESETS if load_preset(name).order and name != "twilio"])
def test_order_finds_the_key_and_version_of_the_sample(name):
    sender = Sender(name)
    verifier = sender.verifier(order=sender.scheme.order)
    early, late = (sender.inspect(sender.request("1", now), now, verifier) for now in (NOW, NOW + 2))

    assert early.order_key and early.order_key == late.order_key
    assert early.rank < late.rank or name == "telegram"


@pytest.mark.parametrize("name", IN_HEADERS)
def test_a_late_attempt_is_signed_as_the_provider_would_sign_it(name):
    sender, later = Sender(name), NOW + 10 * 86400
    request = sender.request()
    event = sender.inspect(request)
    stored = changed(request, **dict.fromkeys(sender.verifier().secret_headers))

    attempt = sender.signer().renew(stored, later, event.key_hint)

    fresh = sender.request(now=later, body=request.body)
    # The text of these differs in the digits or zone of the time, or in the order of claims.
    if name not in ("twitch", "orb", "netlify", "livekit", "qstash"):
        assert attempt.headers[sender.header].split(" v1,")[0] == fresh.headers[sender.header]
    assert isinstance(sender.inspect(attempt, later), Verified)


# A request that names its signed headers has no such list when it comes from elsewhere.
@pytest.mark.parametrize("name", sorted(set(IN_HEADERS) - {"contentful"}))
def test_a_request_from_another_route_can_be_signed(name):
    sender = Sender(name)
    foreign = changed(Sender("dropbox").request(), body=sender.scheme.sample_body("evt-1", NOW))

    assert isinstance(sender.inspect(sender.signer().renew(foreign, NOW, "")), Verified)


@pytest.mark.parametrize("name", [name for name in PRESETS if not load_preset(name).resignable])
def test_the_others_keep_what_they_came_with(name):
    sender = Sender(name)
    request = sender.request()

    assert sender.signer().renew(request, NOW + 1000, sender.inspect(request).key_hint) is request


@pytest.mark.parametrize("name", PRESETS)
def test_a_made_up_event_passes_or_says_why_there_is_none(name):
    sender = Sender(name)
    body = sender.scheme.sample_body('a "b" & c', NOW)
    if name in SHARED:
        assert isinstance(sender.inspect(sender.signer().sign(body, NOW, id="a", target="/in?x=1")), Verified)
    else:
        with pytest.raises(SchemeError, match="only the provider has the private key"):
            sender.signer().sign(body, NOW, id="a")


@pytest.mark.parametrize("name", PRESETS)
def test_no_preset_starts_without_what_binds_it_to_one_account(name):
    with pytest.raises(SchemeError) as error:
        Sender(name).verifier(Credentials(public_url=PUBLIC_URL))

    assert {path[0] for path, _ in error.value.faults} <= {"secret", "public_key", "options"}


@pytest.mark.parametrize("name", SHARED)
def test_either_of_two_secrets_verifies(name):
    old, new, forger = (Sender(name, owner) for owner in ("old", "new", "forger"))
    verifier = new.verifier(Credentials((new.secret, old.secret), (), new.credentials.options, PUBLIC_URL))
    by_old, by_new, forged = (verifier.inspect(each.request(), NOW) for each in (old, new, forger))

    assert by_old.key_hint != by_new.key_hint
    assert isinstance(forged, Refusal)
