"""100,000 tenants on one route, each with its own secret. BENCH_TENANTS sets another number."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from bench import contenders, services
from bench.contenders import Gateway, Routes, route
from bench.dependencies import RIVALS, rival_python
from bench.load import pace
from bench.rig import BenchError, peak_megabytes
from bench.services import Application, Store
from bench.signers import STRIPE, stripe_with
from bench.suites.common import END_TO_END, EVENT, StartStore, on_both_stores
from bench.suites.footprint import IDLE_SECONDS
from bench.trial import Entry, Figures, Load, Scenario, Trial
from bench.workloads import Workload, event_id

TENANTS = int(os.environ.get("BENCH_TENANTS", 100_000))
KEY = {"encryption_key": "bench" * 13}
ONE_SECRET: Routes = {"stripe": route()}
OWN_SECRETS: Routes = {"stripe": {"path": f"{STRIPE.path}/{{tenant}}", "provider": "stripe"}}
QUIET_EVENTS = 20
PART = 10_000
FIRST_EVENTS = range(10**9, 10**9 + 1000)
LOADING_SECONDS = 2


def _name(number: int) -> str:
    return f"shop{number}"


def _secret(number: int) -> str:
    return f"whsec_{_name(number):_>32}"


def _workload(tenant_of: Callable[[int], int]) -> Workload:
    """`tenant_of` takes a request's number."""
    provider = stripe_with(lambda id: _secret(tenant_of(int(id.removeprefix("evt_")))))
    return Workload([EVENT], provider, lambda number: {"path": f"{STRIPE.path}/{_name(tenant_of(number))}"})


# A prime stride visits every tenant before any comes again, and not in the order in which they are stored.
SPREAD = _workload(lambda number: number * 7919 % TENANTS)
NOISY, QUIET = _workload(lambda _: 0), _workload(lambda _: 1)


def _start(
    trial: Trial, store: Store, routes: Routes, upstream: str, tenants: Iterable[int] = (), **keys: object
) -> Gateway:
    """The tenants are imported once it runs."""
    configured = contenders.configure_gateway(
        trial.rig, store, trial.wrap, routes=routes, upstream=upstream, **keys
    )
    gateway = Gateway(configured.port, (contenders.start_gateway(configured),), None, configured.admin_port)
    if lines := [json.dumps({"tenant": _name(number), "secret": _secret(number)}) for number in tenants]:
        command = [contenders.SIDECAR, "tenants", "import", "stripe"]
        options = {"cwd": configured.directory, "env": configured.env, "capture_output": True, "text": True}
        result = subprocess.run(command, input="\n".join(lines), timeout=600, **options)
        if result.returncode:
            raise BenchError(f"the import failed:\n{result.stderr[-1500:]}")
    return gateway


def rate(trial: Trial, store: StartStore, tenants: int, keys: dict[str, str]) -> Figures:
    """The first events have the gateway load its tenants, which it does once. No two after that are for the same."""
    application = Application(trial.rig).start()
    routes, load = (
        (OWN_SECRETS, Load(SPREAD, END_TO_END.most_per_second)) if tenants else (ONE_SECRET, END_TO_END)
    )
    gateway = _start(trial, store(trial.rig), routes, application.url, range(tenants), **keys)
    trial.fill(gateway, load.workload, FIRST_EVENTS)
    time.sleep(LOADING_SECONDS)
    return trial.deliver(gateway, application, load)


def served(trial: Trial, store: StartStore) -> Figures:
    """Each of two gateways gets an event for every tenant, and the application must take them all."""
    running = store(trial.rig)
    if running.url == "sqlite:data":
        running = Store(f"sqlite:{trial.rig.directory / 'data'}")
    application = Application(trial.rig)
    port = int(application.url.rpartition(":")[2])
    options = ["--app-dir", RIVALS, "--port", port, "--no-access-log", "--timeout-keep-alive", 60]
    command = [rival_python(), "-m", "uvicorn", "tenants_application:app", *options]
    trial.rig.start("application", command).wait_for_port(port)
    gateways = [
        _start(trial, running, OWN_SECRETS, application.url, range(count), **KEY) for count in (0, TENANTS)
    ]
    for place, gateway in enumerate(gateways):
        numbers = range(place * TENANTS, (place + 1) * TENANTS)
        # In parts, since the two share one core, and a part has to be taken while its signatures are fresh.
        for first in range(0, TENANTS, PART):
            trial.fill(gateway, SPREAD, numbers[first : first + PART])
    application.wait_for(trial.acknowledged)
    trial.check_count(application.settle(), "taken by the application")
    if retried := sum(each.metric("sidecar_deliveries_total", "outcome")["retrying"] for each in gateways):
        raise BenchError(f"the application refused {retried} attempts")
    return {
        "events": len(application.arrivals),
        "memory": max(peak_megabytes(each.processes) for each in gateways),
    }


