"""The parsers that a stranger's text reaches. FUZZ_EXAMPLES=50000 runs them at length."""

import contextlib
import ipaddress
import json
import os
import random
from functools import cache
from types import SimpleNamespace

import pytest
from hypothesis import example, given, reject, settings
from hypothesis import strategies as st
from multidict import CIMultiDict
from yarl import URL

from sidecar.delivery.results import MAX_RETRY_AFTER, retry_after
from sidecar.ingress.clients import Clients
from sidecar.ingress.routing import split_target
from sidecar.schemes import (
    Credentials,
    Request,
    SchemeError,
    Signer,
    Verified,
    Verifier,
    diagnose,
    load_preset,
    preset_names,
)
from tests.support import raw, stripe_events

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 200))
fuzz = settings(max_examples=EXAMPLES)
pytestmark = pytest.mark.timeout(180 + EXAMPLES / 20)

NOW = 1_800_000_000
PUBLIC_URL = "https://hooks.example.com"
SECRETS = ("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", "0123456789abcdef" * 4)
ODD = [*' \t,;:=."%[]{}/?#@&+-_*|\\0a', "é", "²", "٣", "\udce9", "9" * 400, "9" * 5000]


def made_of(*pieces):
    return st.lists(st.sampled_from([*pieces, *ODD]) | st.sampled_from(pieces), max_size=12).map("".join)


@fuzz
@given(
    made_of("192.0.2.7", "10.0.0.1", "::1", "::ffff:", "2001:db8::", "fe80::1%eth0", ", ", ":443", "unknown")
)
def test_what_a_client_writes_into_forwarded_for_cannot_hide_it(chain):
    clients = Clients((ipaddress.ip_network("10.0.0.0/8"),))

    def client(peer, header):
        return clients.of(SimpleNamespace(remote=peer, headers=CIMultiDict({"X-Forwarded-For": header})))

    assert client("192.0.2.1", chain).text == "192.0.2.1"
    assert client("10.0.0.1", f"{chain}, 192.0.2.1").text == "192.0.2.1"
    believed = client("10.0.0.1", chain)
    assert believed.text == "unknown" or ipaddress.ip_address(believed.text)
    assert len(believed.chain.encode()) < 4096


@fuzz
@given(made_of("http://", "//", "host", "[::1]", ":80", ":x", "/hook", "%2F", "?a=b"))
def test_any_target_that_aiohttp_lets_through_splits(target):
    try:
        URL(target, encoded=True)
    except ValueError:
        reject()
    path, query = split_target(target)

    assert "?" not in path
    assert query == target.partition("?")[2]


@fuzz
@given(
    made_of(
        "Wed, ",
        "21 ",
        "Oct ",
        "2027 ",
        "0000 ",
        "07:28:00 ",
        "25:61 ",
        "GMT",
        "+9999",
        "-0000",
        "120",
        "1e9",
        "nan",
    )
)
def test_any_retry_after_gives_a_bounded_wait(value):
    assert 0 <= retry_after(value, NOW) <= MAX_RETRY_AFTER


def verifier_of(scheme, credentials, **keys):
    return Verifier(scheme, credentials, tolerance=300, future_skew=30, **keys)


@cache
def signed_samples():
    """A verifier and a genuine request for each preset that needs only a secret."""
    samples = {}
    for name in preset_names():
        scheme = load_preset(name)
        for secret in ("user:password", *SECRETS):
            credentials = Credentials(secrets=(secret,), public_url=PUBLIC_URL)
            with contextlib.suppress(SchemeError):
                request = Signer(scheme, credentials).sign(scheme.sample_body("evt_1", NOW), NOW, id="evt_1")
                samples[name] = verifier_of(scheme, credentials), request
        needs_more = any(option.required for option in scheme.options.values())
        assert name in samples or needs_more or "secret" not in scheme.credentials, name
    return samples


def mangled(text, chance):
    for _ in range(chance.randint(1, 3)):
        start = chance.randint(0, len(text))
        end = chance.choice([start, start + 1, chance.randint(start, len(text))])
        text = text[:start] + chance.choice([*ODD, "", text[:200], "v1=", "t=", "1e9", "nan"]) + text[end:]
    return text


