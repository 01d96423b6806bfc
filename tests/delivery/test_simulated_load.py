"""The bounds of `concurrency`, before applications of every shape."""

import asyncio
import statistics
import time

import pytest

from tests.delivery.simulation import FOREVER, REFUSED, Application, simulated, until

SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2))]
SHAPES = {
    "constant": lambda chance, mean: mean,
    "spread": lambda chance, mean: mean * chance.uniform(0.5, 1.5),
    "exponential": lambda chance, mean: chance.expovariate(1 / mean),
    "half ignored": lambda chance, mean: chance.choice([0.002, 2 * mean]),
}


def hanging(name):
    return FOREVER if name.startswith("hang") else 0.01


def delays(world, app, prefix=""):
    arrivals = {name: at for name, at in world.arrived.items() if name.startswith(prefix)}
    return [app.taken.get(name, FOREVER) - at for name, at in arrivals.items()]


async def warm_up(world, app, route="shop"):
    """Raises the limit as far as it goes."""
    await world.stream(f"warm-{route}", 500, 0, route)
    await asyncio.sleep(1)
    assert max(app.loads) >= 30


@simulated
async def test_a_fast_application_gets_the_most_at_once(world):
    app = Application(seconds=lambda name: 0.001)
    world.start(app)

    await world.stream("event", 1000, 0)
    await until(1)

    assert len(app.taken) == 1000
    assert max(app.loads[:200]) == max(app.loads) == 56


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("shape", SHAPES)
@simulated
async def test_it_keeps_up_with_a_slow_application_that_has_many_workers(world, shape, seed):
    app = Application(seconds=lambda name: SHAPES[shape](world.chance, 0.3))
    world.start(app)

    await world.stream("event", 1500, 30)
    await until(33)

    assert max(delays(world, app)) < (1.5 if shape == "constant" else 8)
    assert statistics.median(delays(world, app)) < 1.5


@pytest.mark.parametrize("shape", ["constant", "spread"])
@simulated
@pytest.mark.slow
async def test_it_keeps_up_with_five_seconds_at_ten_a_second(world, shape):
    app = Application(seconds=lambda name: SHAPES[shape](world.chance, 5))
    world.start(app)

    await world.stream("event", 2400, 240)
    await until(250)

    assert max(delays(world, app)) < 25
    assert max(delays(world, app)[-100:]) < 8


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("shape", "mean", "most"),
    [("constant", 0.3, 6), ("constant", 3, 8), ("spread", 1, 12), ("exponential", 0.3, 24)],
)
@simulated
async def test_it_does_not_swamp_two_workers(world, shape, mean, most, seed):
    app = Application(workers=2, seconds=lambda name: SHAPES[shape](world.chance, mean))
    world.start(app)

    await world.stream("event", 400, 0)
    await until(240 * mean)

    assert (len(app.taken), app.timeouts) == (400, 0)
    assert max(app.loads) <= most
    assert statistics.mean(app.loads) < 8


@pytest.mark.parametrize(("workers", "least", "most"), [(1000, 30, 56), (2, 1, 10)])
@simulated
async def test_a_slow_spell_is_told_from_a_queue(world, workers, least, most):
    app = Application(workers=workers, seconds=lambda name: 0.02 if time.monotonic() < 10 else 0.8)
    world.start(app)

    await world.stream("event", 2500, 50)

    assert least <= statistics.median(app.loads[-40:]) <= most
    assert app.timeouts == 0


@pytest.mark.parametrize(("status", "lowers"), [(400, False), (429, False), (500, False), (503, True)])
@simulated
async def test_only_signs_of_overload_lower_the_limit(world, status, lowers):
    app = Application(status=lambda name: status if name.startswith("failing") else 200)
    world.start(app, {"shop": {"retry": []}})
    await warm_up(world, app)
    await world.stream("failing", 300, 0)
    await until(10)
    app.loads.clear()

    await world.stream("event", 56, 0)
    await until(10.005)

    assert max(app.loads) == (1 if lowers else 56)


