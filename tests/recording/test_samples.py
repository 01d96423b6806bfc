"""`sidecar send --type` makes an event of that type, as its provider would send it."""

import json

import pytest
import stripe
import yaml
from click import ClickException
from slack_bolt import App, BoltRequest
from slack_bolt.authorization import AuthorizeResult

from sidecar.cli.stand_in import StandIn
from sidecar.config import load
from sidecar.schemes.format.sample_events import SampleEvents

SECRET = "whsec_sample"
PROVIDERS = ("stripe", "github", "shopify", "slack")
ROUTES = {
    name: {"path": f"/{name}", "provider": name, "secret": SECRET}
    for name in (*PROVIDERS, "gitea", "paddle", "dropbox")
}


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    path = tmp_path_factory.mktemp("samples") / "sidecar.yaml"
    path.write_text(yaml.safe_dump({"upstream": "http://127.0.0.1:9", "routes": ROUTES}))
    return load(path)


@pytest.fixture
def sample(settings):
    return lambda name, type, id=None, body=None: StandIn(settings, settings.routes[name]).event(
        body, id, type
    )


@pytest.mark.parametrize("name", PROVIDERS)
def test_each_sample_verifies_as_its_type_and_repeats_only_with_its_id(name, settings, sample):
    route = settings.routes[name]
    for type in SampleEvents.of(route.scheme).types:
        type = type.replace("*", "deploy")
        one, other = (route.verifier.describe_again(sample(name, type)) for _ in range(2))

        assert one.type == type
        assert one.live or one.claim != other.claim
        assert one.fingerprint is None or one.fingerprint != other.fingerprint


@pytest.mark.parametrize(
    ("type", "kind", "status"),
    [
        ("customer.subscription.deleted", stripe.Subscription, "canceled"),
        ("invoice.paid", stripe.Invoice, "paid"),
        ("checkout.session.completed", stripe.checkout.Session, "complete"),
        ("charge.dispute.created", stripe.Dispute, "needs_response"),
        ("", stripe.PaymentIntent, "succeeded"),
    ],
)
def test_stripes_sdk_reads_the_object_of_that_type(type, kind, status, sample):
    request = sample("stripe", type)
    event = stripe.Webhook.construct_event(request.body, request.headers["Stripe-Signature"], SECRET)

    assert isinstance(event.data.object, kind) and event.data.object.status == status
    assert event.id.startswith("evt_") and request.headers["User-Agent"].startswith("Stripe/")


@pytest.mark.parametrize(
    ("type", "header", "action", "field"),
    [
        ("pull_request.opened", "pull_request", "opened", "pull_request"),
        ("pull_request", "pull_request", "opened", "pull_request"),
        ("push", "push", None, "commits"),
        ("", "issues", "opened", "issue"),
    ],
)
def test_github_has_the_event_in_its_header_and_the_action_in_the_body(type, header, action, field, sample):
    request = sample("github", type)
    body = json.loads(request.body)

    assert (request.headers["X-GitHub-Event"], body.get("action"), bool(body[field])) == (
        header,
        action,
        True,
    )
    assert request.headers["User-Agent"].startswith("GitHub-Hookshot/")


@pytest.mark.parametrize(
    ("type", "listen"),
    [
        ("reaction_added", lambda app: app.event("reaction_added")),
        ("message", lambda app: app.message("Hello")),
        ("/deploy", lambda app: app.command("/deploy")),
        ("block_actions", lambda app: app.action("sample")),
        ("view_submission", lambda app: app.view("sample")),
    ],
)
def test_bolt_calls_the_listener_for_that_type(type, listen, sample):
    authorized = AuthorizeResult(enterprise_id=None, team_id="T0001", bot_user_id="U0002", bot_token="xoxb-1")
    app = App(signing_secret=SECRET, authorize=lambda: authorized, process_before_response=True)
    listen(app)(lambda ack: ack())
    request = sample("slack", type)

    assert app.dispatch(BoltRequest(body=request.body.decode(), headers=dict(request.headers))).status == 200


def test_a_body_of_your_own_gets_the_headers_of_any_type(sample):
    request = sample("github", "merge_group.checks_requested", body=b'{"action": "checks_requested"}')

    assert (request.headers["X-GitHub-Event"], request.body) == (
        "merge_group",
        b'{"action": "checks_requested"}',
    )


@pytest.mark.parametrize("name", [*PROVIDERS, "dropbox"])
def test_a_type_without_a_sample_points_to_body(name, sample):
    with pytest.raises(ClickException, match=r"no sample of made\.up.*--body"):
        sample(name, "made.up")


@pytest.mark.parametrize(("name", "type"), [("gitea", "pull_request.closed"), ("paddle", "customer.created")])
def test_another_preset_gives_its_one_sample_that_type_and_says_so(name, type, settings, sample, capsys):
    assert settings.routes[name].verifier.describe_again(sample(name, type)).type == type
    assert "--body" in capsys.readouterr().err


@pytest.mark.slow
async def test_the_command_posts_it_to_the_gateway_or_an_application(start_gateway, app):
    gateway = await start_gateway(routes={"shopify": ROUTES["shopify"]})

    assert (await gateway.command("send", "shopify", "--type", "products/update")).stdout == "200 accepted\n"
    await app.wait_for(1)
    assert (
        await gateway.command("send", "shopify", "--type", "products/update", "--url", app.url)
    ).stdout == "200\n"

    for got in await app.wait_for(2):
        assert (got.target, got.headers["X-Shopify-Topic"], got.json["handle"]) == (
            "/shopify",
            "products/update",
            "sample-product",
        )
        assert {"X-Shopify-Shop-Domain", "X-Shopify-Event-Id", "X-Shopify-Triggered-At"} <= got.headers.keys()
