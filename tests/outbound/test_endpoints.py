import asyncio
import re
from unittest.mock import AsyncMock

import pytest
import standardwebhooks

from harness.waiting import until
from sidecar.admin.outbound_api import OPERATIONS
from sidecar.domain.errors import ApiError
from sidecar.outbound import registry
from sidecar.outbound.endpoint import Endpoint
from sidecar.store.contract import OUTBOUND
from tests.outbound.support import TOKEN, outbound, verify

OWN_SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"


async def test_life_of_an_endpoint(start_api, on_either, app):
    api = await start_api(on_either)
    secret = await api.register("a.b:c", tenant="acme", events=["invoice.*"])
    assert "secret" not in await api.endpoint("a.b:c")

    updated = await api.put("a.b:c", tenant="acme", url=f"{app.url}/new?token=a%2Fb%7e")
    assert (updated.status, updated.json["events"], "secret" in updated.json) == (200, None, False)
    received = await api.arrival(tenant="acme")
    assert received.target == "/new?token=a%2Fb%7e"
    verify(received, secret)

    assert "secret" not in (await api.put("a.b:c", tenant="acme", secret=OWN_SECRET)).json
    received = await api.arrival(tenant="acme")
    verify(received, OWN_SECRET)
    with pytest.raises(standardwebhooks.WebhookVerificationError):
        verify(received, secret)

    moved = await api.put("a.b:c", tenant="other")
    assert (moved.status, moved.json["field"]) == (409, "tenant")
    assert [(await api.call("DELETE", "/v1/endpoints/a.b:c")).status for _ in range(2)] == [204, 404]
    assert (await api.post(tenant="acme")).json["endpoints"] == []
    for action in ("enable", "disable", "rotate"):
        assert (await api.act(action, "a.b:c")).status == 404
    assert not any(text in api.gateway.log_text for text in (secret, OWN_SECRET, TOKEN, "token=a"))


@pytest.mark.slow
async def test_concurrent_registrations_are_all_listed(start_api, on_either):
    api = await start_api(on_either)
    ids = [f"ep{number:02}" for number in range(40)]
    await asyncio.gather(*(api.register(id, tenant="ab"[: 1 + n % 2]) for n, id in enumerate(ids)))
    for id in ids[:7]:
        await api.act("disable", id)

    async def listed(query):
        found, after = [], ""
        while after is not None:
            page = (await api.call("GET", f"/v1/endpoints?limit=3&after={after}{query}")).json
            found += [endpoint["id"] for endpoint in page["endpoints"]]
            after = page["next"]
        return found

    assert await listed("") == ids
    assert await listed("&tenant=a") == ids[::2]
    assert await listed("&state=disabled") == ids[:7]
    assert await listed("&state=active") == ids[7:]
    assert await listed("&state=disabled&tenant=ab") == ids[1:7:2]
    await api.gateway.wait_metric("sidecar_endpoints", 7, state="disabled")


async def test_a_tenants_concurrent_registrations_take_one_write_each(start_gateway, monkeypatch):
    gateway = await start_gateway(started=False, outbound=outbound())
    ids = [f"ep{number:02}" for number in range(30)]
    async with gateway.store() as store:
        records, endpoints = store.queue(OUTBOUND).records, registry.Registry(store)
        monkeypatch.setattr(records, "swap", swap := AsyncMock(wraps=records.swap))
        await asyncio.gather(
            *(endpoints.edit(id, lambda _, id=id: Endpoint(id, "", "acme", None, "", (), 1)) for id in ids)
        )
        assert (await endpoints.ids_of("acme"), swap.await_count) == (ids, len(ids))


async def test_of_simultaneous_puts_only_one_gets_a_secret_and_it_works(api):
    responses = await asyncio.gather(*(api.put("ep") for _ in range(10)))
    [secret] = [response.json["secret"] for response in responses if "secret" in response.json]
    verify(await api.arrival(), secret)


