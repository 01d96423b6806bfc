"""What an endpoint can be given, and what becomes of it in a request."""

import asyncio
import hashlib
import hmac

import pytest
from aiohttp import encode_basic_auth
from msgspec.structs import replace

from harness.ports import free_port
from sidecar.outbound.endpoint import Endpoint, Options
from sidecar.outbound.records import endpoint_records, keys_of, read_endpoint
from sidecar.outbound.registry import Registry
from tests.outbound.support import seconds_between, verify

SETTINGS = {
    "tenant": "acme",
    "events": ["invoice.*"],
    "scheme": "stripe",
    "headers": {"X-Key": "customer-key"},
    "timeout": "15s",
    "rate": "100/s",
    "description": "Größe <b>",
    "metadata": {"plan": "pro", "seats": 3, "trial": False},
}
OWN_SCHEME = {
    "signature": {"header": "X-Shop-Signature", "signs": "{header.X-Shop-Event}:{body}", "encoding": "hex"},
    "id": "header.X-Shop-Delivery",
    "type": "header.X-Shop-Event",
}


def with_login(app, login, path="/ep"):
    return f"http://{login}@127.0.0.1:{app.port}{path}"


async def test_a_patch_changes_only_what_it_names(start_api, on_either, app, forbidden):
    api = await start_api(on_either)
    await api.register(**SETTINGS)
    before = await api.endpoint()
    assert before.items() >= (SETTINGS | {"headers": {"X-Key": "***"}}).items()
    assert (await api.patch()).json == before
    assert (await api.patch(url=f"{app.url}/new")).json == before | {"url": f"{app.url}/new"}
    received = await api.arrival()
    assert (received.target, received.headers["X-Key"]) == ("/new", "customer-key")
    assert "Stripe-Signature" in received.headers

    defaults = dict.fromkeys(SETTINGS.keys() - {"tenant"})
    await api.register("plain", tenant="acme")
    plain, reset = await api.endpoint("plain"), (await api.patch(**defaults)).json
    assert {name: reset[name] for name in SETTINGS} == {name: plain[name] for name in SETTINGS}
    assert "X-Key" not in (await api.arrival()).headers

    for fields, status in (({"tenant": "other"}, 409), ({"url": None}, 422), ({"state": "disabled"}, 422)):
        assert (await api.patch(**fields)).status == status
    assert (await api.patch(url=f"http://127.0.0.2:{app.port}/")).json["error"] == "forbidden_url"
    assert (await api.patch("nobody", url=app.url)).status == 404


async def test_patches_that_come_together_all_count(api):
    await api.register(tenant="acme")
    await asyncio.gather(*(api.patch(**{name: value}) for name, value in SETTINGS.items()))
    assert (await api.endpoint()).items() >= (SETTINGS | {"headers": {"X-Key": "***"}}).items()


async def test_an_answer_can_be_put_back(api, app):
    made = await api.put("ep", **SETTINGS | {"url": with_login(app, "shop:hunter2"), "scheme": None})
    shown = await api.endpoint()
    for answer in (made.json, shown):
        assert (await api.call("PUT", "/v1/endpoints/ep", answer)).json == shown
    received = await api.arrival()
    verify(received, made.json["secret"])
    assert (received.headers["X-Key"], received.headers["Authorization"]) == (
        "customer-key",
        "Basic c2hvcDpodW50ZXIy",
    )


async def test_a_login_is_sent_as_a_header_and_never_shown(api, app):
    await api.register(
        url=with_login(app, "sh%C3%B6p:p%40ss%3Aword", "/in?a=%2f"), headers={"X-Key": "customer-key"}
    )
    received = await api.arrival()
    assert received.headers["Authorization"] == encode_basic_auth("shöp", "p@ss:word")
    assert (received.target, received.headers["Host"]) == ("/in?a=%2f", f"127.0.0.1:{app.port}")
    assert (await api.endpoint())["url"] == with_login(app, "***", "/in?a=%2f")
    shown = [
        (await api.call("GET", "/v1/endpoints")).body.decode(),
        (await api.gateway.command("endpoints", "show", "ep")).stdout,
        api.gateway.log_text,
    ]
    assert "X-Key" in shown[1]
    assert not any(secret in text for text in shown for secret in ("sh%C3", "p%40ss", "p@ss", "customer-key"))

    assert (await api.patch(url=f"http://***@127.0.0.1:{free_port()}/")).json["field"] == "url"
    await api.patch(url=with_login(app, "***", "/moved"))
    assert "Authorization" in (await api.arrival()).headers
    await api.patch(url=f"{app.url}/moved")
    assert "Authorization" not in (await api.arrival()).headers


