"""What forged requests for a tenant cost, and give away. The listener's handler is called directly."""

import asyncio
from unittest.mock import Mock

import pytest
from aiohttp import StreamReader
from aiohttp.test_utils import make_mocked_request

from sidecar.ingress import flood
from sidecar.ingress.handler import Ingress
from sidecar.ingress.routing import ServedRoute
from sidecar.operations.operator import Operator
from sidecar.operations.tenants import KeysForm, Tenants
from sidecar.schemes import Verifier
from sidecar.store import open_store
from sidecar.tenants import cache
from sidecar.tenants.service import TenantService
from tests.delivery import configs
from tests.support import stripe_events
from tests.tenants.support import KEY


@pytest.fixture
async def shops(tmp_path, monkeypatch):
    """The route, and a function that forges a request for a tenant. `acme` is known and cached."""
    monkeypatch.setattr(cache, "REFRESH_SECONDS", 60)
    monkeypatch.setattr(cache, "TRUSTED_SECONDS", 60)
    route = {"path": "/hooks/{tenant}", "provider": "stripe"}
    loaded = configs.settings({"shops": route}, encryption_key=KEY, store=f"sqlite:{tmp_path}")
    store, route = open_store(loaded.store), loaded.routes["shops"]
    await Tenants(Operator(store, loaded, "test"), "shops").set("acme", KeysForm(("whsec_1",)))
    served = ServedRoute(route, store.queue("shops"), {}, TenantService(store).keys_for(route, loaded))
    await served.tenant_keys.current("acme")
    ingress = Ingress(loaded, None, None, "gateway")
    ingress.configure(loaded, [served])

    async def forge(tenant):
        body, content = stripe_events.event(), StreamReader(Mock(), 2**16, loop=asyncio.get_running_loop())
        content.feed_data(body)
        content.feed_eof()
        request = make_mocked_request(
            "POST", f"/hooks/{tenant}", stripe_events.headers(body), payload=content
        )
        assert (await ingress.handle(request)).status == 401

    yield served, forge
    await store.close()


def note_calls(monkeypatch, name, note):
    calls, method = [], getattr(Verifier, name)

    def noted(*arguments, **keys):
        calls.append(note())
        return method(*arguments, **keys)

    monkeypatch.setattr(Verifier, name, noted)
    return calls


async def test_a_burst_of_them_has_to_queue(shops, monkeypatch):
    served, forge = shops
    monkeypatch.setattr(flood, "MAX_FAILURES_PER_ITERATION", 2)
    queued = note_calls(monkeypatch, "inspect", served.verify_lock.locked)

    await asyncio.gather(*(forge("acme") for _ in range(8)))

    assert queued.count(False) <= 3 < len(queued)


@pytest.mark.parametrize("tenant", ["acme", "nobody"])
async def test_the_name_is_read_once_whether_or_not_the_tenant_exists(shops, monkeypatch, tenant):
    _, forge = shops
    reads = note_calls(monkeypatch, "named_tenant", lambda: tenant)

    await forge(tenant)

    assert reads == [tenant]
