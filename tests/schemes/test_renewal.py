"""A delivery's signature: never for more than the provider signed, and never too old."""

from datetime import UTC, datetime

import pytest
import standardwebhooks

from harness.senders import NOW, PUBLIC_URL, Sender, changed, plain
from sidecar.schemes import Credentials, Signer, Verified, load_preset, parse_scheme, preset_names

SHARED = [name for name in preset_names() if "secret" in load_preset(name).credentials]
RESIGNABLE = [name for name in SHARED if load_preset(name).resignable]
LATER = NOW + 30 * 86400
THEN = str(int(NOW))


def keys_of(*senders):
    return Credentials(tuple(each.secret for each in senders), (), senders[0].credentials.options, PUBLIC_URL)


def attempt(request, listed, *, listed_later=None, now=LATER, body=None):
    """What the application gets from a gateway that lists those senders' secrets."""
    verifier = listed[0].verifier(keys_of(*listed))
    hint = verifier.inspect(request, NOW).key_hint
    stored = changed(request, body=body, **dict.fromkeys(verifier.secret_headers))
    return listed[0].signer(keys_of(*(listed_later or listed))).renew(stored, now, hint)


def takes(application, request, now=LATER):
    return isinstance(application.inspect(request, now), Verified)


def two(name):
    return Sender(name, "live"), Sender(name, "test")


@pytest.mark.parametrize("name", SHARED)
@pytest.mark.parametrize("now", [NOW, LATER])
def test_an_event_never_gains_the_signature_of_another_listed_secret(name, now):
    live, test = two(name)
    for signed, other in ((test, live), (live, test)):
        delivered = attempt(signed.request(), (live, test), now=now)

        assert takes(signed, delivered, now)
        assert not takes(other, delivered, now)


@pytest.mark.parametrize("name", RESIGNABLE)
@pytest.mark.parametrize("now", [NOW, LATER])
def test_the_first_secret_signs_once_the_one_that_verified_is_gone(name, now):
    old, new, other = (Sender(name, owner) for owner in ("old", "new", "other"))

    delivered = attempt(old.request(), (old,), listed_later=(new, other), now=now)

    assert takes(new, delivered, now) and not takes(other, delivered, now)


@pytest.mark.parametrize(
    "name", ["stripe", "github", "box", "docusign", "shopify", "linear", "standard-webhooks"]
)
def test_an_edited_body_is_signed_with_the_secret_of_the_original(name):
    live, test = two(name)
    request = test.request()

    delivered = attempt(request, (live, test), body=request.body + b" ")

    assert takes(test, delivered) and not takes(live, delivered)


def signed_by_both(name):
    """As the provider does during a rotation."""
    new, old = two(name)
    request, _ = new.request(), old.request()
    match name:
        case "box":
            added = {"BOX-SIGNATURE-SECONDARY": old.signature}
        case "docusign":
            added = {"X-DocuSign-Signature-2": old.signature}
        case "mollie":
            return (
                new,
                old,
                plain(body=request.body, headers=[*request.headers.items(), (old.header, old.signature)]),
            )
        case _:
            separator = new.scheme.signatures[0].separators[0]
            added = {new.header: new.signature + separator + old.signature.split(separator)[-1]}
    return new, old, changed(request, **added)


@pytest.mark.parametrize(
    "name", ["stripe", "standard-webhooks", "paddle", "pagerduty", "box", "docusign", "mollie"]
)
@pytest.mark.parametrize("listed_at_first", ["both", "old"])
def test_an_event_signed_with_two_secrets_keeps_both(name, listed_at_first):
    new, old, request = signed_by_both(name)
    third = Sender(name, "third")
    listed = (third, old, new)

    delivered = attempt(request, listed if listed_at_first == "both" else (old,), listed_later=listed)

    assert [takes(each, delivered) for each in (new, old, third)] == [True, True, False]


def test_each_numbered_header_keeps_its_secret_whatever_the_order_of_the_list():
    primary, secondary, request = signed_by_both("box")

    delivered = attempt(request, (secondary, primary))

    assert takes(primary, changed(delivered, BOX_SIGNATURE_SECONDARY=None))
    assert takes(secondary, changed(delivered, BOX_SIGNATURE_PRIMARY=None))


def test_an_edit_of_an_event_signed_with_two_secrets_gets_both():
    new, old, request = signed_by_both("stripe")

    delivered = attempt(request, (new, old), body=b"{}")

    assert takes(new, delivered) and takes(old, delivered)


def test_an_old_signature_beside_a_new_one_is_not_renewed():
    live, test = two("svix")
    captured = live.request(now=NOW - 86400)
    fresh = test.request(body=captured.body)
    both = changed(
        fresh, **{name.replace("svix", "webhook"): text for name, text in captured.headers.items()}
    )

    assert not takes(live, attempt(both, (live, test)))


def test_a_request_that_came_with_a_token_gets_its_token_back():
    signature = {
        "header": "X-Signature",
        "also": [{"algorithm": "token", "header": "X-Token", "encoding": "text"}],
    }
    signer = Signer(parse_scheme("own", {"signature": signature}), Credentials(("key",)))

    assert dict(signer.renew(plain(body=b"{}"), NOW, "").headers) == {"X-Token": "key"}


def test_a_made_up_legacy_twin_is_not_made_good():
    sender = Sender("github")
    request = changed(sender.request(), X_Hub_Signature="sha1=00")

    assert attempt(request, (sender,)).headers["X-Hub-Signature"] == "sha1=00"


def test_a_signature_of_some_fields_never_becomes_one_of_the_whole_body():
    signature = {"header": "X-Part", "signs": "{body.id}", "also": [{"header": "X-Whole", "signs": "{body}"}]}
    scheme, (old, new) = parse_scheme("own", {"signature": signature}), two("stripe")
    request = plain(body=b'{"id": "1", "added": 1}', headers={"X-Part": old.mac("1"), "X-Whole": "00"})

    for listed in (old, new):
        delivered = Signer(scheme, listed.credentials).renew(request, LATER, "")
        assert (delivered.headers["X-Part"], delivered.headers["X-Whole"]) == (listed.mac("1"), "00")


@pytest.mark.parametrize("name", RESIGNABLE)
def test_a_signature_that_is_passed_on_is_one_that_the_application_takes(name):
    sender = Sender(name)
    request = sender.request()
    stored = changed(request, **dict.fromkeys(sender.verifier().secret_headers))

    fresh_until = sender.inspect(request).fresh_until

    assert fresh_until <= NOW + 2
    assert not fresh_until or takes(sender, stored, fresh_until)


@pytest.mark.parametrize("position", [0, 1])
def test_signatures_joined_by_a_comma_and_a_space(position):
    senders = two("supabase")
    request, _ = (each.request() for each in senders)
    joined = changed(request, webhook_signature=", ".join(each.signature for each in senders))
    known = senders[position]

    delivered = attempt(joined, (known,), now=NOW)

    assert not known.inspect(joined).fresh_until
    written = standardwebhooks.Webhook(known.secret).sign(
        "evt-1", datetime.fromtimestamp(NOW, UTC), request.body.decode()
    )
    assert delivered.headers["webhook-signature"] == written


def test_repeated_headers_that_a_proxy_has_joined():
    new, old = two("mollie")
    request, _ = new.request(), old.request()
    joined = changed(request, X_Mollie_Signature=f"{new.signature}, {old.signature}")

    assert takes(new, joined, NOW) and takes(old, joined, NOW)
