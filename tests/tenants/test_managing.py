"""The API, the commands and the console page, and what replays make of tenants."""

import json
import re

import pytest

from tests.operations.scenes import BEARER, printed
from tests.operations.test_api import call
from tests.operations.visitor import Visitor
from tests.support import raw, stripe_events
from tests.tenants.support import add, api, checking, config, post, secret_of

LIST = "/routes/shops/tenants"


async def test_the_api_sets_shows_lists_and_deletes_and_shows_no_key(start_shops):
    gateway = await start_shops(routes={"stripe": stripe_events.route()})
    body = json.dumps({"secret": ["${HOME}\n", "whsec_old"]}).encode()

    added = await call(gateway, "PUT", f"{LIST}/acme", body, status=201)
    replaced = await call(gateway, "PUT", f"{LIST}/acme", body)
    assert (added["secrets"], added["created_at"]) == (2, replaced["created_at"])
    assert await call(gateway, "GET", f"{LIST}/acme") == replaced
    assert "whsec_old" not in json.dumps(replaced) + gateway.log_text
    assert (await post(gateway, "acme", secret="${HOME}")).outcome == "accepted"

    await add(gateway, "b1", "b2", "c")
    first = await call(gateway, "GET", f"{LIST}?limit=2")
    rest = await call(gateway, "GET", f"{LIST}?limit=2&cursor={first['cursor']}")
    assert [each["tenant"] for each in first["tenants"] + rest["tenants"]] == ["acme", "b1", "b2", "c"]
    assert rest["cursor"] is None
    assert len((await call(gateway, "GET", f"{LIST}?prefix=b"))["tenants"]) == 2

    assert (await api(gateway, "DELETE", "acme")).status == 204
    for method in ("GET", "DELETE"):
        await call(gateway, method, f"{LIST}/acme", status=404)
    assert (
        "configuration" in (await call(gateway, "PUT", "/routes/stripe/tenants/a", body, status=404))["error"]
    )
    await gateway.wait_logged("operator_action", action="delete_tenant", tenant="acme")


async def test_bad_input_is_refused_with_its_field_and_changes_nothing(start_shops):
    gateway = await start_shops()
    await add(gateway, "acme")
    before = await call(gateway, "GET", LIST)

    for document, status, words in (
        ({}, 422, "secret: stripe needs this"),
        ({"secret": ""}, 422, "secret: is empty"),
        ({"secret": " \n"}, 422, "secret: is empty"),
        ({"secret": ["hunter2", ""]}, 422, "secret: is empty"),
        ({"secret": []}, 422, "secret: write"),
        ({"secret": 7}, 422, "secret: write"),
        ({"secret": "hunter2\0"}, 422, "NUL"),
        ({"secret": "hunter2" * 2000}, 422, "secret: write"),
        ({"secret": "hunter2" * 20_000}, 413, "over"),
        ({"secret": "\ud800"}, 400, "UTF-8"),
        ({"secrets": "hunter2"}, 422, "secrets: is unknown"),
        ({"public_key": "hunter2"}, 422, "takes no `public_key`"),
        ({"secret": "hunter2", "options": {"a": "b"}}, 422, "no such option"),
        ({"secret": "hunter2", "options": ["a"]}, 422, "options: write"),
        ({"secret": "hunter2", "options": {"a b": "c"}}, 422, "options: write"),
        (b"secret=hunter2", 400, "JSON"),
    ):
        response = await api(gateway, "PUT", "acme", document)
        assert (response.status, words in response.json["error"]) == (status, True), response.body
        assert b"hunter2" not in response.body
    for name in ("x" * 129, "a%2Fb", "%2E%2E", "a%00", "a%0A", "%FF", "a%20b", "%2561"):
        assert (await api(gateway, "PUT", name, {"secret": "s"})).status in (404, 422), name
    await call(gateway, "GET", f"{LIST}?prefix=%00", status=422)

    assert await call(gateway, "GET", LIST) == before
    assert (await post(gateway, "acme")).outcome == "accepted"