@pytest.mark.parametrize("after", [0, 1.2, 10, 29, 45, 100])
@pytest.mark.parametrize(("count", "warm"), [(8, False), (200, False), (200, True)])
@simulated
async def test_a_good_event_gets_past_hanging_ones(world, count, warm, after):
    app = Application(seconds=hanging)
    world.start(app)
    if warm:
        await warm_up(world, app)
    await world.stream("hang", count, 0)
    await asyncio.sleep(after)

    world.post("good")
    await asyncio.sleep(3)

    assert "good" in app.taken
    assert max(app.loads) <= 64


@simulated
@pytest.mark.slow
async def test_traffic_flows_past_a_trickle_of_hanging_events(world):
    app = Application(seconds=lambda name: FOREVER if name.startswith("hang") else 0.1)
    world.start(app)

    await asyncio.gather(world.stream("hang", 24, 120), world.stream("good", 2400, 120))
    await until(125)

    assert max(delays(world, app, "good")) < 4
    assert max(app.loads) <= 64


@pytest.mark.parametrize("concurrency", ["auto", 4])
@pytest.mark.parametrize("seconds", [0.3, 20])
@simulated
async def test_a_good_event_gets_past_a_wall_of_retries(world, seconds, concurrency):
    app = Application(
        seconds=lambda name: seconds if len(app.runs[name]) > 1 else 0.001,
        status=lambda name: 200 if name.startswith("good") else 500,
    )
    world.start(app, {"shop": {"retry": ["5s", "1h"], "concurrency": concurrency}})
    await world.stream("poison", 500, 0)
    await until(10)
    exchanges = world.store.queue("shop").exchanges

    await world.stream("good", 10, 10)

    assert max(delays(world, app, "good")) < 0.5
    assert world.store.queue("shop").exchanges - exchanges < 400


@simulated
async def test_a_number_fixes_the_limit(world):
    app = Application(seconds=hanging)
    world.start(app, {"shop": {"concurrency": 100}})

    await world.stream("hang", 300, 0)
    await until(100)

    assert max(app.loads) == 100


@pytest.mark.parametrize(
    ("routes", "answer"), [(200, REFUSED), (200, 502), pytest.param(5000, REFUSED, marks=pytest.mark.slow)]
)
@simulated
async def test_many_routes_come_back_within_one_ceiling(world, routes, answer):
    app = Application(front=lambda path: answer if time.monotonic() < 6 else None, seconds=lambda name: 0.05)
    world.start(app, {f"r{number}": {"retry": ["1h"]} for number in range(routes)})
    for number in range(routes):
        world.post(f"event{number}", f"r{number}")

    await until(20)

    assert len(app.taken) == routes
    assert 32 < max(app.loads) <= 64
    assert app.probes < 100


@pytest.mark.parametrize(("failing", "warm"), [(1, True), (3, True), (20, False)])
@simulated
async def test_targets_that_hang_starve_no_other(world, failing, warm):
    app = Application(seconds=hanging)
    names = [f"r{number}" for number in range(failing)]
    world.start(app, {name: {} for name in ("shop", *names)})
    for name in names if warm else ():
        await warm_up(world, app, name)
    await asyncio.gather(*(world.stream(f"hang-{name}-", 100, 0, name) for name in names))
    await asyncio.sleep(5)

    await world.stream("good", 90, 90)

    assert max(delays(world, app, "good")) < 1
    assert max(app.loads) <= 64


@simulated
@pytest.mark.slow
async def test_busy_targets_get_equal_shares(world):
    app = Application(seconds=lambda name: world.chance.uniform(0.2, 0.4))
    world.start(app, {"early": {}, "late": {}})
    await world.stream("early", 2000, 0, "early")
    await until(3)
    await world.stream("late", 1000, 0, "late")

    await until(10)

    taken = [name for name, at in app.taken.items() if at > 7]
    assert sum(name.startswith("late") for name in taken) / len(taken) == pytest.approx(0.5, abs=0.1)


@simulated
async def test_a_reload_keeps_the_limit_and_counts_what_is_in_flight(world):
    app = Application(seconds=lambda name: 1)
    world.start(app)
    await world.stream("event", 600, 0)
    await until(6.5)
    app.loads.clear()

    world.gateway.configure({"shop": {"retry": ["1m"]}})
    await until(8)

    assert max(app.loads) == 56
