"""Only 127.0.0.1 and 127.0.0.2 are ever dialled here. Every other address gets a verdict, and no more."""

from ipaddress import IPv4Address, IPv6Address, ip_network

import aiohttp
import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st
from yarl import URL

from harness.certificates import Certificate
from harness.waiting import until
from sidecar.domain.network import Egress
from sidecar.net.addresses import denial
from sidecar.net.guard import GuardedClient
from tests.outbound.support import outbound

VERDICTS = {
    "": "1.1.1.1 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255 2606:4700::1 64:ff9b::101:101",
    "loopback": "127.0.0.1 127.255.255.254 ::1 ::ffff:127.0.0.1 ::ffff:0:7f00:1 64:ff9b::7f00:1",
    "private": "10.0.0.1 172.16.0.0 172.31.255.255 192.168.1.1 fd12::1 fec0::1 64:ff9b::a00:1",
    "metadata": "169.254.169.254 100.100.100.200 168.63.129.16 fd00:ec2::254 ::ffff:a9fe:a9fe",
    "link-local": "169.254.170.2 fe80::1 fe80::1%eth0",
    "CGNAT": "100.64.0.0 100.127.255.255 ::ffff:100.64.0.1",
    "multicast": "224.0.0.1 239.255.255.255 ff02::1 ff0e::1",
    "unspecified": "0.0.0.0 0.1.2.3 ::",
    "tunnel": "2002:7f00:1:: 2001::1 192.88.99.1",
    "documentation": "192.0.2.1 198.51.100.1 203.0.113.1 2001:db8::1 3fff::1",
    "reserved": "192.0.0.8 192.0.0.192 198.18.0.1 255.255.255.255 ::127.0.0.1 64:ff9b:1::1 5f00::1 100::1",
}


@pytest.mark.parametrize("rule", VERDICTS)
def test_verdicts(rule):
    addresses = VERDICTS[rule].split()
    assert {address: denial(address) for address in addresses} == dict.fromkeys(addresses, rule)


@given(st.ip_addresses(v=4), st.sampled_from(["::ffff:0:0", "::ffff:0:0:0", "64:ff9b::"]))
def test_ipv4_inside_ipv6_is_judged_as_the_ipv4(address, prefix):
    assert denial(str(IPv6Address(prefix) + int(address))) == denial(str(address))


@given(st.ip_addresses())
def test_nothing_passes_that_the_standard_library_knows_to_be_internal(address):
    if isinstance(address, IPv4Address) or address in ip_network("2000::/3"):
        assert denial(str(address)) or (address.is_global and not address.is_multicast)


def test_allow_opens_exactly_its_ranges():
    allow = (ip_network("10.1.0.0/16"), ip_network("fd12::/16"))
    addresses = ("10.1.2.3", "::ffff:10.1.2.3", "fd12::1", "10.2.0.0", "fd13::1")
    assert [denial(address, allow) for address in addresses] == ["", "", "", "private", "private"]


async def test_objections_to_urls(resolver):
    resolver.names = {"public.test": ["1.1.1.1"], "mixed.test": ["1.1.1.1", "fd12::1"]}
    client = GuardedClient(Egress(), resolver)
    for url in ("https://public.test", "https://1.1.1.1", "https://not-yet.test"):
        assert await client.objection(URL(url)) == ""
    for url, rule in {
        "http://public.test": "only https",
        "https://mixed.test": "private",
        "https://[::ffff:127.0.0.1]": "loopback",
        "https://\uff11\uff12\uff17\u3002\uff10.0.1": "loopback",
        "https://2130706433": "malformed",
        "https://127.1": "malformed",
        "https://0177.0.0.1": "malformed",
        "https://127.0.0.1.": "malformed",
    }.items():
        assert rule in await client.objection(URL(url)), url
    await client.close()


@pytest.fixture
async def stubbed(stubbed_with):
    return await stubbed_with(retry=["50ms"] * 19 + ["1h"])


async def first_error(api, id):
    async def attempts():
        return (await api.call("GET", f"/v1/messages/{id}")).json["deliveries"][0]["attempts"]

    return (await until(attempts))[0]["error"]


@pytest.mark.parametrize("answer", [["127.0.0.2"], ["127.0.0.1", "127.0.0.2"], ["::ffff:127.0.0.2"]])
async def test_a_name_that_changes_after_registration_is_not_dialled(
    stubbed, resolver, app, forbidden, answer
):
    url = f"http://customer.test:{app.port}/"
    resolver.names["customer.test"] = ["127.0.0.1"]
    await stubbed.register(url=url)
    resolver.names["customer.test"] = answer
    id = await stubbed.send()
    assert "loopback address" in await first_error(stubbed, id)
    assert (forbidden, app.received) == ([], [])
    refused = await stubbed.put("other", url=url)
    assert (refused.status, refused.json["error"], refused.json["field"]) == (422, "forbidden_url", "url")


async def test_a_failed_lookup_is_retried(stubbed, resolver, app):
    await stubbed.register(url=f"http://customer.test:{app.port}/")
    id = await stubbed.send()
    assert await first_error(stubbed, id) == "DNS lookup failed"
    resolver.names["customer.test"] = ["127.0.0.1"]
    await stubbed.reaches(id, "delivered")


@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.2"])
async def test_a_redirect_is_not_followed(stubbed, app, forbidden, host):
    app.reply = lambda received: web.Response(
        status=307, headers={"Location": f"http://{host}:{app.port}/on"}
    )
    await stubbed.register()
    assert "redirects are not followed" in await first_error(stubbed, await stubbed.send())
    assert (forbidden, {received.target for received in app.received}) == ([], {"/ep"})


@pytest.mark.parametrize("host", ["127.0.0.2", "[::ffff:127.0.0.2]", "127.0.0.2.", "2130706434"])
async def test_a_literal_is_judged_at_the_connection_itself(resolver, app, forbidden, host):
    url, timeout = URL(f"http://{host}:{app.port}/"), aiohttp.ClientTimeout(total=10)
    client = GuardedClient(Egress((ip_network("127.0.0.1/32"),), allow_http=True), resolver)
    answer = await client.send("POST", url, (), b"{}", timeout=timeout)
    await client.close()
    assert (answer.status, bool(answer.error), forbidden) == (0, True, [])

    client = GuardedClient(Egress((ip_network("127.0.0.2/32"),), allow_http=True), resolver)
    await client.send("POST", url.with_host("127.0.0.2"), (), b"{}", timeout=timeout)
    await client.close()
    assert len(forbidden) == 1


async def test_by_default_loopback_and_plain_http_are_refused(start_api, app):
    api = await start_api(allow=[], allow_http=False)
    for url, rule in {
        app.url: "only https",
        "https://127.0.0.1": "loopback",
        "https://localhost": "loopback",
    }.items():
        response = await api.put("ep", url=url)
        assert (response.status, rule in response.json["message"]) == (422, True), url


async def test_https_needs_a_trusted_certificate(start_api, new_app, tmp_path):
    certificate = Certificate(tmp_path)
    customer = await new_app().start(certificate.server_context())
    api = await start_api(allow_http=False)
    await api.register(url=f"https://127.0.0.1:{customer.port}")
    assert "certificate refused" in await first_error(api, await api.send())
    await api.reload(outbound=outbound(allow_http=False, ca=str(certificate.cert)))
    await api.reaches(await api.send(), "delivered")
    assert len(customer.received) == 1