@pytest.mark.slow
async def test_the_commands_work_before_the_first_start(start_gateway):
    gateway = await start_gateway(started=False, **config())
    lines = [
        '\ufeff{"tenant": "a", "secret": "first"}',
        "",
        '{"tenant": "b", "secret": ""}',
        "tenant,hunter2",
        '{"tenant": "../c", "secret": "hunter2"}',
        '{"tenant": "a", "secret": ["whsec_of_a", "old"]}',
    ]

    imported = await gateway.command("tenants", "import", "shops", input="\r\n".join(lines))
    assert (imported.returncode, imported.stdout) == (1, "1 added, 1 replaced, 3 left out.\n")
    assert re.findall(r"line (\d): (\w+)", imported.stderr) == [("3", "secret"), ("4", "it"), ("5", "tenant")]
    assert "hunter2" not in imported.stderr
    assert (
        await gateway.command("tenants", "set", "shops", "d", input="\ufeffwhsec_of_d\r\nold\r\n")
    ).returncode == 0
    assert (await gateway.command("tenants", "set", "shops", "e", "--secret", "whsec_of_e")).returncode == 0
    assert "is empty" in (await gateway.command("tenants", "set", "shops", "f")).stderr
    assert (await gateway.command("tenants", "delete", "shops", "e")).returncode == 0
    listed = await printed(gateway, "tenants", "list", "shops")
    assert [(each["tenant"], each["secrets"]) for each in listed] == [("a", 2), ("d", 2)]
    assert "whsec" not in (await gateway.command("tenants", "list", "shops")).stdout

    await gateway.start()
    assert [(await post(gateway, tenant)).status for tenant in "abde"] == [200, 401, 200, 401]


@pytest.mark.parametrize("selector", ["path.tenant", "header.X-Shop", "body.account"])
async def test_send_probe_and_verify_act_as_a_tenant(start_shops, app, selector):
    path = "/hooks/{region}/{tenant}" if selector == "path.tenant" else "/hooks/{region}/*"
    gateway = await start_shops({"path": path, "tenant": selector})
    app.reply = checking(lambda _: secret_of("acme"))
    await add(gateway, "acme")

    assert "--tenant" in (await gateway.command("send", "shops")).stderr
    assert "no tenant nobody" in (await gateway.command("send", "shops", "--tenant", "nobody")).stderr
    assert (await gateway.command("send", "shops", "--tenant", "acme", "--probe")).stdout.startswith(
        "200 probe"
    )
    assert "fits" in (await gateway.command("send", "shops", "--path", "/hooks/../acme")).stderr
    sent = await gateway.command("send", "shops", "--tenant", "acme", "--path", "/hooks/eu/acme")
    assert sent.stdout == "200 accepted\n"
    await gateway.wait_state("delivered", 1)

    [received] = app.received
    capture = raw.head(received.target, list(received.headers.items())).decode() + received.body.decode()
    assert re.match(
        r"genuine\nTenant +acme", (await gateway.command("verify", "shops", "-", input=capture)).stdout
    )
    await add(gateway, "acme", secret=secret_of("acme") + " ")
    assert "white space" in (await gateway.command("verify", "shops", "-", input=capture)).stdout


