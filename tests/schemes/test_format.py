"""Users' own schemes, and what is said about a faulty one."""

import re
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.senders import NOW, PUBLIC_URL, Sender
from sidecar.schemes import (
    Credentials,
    SchemeError,
    Signer,
    Verified,
    Verifier,
    load_preset,
    parse_scheme,
    preset_names,
)
from sidecar.schemes.format.fields import Fields
from sidecar.schemes.format.syntax import FILTERS, NAMED_SOURCES, PLAIN_SOURCES
from tests.schemes import generate

GUIDE = (Path(__file__).parents[2] / "docs/reference/schemes.md").read_text()


def parse(text, **options):
    return parse_scheme("own", yaml.load(text, yaml.BaseLoader), **options)


@pytest.mark.parametrize(
    ("text", "path", "fix"),
    [
        ("{}", "signature.header", "`header` or `field`"),
        ("[a]", "", "keys and values"),
        ("extends: strpie", "extends", "`stripe`"),
        ("signature: {header: A, encodng: hex}", "signature.encodng", "`encoding`"),
        ("signature: {header: A B}", "signature.header", "selector"),
        ("signature: {header: A, algorithm: md5}", "signature.algorithm", "hmac-sha256"),
        ("signature: {header: A, format: sha256=}", "signature.format", "{signature}"),
        ("signature: {header: A, format: 't={timestamp},v1={signature}'}", "signature.format", "separator"),
        ("signature: {header: A, signs: {body}}", "signature.signs", "in quotes"),
        ("signature: {header: A, signs: '{bdy}'}", "signature.signs", "not a selector"),
        (
            "signature: {header: A, signs: '{timestamp}.{body}'}",
            "signature.timestamp",
            "where the timestamp is",
        ),
        ("signature: {header: A, timestamp: header.T}", "signature.signs", "add {timestamp}"),
        ("signature: {header: A, signs: '{header.T}'}", "signature.signs", "body unsigned"),
        ("signature: {header: A, signs: '{option.a}{body}'}", "signature.signs", "declare `a`"),
        ("signature: {header: A, format: '{option.a}|{signature}'}", "signature.format", "declare `a`"),
        ("signature: {header: A, chain: {root: ab, extensions: 1.2}}", "signature.chain.root", "fingerprint"),
        (
            "signature: {header: A, timestamp: header.T, signs: '{header.N|named_headers}{body}'}",
            "signature.signs",
            "add {timestamp}",
        ),
        ("signature: {header: A, key: rot13}", "signature.key", "base64"),
        ("signature: {header: A, also: [{encoding: x}]}", "signature.also.0.encoding", "hex"),
        (
            "signature: {header: A, algorithm: rsa-sha256, fetch: {url: '{header.U}'}}",
            "signature.fetch.allow",
            "list the URLs",
        ),
        (
            "{extends: paypal, signature: {fetch: {allow: 'https://**'}}}",
            "signature.fetch.allow",
            "pin the host",
        ),
        ("{extends: github, id: body}", "id", "select a field"),
        ("{extends: github, order: {key: header.A, version: body.v}}", "order.key", "does not sign"),
        ("{extends: github, distinct_by: header.X-GitHub-Hook-ID}", "distinct_by", "does not sign"),
        ("{extends: dropbox, distinct_by: body.a}", "distinct_by", "give `id`"),
        ("{extends: stripe, search: [body.a, signature]}", "search", "select a field"),
        ("{extends: stripe, distinct_by: url}", "distinct_by", "does not sign the URL"),
        ("{extends: stripe, sends_in_order: header.A}", "sends_in_order", "does not sign"),
        ("{extends: stripe, retry_period: long}", "retry_period", "s"),
        ("{extends: stripe, tolerance: soon}", "tolerance", "s"),
        ("{extends: stripe, ack: {status: 302}}", "ack.status", "204"),
        ("{extends: stripe, handshakes: [{reply: {body: ok}}]}", "handshakes.0.when", "tell the handshake"),
        (
            "{extends: github, handshakes: [{method: GET, signed: false, sign: query.a}]}",
            "handshakes.0.sign",
            "forged",
        ),
        (
            "{extends: github, handshakes: [{method: GET, signed: false, confirm: query.a}]}",
            "handshakes.0.confirm",
            "signed",
        ),
    ],
)
def test_a_fault_has_its_path_and_fix(text, path, fix):
    with pytest.raises(SchemeError) as error:
        parse(text)

    [(found, message)] = error.value.faults
    assert ".".join(map(str, found)) == path and fix in message


def test_all_faults_come_together():
    with pytest.raises(SchemeError) as error:
        parse("{signature: {header: A, encoding: x}, id: nothing, retries: maybe, typo: 1}")

    assert len(error.value.faults) == 4


def test_extending_changes_only_what_is_named():
    base = parse("{extends: stripe, signature: {header: X-Mine}, tolerance: 1m}")
    scheme = parse("{extends: base, id: body.uuid, order: off}", known={"base": base})

    assert (scheme.signatures[0].headers, scheme.signatures[0].signs) == (("X-Mine",), "{timestamp}.{body}")
    assert (scheme.tolerance, scheme.id, scheme.order, scheme.evidence) == (60, ("body.uuid",), None, "")


