import asyncio
import signal

import aiohttp
import pytest

from harness.certificates import Certificate
from tests.support import stripe_events
from tests.support.stripe_events import route


async def test_fixing_a_typo_drains_the_backlog(start_gateway, app, new_app):
    gateway = await start_gateway(routes={"stripe": route()}, upstream=new_app().url)
    await gateway.stripe()
    await gateway.wait_logged("circuit_open")

    gateway.write_config(gateway.config | {"upstream": app.url})

    assert (await app.wait_for(1))[0].headers["Sidecar-Attempt"] == "1"
    assert await gateway.metric("sidecar_circuit_open") == 0


async def test_a_secret_follows_the_symlink_swap_of_kubernetes(start_gateway, app, tmp_path):
    def mount(version, secret):
        (tmp_path / version).mkdir()
        (tmp_path / version / "secret").write_text(secret + "\n")
        (tmp_path / "..new").symlink_to(version)
        (tmp_path / "..new").replace(tmp_path / "..data")

    mount("..1", "whsec_old")
    (tmp_path / "secret").symlink_to("..data/secret")
    await app.stop()
    gateway = await start_gateway(routes={"stripe": route(secret={"file": str(tmp_path / "secret")})})
    assert (await gateway.stripe(secret="whsec_old")).status == 200

    mount("..2", "whsec_new")
    await gateway.wait_logged("reloaded")
    await app.start()

    assert [(await gateway.stripe(secret=secret)).status for secret in ("whsec_old", "whsec_new")] == [
        401,
        200,
    ]
    assert stripe_events.check((await app.wait_for(1))[0], "whsec_new").id == "evt_1"


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"routes": {"new": route(path="/new"), "stripe": route(retyr=[])}}, "retry"),
        ({"store": "sqlite:x"}, "restart"),
    ],
)
async def test_a_bad_reload_changes_nothing(start_gateway, change, said):
    gateway = await start_gateway(routes={"stripe": route()})
    good = gateway.config

    gateway.write_config(good | change)

    [line] = await gateway.wait_logged("reload_failed")
    assert said in line["problem"]
    assert [(await gateway.stripe(path=path)).status for path in (stripe_events.PATH, "/new")] == [200, 404]
    assert await gateway.metric("sidecar_reload_failed") == 1
    gateway.write_config(good)
    await gateway.wait_metric("sidecar_reload_failed", 0)


async def test_sighup_drops_no_request_and_repeats_none(start_gateway, app, on_either):
    gateway = await start_gateway(routes={"stripe": route()}, **on_either)
    answers = []

    async def send(sender):
        while len(gateway.logged("reloaded")) < 2:
            gateway.process.send_signal(signal.SIGHUP)
            answers.append((await gateway.stripe(id=f"evt_{sender}_{len(answers)}")).result)

    await asyncio.gather(*map(send, range(4)))

    assert set(answers) == {(200, "accepted")}
    await gateway.settled()
    assert len(app.received) == len(answers)


async def test_events_of_a_removed_route_stay_listed(start_gateway, app, on_either):
    await app.stop()
    gateway = await start_gateway(routes={"stripe": route()}, **on_either)
    await gateway.stripe()
    await gateway.wait_logged("circuit_open")  # A lease that was under way would still be attempted.

    gateway.write_config(gateway.config | {"routes": {"renamed": route()}})
    await gateway.wait_logged("reloaded")
    await app.start()
    await gateway.stripe(id="evt_2")

    await gateway.wait_state("delivered", 1, route="renamed")
    await gateway.wait_state("pending", 1, route="stripe")
    assert app.event_ids == ["evt_2"]


async def test_https_and_a_renewed_certificate(start_gateway, app, tmp_path):
    certificate = Certificate(tmp_path)
    old = certificate.client_context()
    tls = {"cert": str(certificate.cert), "key": str(certificate.key)}
    gateway = await start_gateway(routes={"stripe": route()}, tls=tls)

    async def post(context):
        body = stripe_events.event()
        url, headers = f"https://127.0.0.1:{gateway.port}{stripe_events.PATH}", stripe_events.headers(body)
        return (
            await gateway.request("POST", url, body, headers | {"Connection": "close"}, ssl=context)
        ).status

    assert await post(old) == 200
    assert (await app.wait_for(1))[0].headers["X-Forwarded-Proto"] == "https"
    renewed = Certificate(tmp_path)
    await gateway.wait_logged("reloaded")

    assert await post(renewed.client_context()) == 200
    with pytest.raises(aiohttp.ClientConnectorCertificateError):
        await post(old)