def idle(trial: Trial, store: StartStore, tenants: int) -> Figures:
    """After as many events as there are tenants."""
    running, application = store(trial.rig), Application(trial.rig).start()
    routes, workload = (OWN_SECRETS, SPREAD) if tenants else (ONE_SECRET, END_TO_END.workload)
    gateway = _start(trial, running, routes, application.url, range(tenants), **KEY)
    trial.fill(gateway, workload, range(TENANTS))
    application.wait_for(trial.acknowledged)
    time.sleep(IDLE_SECONDS)
    before = running.commands() if running.redis else 0
    with trial.watch(gateway) as figures:
        time.sleep(seconds := max(IDLE_SECONDS, trial.seconds))
    return figures | ({"commands": (running.commands() - before) / seconds} if running.redis else {})


def behind_another(trial: Trial, store: StartStore) -> Figures:
    """The longest that one tenant's events take, from when the other's backlog starts to drain."""
    application = Application(trial.rig)
    gateway = _start(trial, store(trial.rig), OWN_SECRETS, application.url, range(2), **KEY)
    trial.fill(gateway, NOISY, range(TENANTS))
    numbers = range(TENANTS, TENANTS + QUIET_EVENTS)
    requests = list(QUIET.requests(numbers))
    application.start().wait_for(1)
    times = pace(gateway.port, requests, 50)
    application.wait_for(trial.acknowledged + QUIET_EVENTS)
    arrivals = [application.arrivals[f"{STRIPE.path}/{_name(1)} {event_id(number)}"] for number in numbers]
    if max(arrivals) == max(application.arrivals.values()):
        raise BenchError("the backlog was gone before the other tenant's events had arrived")
    return {
        "time": 1000 * max(arrived + 0.001 - due for (due, _), arrived in zip(times, arrivals, strict=True))
    }


def _rates(key: str, title: str, store: StartStore) -> Scenario:
    return Scenario(
        f"tenants-{key}",
        f"Tenants on {title}, 2 KB",
        [
            Entry(
                "no-key",
                "One secret, and no `encryption_key`",
                partial(rate, store=store, tenants=0, keys={}),
            ),
            Entry("one-secret", "One secret", partial(rate, store=store, tenants=0, keys=KEY)),
            Entry("tenants", f"{TENANTS:,} tenants", partial(rate, store=store, tenants=TENANTS, keys=KEY)),
        ],
        baseline="one-secret",
    )


SCENARIOS = [
    _rates("redis", "Redis", services.redis),
    _rates("sqlite", "SQLite", services.sqlite),
    _rates("postgres", "PostgreSQL", services.postgres),
    Scenario(
        "tenants-sdk",
        f"{TENANTS:,} tenants on two gateways, checked by Stripe's SDK",
        [replace(entry, needs=[rival_python]) for entry in on_both_stores(served)],
        columns=("events", "memory"),
        runs=1,
    ),
    Scenario(
        "tenants-idle",
        "Idle",
        [
            *on_both_stores(partial(idle, tenants=0), "one-secret", "One secret"),
            *on_both_stores(partial(idle, tenants=TENANTS), "tenants", f"{TENANTS:,} tenants"),
        ],
        columns=("cpu", "commands", "memory"),
        runs=1,
    ),
    Scenario(
        "tenants-turns",
        f"Behind another tenant's {TENANTS:,} events, slowest of {QUIET_EVENTS}",
        on_both_stores(behind_another),
        columns=("time",),
        runs=1,
    ),
]