def test_another_id_is_not_told_apart_as_the_inherited_one_was():
    assert parse("extends: stripe").distinct_by == load_preset("stripe").distinct_by != ()
    assert parse("{extends: stripe, id: body.data.object.id}").distinct_by == ()


@pytest.mark.parametrize(
    ("keys", "seconds"), [("", 3 * 86400), ("retries: false", 0), ("retries: false, retry_period: 1h", 3600)]
)
def test_an_unknown_retry_period_is_three_days_if_the_provider_retries(keys, seconds):
    assert parse(f"{{signature: {{header: A}}, {keys}}}").retry_period == seconds


@pytest.mark.parametrize(
    ("name", "credentials", "path"),
    [
        ("adyen", Credentials(("00", "not-hex-s3cret")), ("secret", 1)),
        ("svix", Credentials(("whsec_!s3cret",)), ("secret", 0)),
        ("postmark", Credentials(("s3cret",)), ("secret", 0)),
        ("discord", Credentials(public_keys=("s3cret",)), ("public_key", 0)),
        ("discord", Sender("sendgrid").credentials, ("public_key", 0)),
        ("discord", Credentials(("s3cret",)), ("secret",)),
        ("twilio", Credentials(("s3cret",)), ("public_url",)),
        ("paypal", Credentials(), ("options", "webhook_id")),
        ("stripe", Credentials(("s3cret",), options={"a": "s3cret"}), ("options", "a")),
    ],
)
def test_unusable_credentials_are_named_but_not_shown(name, credentials, path):
    with pytest.raises(SchemeError) as error:
        Sender(name).verifier(credentials)

    assert [found for found, _ in error.value.faults] == [path]
    assert "s3cret" not in str(error.value)


def exercise(scheme):
    credentials = Credentials(
        ("00:00" if scheme.signatures[0].algorithm == "basic" else "0000",)
        if "secret" in scheme.credentials
        else (),
        options={name: "a" for name, option in scheme.options.items() if option.required},
        public_url=PUBLIC_URL,
    )
    verifier = Verifier(
        scheme, credentials, tolerance=300, future_skew=30, order=scheme.order, want_created=True
    )
    return verifier.inspect(Signer(scheme, credentials).sign(scheme.sample_body("1", NOW), NOW, id="1"), NOW)


WORDS = [
    "",
    "true",
    "off",
    "body.a",
    "body.*",
    "body.*.a",
    "header.A",
    "{body}",
    "{body.a?}",
    "item.a",
    "claim.a",
    "url",
]
WORDS += [
    "token",
    "jwt-hs256",
    "query.a",
    "form.a",
    "{timestamp}",
    "{signature}",
    "a or",
    "|",
    "{url|json}",
    "1m",
]
DATA = st.recursive(
    st.sampled_from(WORDS) | st.text(max_size=4) | st.none(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=2),
    max_leaves=3,
)


def places(node, path=()):
    for key, child in (
        node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    ):
        yield (*path, key)
        yield from places(child, (*path, key))


def replaced(node, path, value):
    if not path:
        return value
    copy = node.copy()
    copy[path[0]] = replaced(node[path[0]] if len(path) > 1 else None, path[1:], value)
    return copy


ALL_PLACES = [(name, path) for name in preset_names() for path in places(load_preset(name).source)]
SIGNATURE_KEYS = sorted({path for _, path in ALL_PLACES if len(path) == 2 and path[0] == "signature"})


@settings(max_examples=500)
@given(
    st.sampled_from(ALL_PLACES) | st.tuples(st.sampled_from(preset_names()), st.sampled_from(SIGNATURE_KEYS)),
    DATA,
)
@pytest.mark.slow
def test_a_broken_definition_raises_nothing_but_scheme_error(place, value):
    name, path = place
    try:
        exercise(parse_scheme("own", replaced(load_preset(name).source, path, value)))
    except SchemeError as error:
        assert error.faults and all(message for _, message in error.faults)


@pytest.mark.parametrize(
    "example", re.findall(r"```yaml\n(.*?)```", GUIDE, re.S), ids=lambda text: text.split()[1]
)
def test_the_guides_examples_work(example):
    for name, definition in yaml.load(example, yaml.BaseLoader)["providers"].items():
        scheme = parse_scheme(name, definition)
        assert "secret" not in scheme.credentials or isinstance(exercise(scheme), Verified)


def test_the_guide_names_every_key_and_selector(monkeypatch):
    keys = set()
    monkeypatch.setattr(Fields, "finish", lambda fields: keys.update(fields._read))
    for name in preset_names():
        parse_scheme(name, {"extends": name})

    words = {*keys, *FILTERS, *NAMED_SOURCES, *PLAIN_SOURCES}
    assert len(keys) > 50
    assert {word for word in words if not re.search(rf"`[\w.]*\b{word}\b[\w.]*`", GUIDE)} == set()


def test_the_providers_page_is_current():
    assert generate.PAGE.read_text() == generate.page(), "run: python -m tests.schemes.generate"
