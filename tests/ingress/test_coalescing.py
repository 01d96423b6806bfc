"""Mostly on the simulation's clock, with requests that take 0.5 ms once they may go on."""

import asyncio
import time
from collections import Counter

import pytest

from sidecar.ingress.coalescing import GROUP, LONGEST_WAIT, Coalescer
from tests.delivery.simulation import simulated
from tests.support import raw, stripe_events

SERVICE = 0.0005


async def request(coalescer, went_on):
    came = time.monotonic()
    if turn := coalescer.join(came, 0):
        await turn
    went_on.append((came, time.monotonic()))
    await asyncio.sleep(SERVICE)


async def arrivals(rate, count):
    coalescer, went_on, tasks = Coalescer(), [], []
    for _ in range(count):
        tasks.append(asyncio.create_task(request(coalescer, went_on)))
        await asyncio.sleep(1 / rate)
    await asyncio.gather(*tasks)
    return went_on


@simulated
async def test_fast_requests_go_on_in_groups_and_in_order(world):
    went_on = await arrivals(1000, 1000)

    assert went_on == sorted(went_on)
    assert max(at - came for came, at in went_on) <= LONGEST_WAIT + 1e-6
    assert list(Counter(at for _, at in went_on).values()).count(GROUP) > 0.8 * 1000 / GROUP


@simulated
async def test_at_an_ordinary_rate_none_waits(world):
    assert all(came == at for came, at in await arrivals(500, 500))


@pytest.mark.parametrize("connections", [1, 2, 3, 4])
@simulated
async def test_a_sender_that_waits_for_each_answer_is_hardly_slowed(world, connections):
    coalescer, count = Coalescer(), 4000

    async def send():
        for _ in range(count):
            await request(coalescer, [])

    await asyncio.gather(*(send() for _ in range(connections)))

    assert time.monotonic() < 1.02 * count * SERVICE


def signed_request(id):
    body = stripe_events.event(id=id)
    return raw.head(stripe_events.PATH, stripe_events.headers(body), len(body)) + body


@pytest.mark.slow
async def test_a_sender_that_hangs_up_while_its_request_waits_loses_no_event(start_gateway, app):
    always_waits = {"ingress.coalescing.FAST_GAP": 60, "ingress.coalescing.LONGEST_WAIT": 0.5}
    gateway = await start_gateway(routes={"stripe": stripe_events.route()}, timers=always_waits)
    connection = await raw.RawConnection.to(gateway)

    await connection.send(signed_request("evt_1"))
    await asyncio.sleep(0.1)
    connection.close()

    await app.wait_for(1)


async def test_pipelined_requests_are_all_answered(start_gateway, app):
    gateway = await start_gateway(routes={"stripe": stripe_events.route()})
    connection = await raw.RawConnection.to(gateway)

    await connection.send(b"".join(signed_request(f"evt_{number}") for number in range(100)))

    assert [await connection.answer() for _ in range(100)] == [(200, "accepted")] * 100