@pytest.mark.slow
def test_a_mangled_signature_header_gives_a_verdict_and_vouches_for_no_other_body():
    assert {"stripe", "github", "standard-webhooks"} <= set(signed_samples())
    chance = random.Random(1)
    for name, (verifier, genuine) in signed_samples().items():
        covered = not isinstance(
            verifier.inspect(
                Request(genuine.method, genuine.target, genuine.headers, genuine.body + b" "), NOW
            ),
            Verified,
        )
        for number in range(EXAMPLES // 2):
            headers = CIMultiDict(genuine.headers)
            header = chance.choice(list(headers))
            chance.choice([headers.add, headers.__setitem__, headers.__setitem__])(
                header, mangled(headers[header], chance)
            )
            request = Request(genuine.method, genuine.target, headers, genuine.body)
            verifier.inspect(request, NOW)
            if number % 10 == 0:
                assert SECRETS[0] not in diagnose(verifier, request, NOW, {})
            other = Request(genuine.method, genuine.target, headers, genuine.body + b" ")
            assert not (covered and isinstance(verifier.inspect(other, NOW), Verified)), (name, headers)


DOCUMENTS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from([*ODD, "\ud83d", "\0", "{}"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "0", "é", "*"]), inner),
    max_leaves=8,
)
STEPS = st.lists(st.sampled_from(["a", "0", "*", "00", "-1", *ODD]), min_size=1, max_size=4).map(".".join)
SELECTORS = made_of(
    "body.", "header.", "form.", "query.", "item.", "a", " or ", "|json", "{body.a}"
) | st.builds(
    "{}.{}{}".format,
    st.sampled_from(["body", "body", "header", "form", "query", "claim", "item", "option"]),
    STEPS,
    st.sampled_from(["", "", "|json", "|labelled", "|arn_region", "|decode_reserved", " or body.a"]),
)


@fuzz
@given(SELECTORS, DOCUMENTS)
@example("body." + "9" * 5000, [])
def test_a_selector_is_refused_at_once_or_works_on_any_event(selector, document):
    scheme, credentials = load_preset("stripe"), Credentials(secrets=SECRETS[:1])
    try:
        verifier = verifier_of(scheme, credentials, event_id=(selector,))
    except SchemeError as error:
        assert error.faults
        return
    request = Signer(scheme, credentials).sign(
        json.dumps(document).encode(), NOW, id="evt_1", target="/?a=%ff"
    )

    assert isinstance(verifier.inspect(request, NOW), Verified)


@pytest.mark.parametrize(
    "target", ["http://[/hook", "http://]/hook", "http://h:x/hook", "http://h:99999/hook", "*"]
)
async def test_a_target_that_is_no_url_is_refused_cleanly(target, start_gateway):
    gateway = await start_gateway(routes={"stripe": stripe_events.route()})

    status, _ = await raw.exchange(gateway, target, {})

    assert status in (400, 404)


@pytest.mark.slow
async def test_a_mangled_request_never_gives_a_server_error(start_gateway):
    gateway = await start_gateway(routes={"stripe": stripe_events.route()})
    chance, statuses = random.Random(1), set()
    for number in range(EXAMPLES):
        body = stripe_events.event(id=f"evt_{number}")
        parts = stripe_events.headers(body) | {
            "target": chance.choice(["", "http://gateway:80"]) + stripe_events.PATH + "?a=b",
            "X-Forwarded-For": "192.0.2.7:80, [::1]:80",
            "X-Forwarded-Host": "hooks.example.com",
            "Connection": "keep-alive, x-hop",
            "Content-Encoding": "gzip",
            "Via": "1.1 proxy",
        }
        part = chance.choice([*parts, "target", "target"])
        parts[part] = mangled(parts[part], chance).encode(errors="surrogateescape").decode("latin-1")
        status, _ = await raw.exchange(gateway, parts.pop("target"), parts, body)
        assert status < 500, (number, part)
        statuses.add(status)

    assert {200, 400, 404} <= statuses
    await gateway.settled()
