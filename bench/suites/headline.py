"""The gateway against its rivals, each as fast as it can go."""

from dataclasses import replace
from functools import partial
from ipaddress import IPv4Address

from bench import contenders, services
from bench.dependencies import nginx_lua_modules, node_modules, rival_python
from bench.load import saturate
from bench.payloads import stripe_event
from bench.rig import BenchError
from bench.services import Application
from bench.signers import FORGER
from bench.suites.common import (
    END_TO_END,
    EVENT,
    EVENTS,
    GATEWAY,
    StartRival,
    gateway_accepts,
    gateway_delivers,
    on_both_stores,
    to_stream,
)
from bench.trial import WARM_UP_SECONDS, Entry, Figures, Load, Scenario, Trial, throughput
from bench.workloads import Shape, Workload

EXPRESS = "Express + Stripe SDK + BullMQ"
CEILING = "aiohttp, only reading the body"
REFUSALS = ("bad_signature", "rate_limited", "overloaded")
_BENCHMARK_ADDRESSES = IPv4Address("198.18.0.0")
"""A /15 that is reserved for tests. These addresses appear only as header text."""

SMALL = Load(EVENTS, 30_000)
LARGE = Load(Workload([Shape(stripe_event(25 * 1024))]), 15_000)
FORGERIES = Load(Workload([EVENT], FORGER), 30_000)
SCATTERED_FORGERIES = Load(
    Workload(
        [Shape(EVENT.body, {"X-Forwarded-For": "<<address>>"})],
        FORGER,
        lambda number: {"address": str(_BENCHMARK_ADDRESSES + number % 2**17)},
    ),
    30_000,
)


def rival_accepts(trial: Trial, rival: StartRival, load: Load) -> Figures:
    return trial.accept(rival(trial.rig, services.redis(trial.rig)), load)


def rival_delivers(trial: Trial, rival: StartRival) -> Figures:
    application = Application(trial.rig).start()
    return trial.deliver(
        rival(trial.rig, services.redis(trial.rig), application.url), application, END_TO_END
    )


def gateway_refuses(trial: Trial, load: Load) -> Figures:
    warm_up, measured = (trial.supply.files(load.workload, part) for part in load.numbers(trial.seconds))
    store = services.redis(trial.rig)
    gateway = trial.gateway(store, to_stream())
    saturate(trial.rig, gateway.url, warm_up, WARM_UP_SECONDS)
    earlier, commands = gateway.outcomes(), store.commands()
    with trial.watch(gateway) as figures:
        sent = saturate(trial.rig, gateway.url, measured, trial.seconds)
    commands = store.commands() - commands
    outcomes = gateway.outcomes() - earlier
    if sent.refused != sent.answered or not set(outcomes) <= set(REFUSALS):
        raise BenchError(f"{sent.refused} of {sent.answered} forgeries were refused: {dict(outcomes)}")
    # The gateway's own upkeep sends a few commands a second, with or without traffic.
    if commands > sent.answered / 10:
        raise BenchError(f"{sent.answered} forgeries caused {commands} Redis commands")
    shares = {outcome: 100 * outcomes[outcome] / outcomes.total() for outcome in REFUSALS}
    return throughput(figures, sent.answered, sent.seconds) | shares | {"commands": commands / sent.seconds}


def _accepting(name: str, title: str, load: Load) -> Scenario:
    def accepts(rival: StartRival) -> partial[Figures]:
        return partial(rival_accepts, rival=rival, load=load)

    entries = [
        Entry("gateway", GATEWAY, partial(gateway_accepts, load=load)),
        Entry("express", EXPRESS, accepts(contenders.express), [node_modules]),
        Entry("fastapi", "FastAPI + Stripe SDK + redis-py", accepts(contenders.fastapi), [rival_python]),
        Entry("nginx", "Bare handler in nginx + Lua", accepts(contenders.nginx_lua), [nginx_lua_modules]),
        Entry("ceiling", CEILING, accepts(contenders.ceiling)),
    ]
    columns = ("rate", "range", "cost", "memory", "helpers", "wrk")
    return Scenario(name, title, entries, columns, baseline="express")


SCENARIOS = [
    _accepting("accept-2k", "Accept into a stream, 2 KB", SMALL),
    _accepting("accept-25k", "Accept into a stream, 25 KB", LARGE),
    Scenario(
        "end-to-end",
        "End to end, 2 KB",
        [
            *on_both_stores(gateway_delivers, "gateway", GATEWAY),
            Entry(
                "gateway-postgres",
                f"{GATEWAY}, PostgreSQL",
                partial(gateway_delivers, store=services.postgres),
            ),
            Entry(
                "renewing-postgres",
                "The same, renewing every signature",
                partial(
                    gateway_delivers, store=services.postgres, load=replace(END_TO_END, signed_ahead=True)
                ),
            ),
            Entry("express", EXPRESS, partial(rival_delivers, rival=contenders.express), [node_modules]),
            Entry(
                "fastapi",
                "FastAPI + Stripe SDK + arq + httpx",
                partial(rival_delivers, rival=contenders.fastapi),
                [rival_python],
            ),
        ],
        baseline="express",
    ),
    Scenario(
        "forgeries",
        "Refuse forgeries, 2 KB",
        [
            Entry("one-address", "From one address", partial(gateway_refuses, load=FORGERIES)),
            Entry(
                "many-addresses",
                "Each from another address",
                partial(gateway_refuses, load=SCATTERED_FORGERIES),
            ),
            Entry("ceiling", CEILING, partial(rival_accepts, rival=contenders.ceiling, load=FORGERIES)),
        ],
        columns=("rate", "range", *REFUSALS, "commands", "memory"),
        baseline="ceiling",
    ),
]
