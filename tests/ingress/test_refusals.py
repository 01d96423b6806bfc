import json
import time

from tests.support import github_events as github
from tests.support import raw, stripe_events
from tests.support.stripe_events import PATH, route


async def test_forgeries_claim_nothing_and_leak_nothing(start_gateway, app):
    gateway = await start_gateway(routes={"stripe": route()})
    body = stripe_events.event(note="private-payload")
    genuine = stripe_events.headers(body)

    answers = [
        await gateway.post(PATH + "?token=private-query", body),
        await gateway.post(PATH, body + b" ", genuine),
        await gateway.stripe(body, secret="whsec_wrong"),
    ]

    assert [each.result for each in answers] == [(401, "missing_signature")] + [(401, "bad_signature")] * 2
    assert answers[1].body == b"bad_signature\n"
    assert (await gateway.post(PATH + "?token=private-query", body, genuine)).result == (200, "accepted")
    await gateway.wait_state("delivered", 1)
    assert len(app.received) == 1
    assert await gateway.metric("sidecar_requests_total", route="stripe", outcome="bad_signature") == 2
    assert len(gateway.logged("request", route="stripe", outcome="bad_signature")) == 2
    shown = gateway.log_text + (await gateway.admin("GET", "/metrics")).body.decode()
    for private in ("private-", stripe_events.SECRET, genuine["Stripe-Signature"][-20:]):
        assert private not in shown


async def test_the_window_has_two_sides(start_gateway):
    gateway = await start_gateway(routes={"stripe": route()})

    outcomes = []
    for offset in (-8, 8, -290, -310, 60):
        body = stripe_events.event(id=f"evt_{offset}")
        headers = stripe_events.headers(body, at=time.time() + offset)
        outcomes.append((await gateway.post(PATH, body, headers)).outcome)

    assert outcomes == ["accepted"] * 3 + ["stale_timestamp", "future_timestamp"]
    [line] = await gateway.wait_logged("request", outcome="stale_timestamp")
    assert "31" in line["detail"] or "5m1" in line["detail"]


async def test_the_diagnosis_goes_to_the_log_only(start_gateway):
    routes = {"stripe": route(), "connect": route(path="/connect", secret="whsec_connect")}
    gateway = await start_gateway(routes=routes)

    answer = await gateway.stripe(secret="whsec_connect")

    [line] = await gateway.wait_logged("request", outcome="bad_signature")
    assert "connect" in line["diagnosis"]
    assert b"connect" not in answer.body


async def test_repeated_and_odd_signature_headers(start_gateway):
    gateway = await start_gateway(routes={"gh": github.route()})

    def headers(*extra):
        return [(name.upper(), value) for name, value in github.headers(b"{}").items()] + list(extra)

    signature = github.headers(b"{}")["X-Hub-Signature-256"]
    latin = {**github.headers(b"{}"), "X-Hub-Signature-256": signature[:-1] + "\xe9"}
    requests = [
        headers(),
        headers(("x-hub-signature-256", signature)),
        headers(("X-GitHub-Delivery", "2")),
        latin,
    ]

    assert [(await raw.exchange(gateway, github.PATH, each, b"{}"))[0] for each in requests] == [
        200,
        200,
        401,
        401,
    ]


async def test_routes_match_despite_slashes_and_by_query_pairs(start_gateway, app):
    legacy = github.route(path="/index.php?route=pay/hook")
    gateway = await start_gateway(routes={"gh": github.route(), "legacy": legacy})

    for path in ("/in/gh/", "//in/gh", "/in//gh", "http://gateway/in/gh", "/index.php?x=1&route=pay%2Fhook"):
        assert await raw.exchange(gateway, path, github.headers(b"{}"), b"{}") == (200, "accepted")
    for path in ("/", "/in/gh/x", "/in/gh/../admin", "/index.php", "/index.php?route=admin"):
        assert await raw.exchange(gateway, path, github.headers(b"{}"), b"{}") == (404, "no_route")
    wrong_method = await gateway.post(github.PATH, method="GET")

    assert (wrong_method.result, wrong_method.headers["Allow"]) == ((405, "bad_method"), "POST")
    targets = sorted(each.target for each in await app.wait_for(5))
    assert targets == ["/in/gh"] * 4 + ["/index.php?x=1&route=pay%2Fhook"]
    assert await gateway.metric("sidecar_requests_total", route="", outcome="no_route") == 5
    await gateway.post("/hooks/S3cr3t/stripe")
    assert (await gateway.wait_logged("request", 6, outcome="no_route"))[-1]["detail"].endswith(
        " /hooks/*/stripe"
    )


async def test_a_delivery_that_comes_back_fails(start_gateway, on_redis, app):
    replica = await start_gateway(routes={"stripe": route(mode="observe")}, **on_redis)
    gateway = await start_gateway(routes={"stripe": route(retry=[])}, upstream=replica.url, **on_redis)

    await gateway.stripe()

    await gateway.wait_state("dead", 1)
    [dead] = await gateway.deliveries("dead")
    assert dead.history[0].status == 508
    await replica.wait_logged("request", outcome="loop")


