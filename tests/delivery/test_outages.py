"""Which failures count as a target's, and when that is over."""

from types import SimpleNamespace

import pytest

from sidecar.delivery.health import SURE_AFTER_FAILURES, TargetHealth, now_ms
from sidecar.delivery.results import Result
from tests.support.stripe_events import route

GAUGE = "sidecar_failing_since_timestamp_seconds"
FAILED = Result("retry", status=500)


def failed(*retries):
    health = TargetHealth("shop", SimpleNamespace(name="app"), lambda health: None)
    for is_retry in retries:
        health.note(FAILED, now_ms(), "", queued=True, is_retry=is_retry)
    return health.outage


def test_the_retries_of_an_event_that_alone_fails_do_not_speak_against_its_target():
    assert not failed(True, True).is_general
    assert failed(False, True).is_general and failed(True, False, True).is_general
    assert failed(*[True] * SURE_AFTER_FAILURES).is_general


@pytest.mark.slow
async def test_an_outage_lasts_while_events_wait_and_is_forgotten_when_none_does(start_gateway, app):
    app.reply = lambda received: 500
    timers = {"delivery.outage_keeper.RECORD_AFTER_SECONDS": 0.0, "delivery.outage_keeper.IDLE_SECONDS": 0.3}
    routes = {"stripe": route(retry=["1h"]), "live": route(path="/live", mode="proxy")}
    gateway = await start_gateway(routes=routes, timers=timers)
    await gateway.stripe()
    await gateway.wait_logged("target_failing", route="stripe")
    await gateway.stripe(path="/live")
    await gateway.wait_logged("target_failing", route="live")

    await gateway.wait_metric(GAUGE, None, route="live")
    assert await gateway.metric(GAUGE, route="stripe")
    await gateway.command("events", "discard", "--state", "retrying", "--yes")
    await gateway.wait_metric(GAUGE, None)