async def test_a_copy_keeps_its_tenant_and_is_signed_with_the_key_of_the_route_that_it_is_on(
    start_shops, app
):
    routes = {
        "moved": {"path": "/v2/{shop}", "provider": "stripe", "tenant": "path.shop"},
        "regional": {"path": "/{region}/x/{tenant}", "provider": "stripe", "secret": "s"},
        "stripe": stripe_events.route(),
    }
    gateway = await start_shops({"order": True}, routes)
    app.reply = lambda received: 200
    await add(gateway, "acme")
    await post(gateway, "acme")
    id = (await app.wait_for(1))[0].headers["Sidecar-Id"]
    await gateway.settled()

    async def act(action, query, body=None):
        return (
            await gateway.admin("POST", f"/api/events/{id}/{action}?route=shops&{query}", body, BEARER)
        ).json

    assert "does not have its tenant" in (await act("replay", "to=moved"))["error"]
    assert "{region}" in (await act("replay", "to=regional"))["error"]
    await add(gateway, "acme", route="moved", secret="on the other route")
    for action, query, body, target, tenant, secret in (
        ("edit", "target=app", stripe_events.event(note="edited"), "/hooks/acme", "acme", secret_of("acme")),
        ("replay", "to=moved", None, "/v2/acme", "acme", "on the other route"),
        ("replay", "to=stripe", None, stripe_events.PATH, None, stripe_events.SECRET),
    ):
        app.received.clear()
        assert (await act(action, query, body))["done"] == 1
        [received] = await app.wait_for(1)
        assert (received.target, received.headers.get("Sidecar-Tenant")) == (target, tenant)
        stripe_events.check(received, secret)
    await gateway.settled()
    original, edited = await gateway.deliveries("delivered", "shops")
    assert (edited.account, edited.lane) == ("acme", original.lane)
    assert [each.account for each in await gateway.deliveries("delivered")] == [""]


async def test_a_providers_id_finds_each_tenants_event_and_a_copy_of_the_store_has_the_tenants(
    start_shops, tmp_path
):
    gateway = await start_shops()
    await add(gateway, "acme", "globex")
    for tenant in ("acme", "globex"):
        await post(gateway, tenant, id="evt_1")
    await gateway.settled()
    found = await call(gateway, "GET", "/events/evt_1")
    assert sorted(each["tenant"] for each in found["events"]) == ["acme", "globex"]
    refusal = (await gateway.command("events", "replay", "evt_1")).stderr
    assert "on shops for acme" in refusal and "on shops for globex" in refusal

    copy = f"sqlite:{tmp_path / 'copy'}"
    assert (await gateway.command("store", "copy", "--to", copy)).returncode == 0
    restored = await start_shops(store=copy)
    assert [(await post(restored, "acme", id=id)).outcome for id in ("evt_1", "evt_2")] == [
        "duplicate",
        "accepted",
    ]


async def test_the_console_adds_lists_and_deletes(start_shops):
    gateway = await start_shops()
    visitor = await Visitor(gateway).sign_in()
    assert "Tenants" in await visitor.text("/")

    fields = {"route": "shops", "tenant": "acme", "secret": "hunter2", "previous_secret": secret_of("acme")}
    assert (await visitor.post("/tenants/set", **fields | {"csrf": "stale"})).status == 403
    faulty = await visitor.post("/tenants/set", **fields | {"tenant": "<b>"})
    assert faulty.status == 422 and b"<b>" not in faulty.body and b"hunter2" not in faulty.body
    assert (await visitor.post("/tenants/set", **fields)).status == 303
    assert (await post(gateway, "acme")).outcome == "accepted"
    assert "acme 2 secrets" in await visitor.text("/tenants")
    assert b"hunter2" not in (await visitor.get("/tenants?tenant=acme")).body

    assert "Delete acme?" in await visitor.text("/tenants/delete?route=shops&tenant=acme")
    assert (await visitor.post("/tenants/delete", route="shops", tenant="acme")).status == 303
    assert "No tenant matches" in await visitor.text("/tenants")


async def test_the_list_of_events_says_whose_each_is(start_gateway):
    route = {"path": "/shops/{tenant}", "provider": "stripe", "secret": "whsec_shared"}
    gateway = await start_gateway(routes={"shops": route})
    await gateway.command(
        "send", "shops", "--tenant", "acme", "--listen", gateway.url.removeprefix("http://")
    )

    titles, row = (await gateway.command("events", "list")).stdout.splitlines()

    assert row[titles.index("TENANT") :].startswith("acme ")
