import time
from types import SimpleNamespace

import pytest
import standardwebhooks
import stripe
from multidict import CIMultiDict

from harness.waiting import until
from sidecar.domain.errors import ApiError
from sidecar.domain.events import Event
from sidecar.domain.vault import Vault
from sidecar.outbound import signing
from sidecar.outbound.endpoint import Endpoint, Secret
from sidecar.outbound.request import RequestBuilder
from sidecar.outbound.sealing import SECRET, VAULT_PURPOSE, EndpointVault
from sidecar.schemes import Credentials, Request, Verified, Verifier, load_preset, preset_names
from sidecar.store.contract import OUTBOUND
from tests.outbound.support import KEY, Api, outbound, verify
from tests.support import stripe_events

NEW_KEY = "fedcba9876543210" * 4


def accepted_by(scheme, received, secrets):
    """For each secret, whether the scheme's own library accepts the request."""

    def accepts(secret):
        try:
            (verify if scheme == "standard-webhooks" else stripe_events.check)(received, secret)
        except (standardwebhooks.WebhookVerificationError, stripe.SignatureVerificationError):
            return False
        return True

    return list(map(accepts, secrets))


@pytest.mark.parametrize("scheme", ["standard-webhooks", "stripe"])
async def test_the_libraries_verify_throughout_rotations(api, scheme):
    secrets = [await api.register(scheme=scheme)]
    assert accepted_by(scheme, await api.arrival(), secrets) == [True]

    rotated = (await api.act("rotate")).json
    secrets.append(rotated["secret"])
    assert rotated["overlap_until"]
    assert accepted_by(scheme, await api.arrival(), secrets) == [True, True]

    secrets.append((await api.act("rotate", overlap="200ms")).json["secret"])

    async def overlap_ended():
        return not (await api.endpoint())["overlap_until"]

    await until(overlap_ended)
    assert accepted_by(scheme, await api.arrival(), secrets) == [False, False, True]

    secrets.append((await api.act("rotate", overlap="0s")).json["secret"])
    assert accepted_by(scheme, await api.arrival(), secrets) == [False, False, False, True]


async def test_repeating_a_request_with_a_given_secret_keeps_the_overlap(api):
    secrets = [await api.register(), signing.new_secret(load_preset("standard-webhooks"))]
    for _ in range(6):
        assert "secret" not in (await api.act("rotate", secret=secrets[1])).json
    await api.put("ep", secret=secrets[1])
    assert accepted_by("standard-webhooks", await api.arrival(), secrets) == [True, True]
    assert [(await api.act("rotate")).status for _ in range(4)] == [200, 200, 200, 409]
    assert (await api.act("rotate", overlap="0s")).status == 200


async def test_a_scheme_is_refused_if_the_kept_secret_does_not_fit_it(api):
    await api.register(scheme="stripe", secret="not*base64*at*all")
    assert (await api.put("ep")).json["field"] == "secret"


async def register_with_all_that_is_sealed(api):
    url = f"http://shop:hunter2@127.0.0.1:{api.app.port}/ep"
    return await api.register(url=url, headers={"X-Key": "customer-key"})


def assert_whole(received, secret):
    verify(received, secret)
    assert (received.headers["X-Key"], received.headers["Authorization"]) == (
        "customer-key",
        "Basic c2hvcDpodW50ZXIy",
    )


@pytest.mark.slow
async def test_encryption_keys_can_be_replaced(start_api, on_either):
    api = await start_api(on_either)
    secret = await register_with_all_that_is_sealed(api)
    async with api.gateway.store() as store:
        records = str(await store.queue(OUTBOUND).records.scan("", limit=10))
    assert "X-Key" in records
    assert not any(text in records for text in (secret[6:], "customer-key", "hunter2", "c2hvcDpodW50ZXIy"))

    await api.reload(outbound=outbound(encryption_key=[NEW_KEY, KEY]))
    assert_whole(await api.arrival(), secret)
    await api.gateway.wait_logged("secrets_reencrypted", endpoints=1, unreadable=0)
    await api.reload(outbound=outbound(encryption_key=NEW_KEY))
    assert_whole(await api.arrival(), secret)


