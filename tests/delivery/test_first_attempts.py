"""When an attempt has the provider's own signature, and when a new one."""

import time

import pytest
from multidict import CIMultiDict

from harness.senders import NOW, Sender, changed
from sidecar.delivery.request import RequestBuilder
from sidecar.ingress.intake import new_event
from sidecar.schemes import Verified
from tests.delivery.configs import settings
from tests.support import providers


@pytest.fixture
def attempt(monkeypatch):
    def route(name, **keys):
        return settings({name: providers.route(name, **keys)}).routes[name]

    async def attempt(name, request, *, waited, number=1, **changed_keys):
        """The request that the application gets. The route's keys change while the event waits."""
        before, after = route(name), route(name, **changed_keys)
        verified = before.verifier.inspect(request, NOW)
        event = new_event(before, request, list(request.headers.items()), verified, NOW)
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: NOW + waited)
            builder = RequestBuilder(after, after.targets[0], "gateway")
            _, headers, body = await builder.build(event, number, stale=False)
        return changed(request, body=body, **{name: CIMultiDict(headers)[name] for name in request.headers})

    return attempt


@pytest.mark.parametrize("name", ["stripe", "slack", "standard-webhooks", "github", "mailgun", "linear"])
async def test_only_a_prompt_first_attempt_keeps_a_signed_time(attempt, name):
    request = Sender(name).request()

    async def is_kept(**keys):
        delivered = await attempt(name, request, **keys)
        return (delivered.headers, delivered.body) == (request.headers, request.body)

    assert await is_kept(waited=1)
    assert await is_kept(waited=3) == await is_kept(waited=1, number=2) == (name == "github")


@pytest.mark.parametrize("offset", [-100, 20])
async def test_a_first_attempt_is_signed_again_if_the_providers_time_is_off(attempt, offset):
    sender = Sender("paddle")

    delivered = await attempt("paddle", sender.request(now=NOW + offset), waited=0)

    assert delivered.headers[sender.header].startswith(f"ts={int(NOW)};")


@pytest.mark.parametrize("name", ["stripe", "github", "mailgun"])
async def test_a_prompt_first_attempt_is_signed_with_the_secret_that_replaced_its_own(attempt, name):
    new = Sender(name, "new")

    delivered = await attempt(name, Sender(name).request(), waited=0, secret=new.secret)

    assert isinstance(new.inspect(delivered), Verified)