async def test_a_tenant_has_a_limit_of_endpoints(start_gateway, app, monkeypatch):
    gateway = await start_gateway(started=False, outbound=outbound())
    monkeypatch.setattr(registry, "MAX_PER_TENANT", 2)
    async with gateway.store() as store:
        endpoints = registry.Registry(store)

        def add(id):
            return endpoints.edit(id, lambda _: Endpoint(id, app.url, "acme", None, "stripe", (), 1))

        await add("a")
        await add("b")
        with pytest.raises(ApiError, match="tenant: has 2 endpoints"):
            await add("c")
        await endpoints.delete("a")
        assert await add("c")


async def test_changes_reach_another_replica(start_api, on_redis):
    front, back = await start_api(on_redis), await start_api(on_redis)
    await front.gateway.admin("POST", "/drain")
    await front.register()
    await front.arrival()
    secret = (await front.act("rotate", overlap="0s")).json["secret"]

    async def signed_anew():
        try:
            return verify(await front.arrival(), secret)
        except standardwebhooks.WebhookVerificationError:
            return False

    await until(signed_anew)
    await back.gateway.admin("POST", "/drain")
    await front.send()
    await front.act("disable")
    await back.endpoint()
    await back.gateway.admin("DELETE", "/drain")
    await back.gateway.wait_logged("delivery", reason="endpoint_disabled")
    await front.act("enable")
    verify(await front.arrival(), secret)


async def test_bad_input_names_its_field(api):
    await api.register()
    for field, values in {
        "url": [
            None,
            7,
            "",
            "ftp://a.test",
            "https://",
            "https://a b",
            api.app.url.replace("://", "://***@"),
            "http://[::1",
            "https://a.test:99999",
            "https://a.test/\r\nX: 1",
            "https://a.test/" + "x" * 2048,
            "https://a..test",
        ],
        "tenant": ["", "a b", 7, ["a"], "é", "x" * 129, "a\n"],
        "events": [[], "a", [7], [""], {"a": 1}, ["a"] * 257],
        "scheme": ["nope", "../stripe", 7],
        "secret": ["short", "whsec_this-is-not*base64", "whsec_url-safe_alphabet-AAAAAA", 7],
        "headers": [
            [],
            {"a b": "c"},
            {"a": "b\r\nc: d"},
            {"a": 7},
            {"a": "é"},
            {"a": "x" * 8192},
            {"a": "***"},
        ],
        "timeout": [7, "7", "0s", "61s", "soon"],
        "rate": [7, "7", "0/s", "1/d"],
        "description": [7, "x" * 1025],
        "metadata": [[], {"a": {"b": 1}}, {"a": "x" * 4096}],
        "extra": [1],
    }.items():
        for value in values:
            response = await api.put("new", **{field: value})
            assert (response.status, response.json["field"]) == (422, field), value
    for id in ("a%20b", "-", "x" * 129, "%ff", "a%0A"):
        assert (await api.put(id)).json["field"] == "id"
    for overlap in ("soon", "31d", "-1s", 60):
        assert (await api.act("rotate", overlap=overlap)).json["field"] == "overlap"
    for pair in (
        "limit=0",
        "limit=1001",
        "limit=x",
        "state=x",
        "state=null",
        "tenant=",
        "after=%ff",
        "tenat=a",
    ):
        assert (await api.call("GET", f"/v1/endpoints?{pair}")).json["field"] == pair.partition("=")[0]
    assert len((await api.call("GET", "/v1/endpoints")).json["endpoints"]) == 1
    assert (await api.call("GET", "/v1/endpoints?tenant=null")).json["endpoints"] == []


async def test_only_the_outbound_token_opens_it(start_api):
    admin_token = "admin-token-for-the-tests"
    api = await start_api({"admin": {"token": admin_token}})
    for api.token in ("", admin_token, TOKEN + "x", "é"):
        for each in OPERATIONS:
            assert (await api.call(each.method, re.sub(r"\{\w+\}", "a", each.path))).status == 401


async def test_any_listed_token_opens_it(start_api):
    api = await start_api(token=[TOKEN, "the-next-token-for-the-tests"])
    for api.token in (TOKEN, "the-next-token-for-the-tests"):
        assert (await api.call("GET", "/v1/endpoints")).status == 200
    assert api.gateway.logged("admin_refused") == []