async def test_a_gateway_may_deliver_to_another(start_gateway, app):
    inner = await start_gateway(routes={"stripe": route()})
    outer = await start_gateway(routes={"stripe": route()}, upstream=inner.url)

    await outer.stripe()

    [received] = await app.wait_for(1)
    assert sum("webhook-sidecar" in via for via in received.headers.getall("Via")) == 2


async def test_a_malformed_request_is_not_quoted_in_the_log(start_gateway):
    gateway = await start_gateway(routes={"stripe": route()})
    connection = await raw.RawConnection.to(gateway)

    await connection.send(b"POST /x HTTP/1.1\r\nHost: x\r\nAuthorization : private\r\n\r\n")

    assert (await connection.answer())[0] == 400
    await gateway.wait_logged("malformed_request")
    assert "private" not in gateway.log_text
    assert all(json.loads(line)["time"] for line in gateway.log_text.splitlines())


async def test_the_rate_limit_counts_verified_events(start_gateway):
    gateway = await start_gateway(
        routes={"stripe": route(rate_limit="1/h"), "gh": github.route(rate_limit="1/h")}
    )

    await gateway.stripe(secret="whsec_wrong")
    answers = [await gateway.stripe(id=id) for id in ("evt_1", "evt_2")] + [
        await github.post(gateway) for _ in range(2)
    ]

    assert [each.result for each in answers] == [
        (200, "accepted"),
        (429, "rate_limited"),
        (200, "accepted"),
        (503, "rate_limited"),
    ]
    assert "Retry-After" in answers[1].headers


async def test_forwarded_addresses_count_only_from_trusted_proxies(start_gateway, app):
    routes = {"stripe": route(allow_ips=["203.0.113.0/24"])}
    behind_proxy = await start_gateway(routes=routes, trusted_proxies=["127.0.0.0/8", "10.0.0.0/8"])
    direct = await start_gateway(routes=routes, trusted_proxies=[])

    async def outcome(gateway, chain):
        return (
            await gateway.stripe(headers={"X-Forwarded-For": chain, "X-Forwarded-Proto": "https"})
        ).outcome

    assert await outcome(direct, "203.0.113.5") == "forbidden_address"
    for chain in ("203.0.113.5, 198.51.100.1", "203.0.113.5, junk", ""):
        assert await outcome(behind_proxy, chain) == "forbidden_address"
    assert await outcome(behind_proxy, "198.51.100.1, 203.0.113.5:4711, 10.0.0.1") == "accepted"
    [received] = await app.wait_for(1)
    assert received.headers["X-Forwarded-For"] == "198.51.100.1, 203.0.113.5:4711, 10.0.0.1, 127.0.0.1"
    assert received.headers["X-Forwarded-Proto"] == "https"


async def test_a_stranger_cannot_vouch_for_itself(start_gateway, app):
    gateway = await start_gateway(routes={"stripe": route()}, trusted_proxies=[])
    claims = {
        "X-Forwarded-For": "203.0.113.5",
        "X-Forwarded-Host": "evil.example",
        "X-Real-IP": "203.0.113.5",
    }

    await gateway.stripe(headers=claims)

    [received] = await app.wait_for(1)
    assert [received.headers.get(name) for name in claims] == ["127.0.0.1", f"127.0.0.1:{gateway.port}", None]


async def test_targets_and_lengths_that_trip_the_libraries(start_gateway):
    gateway = await start_gateway(routes={"gh": github.route()})
    connection = await raw.RawConnection.to(gateway)

    await connection.send(raw.head(github.PATH, {"Expect": "100-continue"}, "0" * 5000 + "1"))
    await connection.answer()
    await connection.send(b"x")

    assert await connection.answer() == (401, "missing_signature")
    assert await raw.exchange(gateway, "http://xn--a/x", {}) == (404, "no_route")
    long_names = {f"X-{n}-" + "x" * 400: "1" for n in range(100)}
    assert await raw.exchange(gateway, github.PATH, github.headers(b"") | long_names) == (413, "too_large")


async def test_a_proxy_outside_trusted_proxies_is_named_once(start_gateway, app):
    routes = {"stripe": route(), "listed": route(path="/listed", allow_ips=["192.0.2.1"])}
    gateway = await start_gateway(routes=routes, trusted_proxies=["10.0.0.0/8"])
    forwarded = {"X-Forwarded-Proto": "https", "X-Forwarded-For": "192.0.2.1"}

    await gateway.stripe(id="evt_direct")
    await gateway.stripe(secret="whsec_forged", headers=forwarded)
    await gateway.stripe(path="/listed", headers=forwarded)
    [refused] = await gateway.wait_logged("request", outcome="forbidden_address")
    assert "`trusted_proxies`" in refused["detail"] and not gateway.logged("untrusted_proxy")

    for id in ("evt_1", "evt_2"):
        await gateway.stripe(id=id, headers=forwarded)
    await gateway.wait_logged("request", 3, outcome="accepted")

    [warning] = gateway.logged("untrusted_proxy", level="warning", client="127.0.0.1")
    assert "`trusted_proxies`" in warning["fix"]
    assert {each.headers["X-Forwarded-Proto"] for each in await app.wait_for(3)} == {"http"}