@pytest.mark.parametrize("place", ["outbound", "top"])
@pytest.mark.slow
async def test_a_wrong_key_is_named_at_once_and_messages_wait(start_gateway, on_redis, app, new_app, place):
    chat = await new_app().start()

    def keyed(key):
        keys = outbound(encryption_key=key, retry=[])
        if place == "outbound":
            return {"outbound": keys}
        return {"encryption_key": keys.pop("encryption_key"), "outbound": keys}

    api = Api(await start_gateway(**keyed(KEY), **on_redis), app)
    secret = await register_with_all_that_is_sealed(api)
    await api.gateway.stop()

    timers = {"delivery.attempt.WITHHELD_SECONDS": 0.1, "alerts.monitor.STORE_GRACE": 0.1}
    api = Api(await start_gateway(**keyed(NEW_KEY), **on_redis, notify=chat.url, timers=timers), app)
    await api.gateway.wait_logged("encryption_key_missing")
    await api.gateway.wait_metric("sidecar_encryption_key_missing", 1)
    checked = await api.gateway.command("check", "--connect")
    assert (checked.returncode, "encryption_key" in checked.stderr) == (1, True)
    assert "encryption_key" in (await chat.wait_for(1))[0].json["text"]
    id = await api.send()
    await api.gateway.wait_logged("delivery_withheld")
    assert (await api.reaches(id, "pending"))["attempts"] == app.received == []
    assert (await api.patch(description="still editable")).json["state"] == "active"

    await api.reload(**keyed([NEW_KEY, KEY]))
    assert len((await api.reaches(id, "delivered"))["attempts"]) == 1
    assert_whole(app.received[0], secret)
    await api.gateway.wait_metric("sidecar_encryption_key_missing", 0)


def test_a_sealed_secret_opens_only_for_its_endpoint():
    vault = Vault([KEY], VAULT_PURPOSE)
    sealed = vault.seal(b"a", b"secret")
    assert (vault.open(b"a", sealed), vault.open(b"b", sealed)) == (b"secret", None)
    assert Vault([KEY], "another purpose").open(b"a", sealed) is None
    assert vault.open(b"a", sealed[:5]) is None
    assert vault.seal(b"a", b"secret") != sealed


def test_a_secret_that_the_first_release_sealed_still_opens():
    sealed = bytes.fromhex("9b4972de6105e623d49bc2f1ca90feb8a8dd5e67b1aa89b140dfcd1abbe6470a744a")
    assert Vault(["k" * 64], VAULT_PURPOSE).open(b"ep", sealed) == b"secret"


def usable_schemes():
    for name in preset_names():
        try:
            signing.check_scheme(load_preset(name))
        except ApiError:
            continue
        yield name


@pytest.mark.parametrize("scheme", list(usable_schemes()))
def test_every_scheme_on_offer_verifies_with_the_old_secret_during_an_overlap(scheme):
    settings = SimpleNamespace(encryption_keys=[KEY], schemes={}, user_agent="test")
    vault, now, preset = EndpointVault(settings), time.time(), load_preset(scheme)
    old, new = signing.new_secret(preset), signing.new_secret(preset)
    secrets = (
        Secret(vault.seal("ep", SECRET, old), round(now + 60) * 1000),
        Secret(vault.seal("ep", SECRET, new)),
    )
    body = b'{"type":"a","timestamp":"2027-01-01T00:00:00.000000Z","data":{}}'
    event = Event("id", OUTBOUND, "", "", "a", 0, "POST", "", "", [], body, ())
    headers = RequestBuilder(settings, vault).headers(
        Endpoint("ep", "", None, None, scheme, secrets, 0), event, now
    )
    assert not any(secret in text for text in headers.values() for secret in (old, new))
    options = {name: "chosen" for name, option in preset.options.items() if option.required}
    verifier = Verifier(preset, Credentials((old,), options=options), tolerance=300, future_skew=30)
    assert isinstance(verifier.inspect(Request("POST", "/", CIMultiDict(headers), body), now), Verified)