async def test_headers_cannot_replace_the_signature_or_the_framing(start_api, app):
    api = await start_api(user_agent="Shop/2.0")
    await api.register(scheme="github")
    names = (
        "Host content-length Transfer-Encoding CONNECTION Upgrade Expect Proxy-Authorization Content-Encoding"
    )
    for (
        name
    ) in f"{names} Webhook-Id webhook-signature Svix-Signature x-hub-signature-256 X-GitHub-Event".split():
        assert (await api.patch(headers={name: "1"})).json["field"] == "headers", name
    for name in ("Content_Length", "webhook_signature", "X_Hub_Signature_256"):  # The same to WSGI and PHP
        assert (await api.patch(headers={name: "1"})).json["field"] == "headers", name
    assert (await api.patch(headers={"X-A": "1", "x-a": "2"})).status == 422
    assert (await api.patch(url=with_login(app, "a:b"), headers={"authorization": "1"})).status == 422
    assert (await api.arrival()).headers["User-Agent"] == "Shop/2.0"

    own = {
        "Stripe-Signature": "1",
        "content-type": "text/xml",
        "user-agent": "Own",
        "Authorization": "Bearer 1",
    }
    await api.patch(headers=own)
    received = await api.arrival()
    assert {name: received.headers.getall(name) for name in own} == {
        name: [text] for name, text in own.items()
    }
    assert (await api.patch(scheme="stripe")).json["field"] == "headers"


async def test_a_scheme_of_ones_own_signs_and_its_removal_spends_nothing(start_api, app):
    timers = {"delivery.attempt.WITHHELD_SECONDS": 0.1}
    api = await start_api({"providers": {"shop": OWN_SCHEME}, "timers": timers})
    secret = await api.register(scheme="shop")
    received = await api.arrival(endpoint="ep", body="a=1")
    expected = hmac.new(secret.encode(), b"invoice.paid:a=1", hashlib.sha256).hexdigest()
    assert (received.headers["X-Shop-Signature"], received.headers["X-Shop-Event"]) == (
        expected,
        "invoice.paid",
    )
    assert received.headers["X-Shop-Delivery"] == received.headers["webhook-id"]

    await api.reload(providers=None)
    id = await api.send()
    assert "shop" in (await api.gateway.wait_logged("delivery_withheld"))[0]["problem"]
    await api.reload(providers={"shop": OWN_SCHEME})
    assert len((await api.reaches(id, "delivered"))["attempts"]) == 1


async def test_a_scheme_that_does_not_sign_the_body_is_refused(start_api):
    unfit = {
        "token": {"header": "X-Token", "algorithm": "token"},
        "time": {"header": "X-Sig", "timestamp": "header.X-Time", "signs": "{timestamp}{body.id}"},
        "query": {"header": "X-Sig", "signs": "{query.a}{body}"},
    }
    api = await start_api({"providers": {name: {"signature": each} for name, each in unfit.items()}})
    await api.register()
    for scheme in (
        *unfit,
        "gitlab",
        "okta",
        "telegram",
        "buildkite",
        "chargebee",
        "twilio",
        "adyen",
        "discord",
    ):
        for response in (await api.put("new", scheme=scheme), await api.patch(scheme=scheme)):
            assert (response.status, response.json["field"]) == (422, "scheme"), scheme


async def test_an_endpoint_that_has_such_a_scheme_already_goes_on_working(api):
    secret = await api.register()
    async with api.gateway.store() as store:
        await Registry(store).edit("ep", lambda old: replace(old, scheme="gitlab"))
    assert (await api.put("ep", scheme="gitlab")).status == 200
    assert (await api.arrival()).headers["X-Gitlab-Token"] == secret


@pytest.mark.slow
async def test_an_endpoints_timeout_replaces_the_gateways(start_api, app):
    api = await start_api(timeout={"read": "100ms", "total": "200ms"})

    async def slowly(received):
        await asyncio.sleep(0.4)
        return 200

    app.reply = slowly
    await api.register("hasty")
    await api.register("patient", timeout="20s")
    hasty, patient = await api.send(endpoint="hasty"), await api.send(endpoint="patient")
    assert [each["error"] for each in (await api.reaches(hasty, "retrying"))["attempts"]] == ["timed out"]
    assert [each["status"] for each in (await api.reaches(patient, "delivered"))["attempts"]] == [200]


@pytest.mark.slow
async def test_a_rate_spaces_one_endpoints_attempts(api, app):
    await api.register("slow", rate="10/s")
    await api.register("once", rate="1/h")
    await api.register("free")
    ids = [await api.send(endpoint="slow") for _ in range(5)]
    for endpoint in ("once", "once", "free", "free"):
        await api.send(endpoint=endpoint)
    await api.gateway.wait_state("delivered", 8)
    assert await api.gateway.count("pending") == 1
    starts = sorted([(await api.reaches(id, "delivered"))["attempts"][0]["started_at"] for id in ids])
    assert seconds_between(starts[0], starts[-1]) > 0.3
    await api.patch("once", rate=None)
    await api.gateway.wait_state("delivered", 9)


@pytest.mark.parametrize(
    ("rewritten", "options"),
    [
        ({"state": "disabled"}, Options(b"login", (("X-Key", b"key"),), "15s")),
        ({"url": "https://other.test"}, Options(b"", (("X-Key", b"key"),), "15s")),
        ({"created_at": 2, "tenant": "rival"}, Options()),
    ],
)
def test_what_the_first_release_rewrites_neither_drops_nor_passes_on_the_new_settings(rewritten, options):
    plain = Endpoint("ep", "https://a.test", "acme", None, "stripe", (), 1)
    first, second = keys_of("ep")
    stored = endpoint_records("ep", replace(plain, options=Options(b"login", (("X-Key", b"key"),), "15s")))
    assert stored[first] == endpoint_records("ep", plain)[first]
    record = endpoint_records("ep", replace(plain, **rewritten))[first]
    assert read_endpoint(record, stored[second]) == replace(plain, **rewritten, options=options)
