"""Times listing, search, scraping, bulk replay and erasing on a large store: python -m bench.operations"""

import argparse
import asyncio
import json
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from itertools import count

from bench import services
from bench.contenders import SIDECAR, configure_gateway, route, start_gateway
from bench.history import fill
from bench.load import pace
from bench.rig import BenchError, Rig, cpu_seconds, stolen_seconds
from bench.signers import STRIPE
from harness.gateway import Gateway
from sidecar.config import load

TOKEN = "token-of-the-benchmark"
STORES = {"sqlite": services.sqlite, "redis": services.redis, "postgres": services.postgres}
REPEATS = 20
SCANNED = 200_000
"""How far back the event lies that `where` looks for."""
WORK = ("where", "replay", "erase", "index")
INGRESS_RATE = 200
IDLE_ROUTES, IDLE_SECONDS = 100, 60
_numbers = count()


def call(gateway: Gateway, path: str, method: str = "GET", status: int = 200) -> bytes:
    with closing(HTTPConnection("127.0.0.1", gateway.admin_port, timeout=3600)) as connection:
        connection.request(method, path, headers={"Authorization": f"Bearer {TOKEN}"})
        response = connection.getresponse()
        if response.status != status:
            raise BenchError(f"{path} answered {response.status}")
        return response.read()


def _requests(number: int) -> Iterator[bytes]:
    for _ in range(number):
        body = json.dumps({"id": f"evt_live_{next(_numbers)}", "type": "live"}).encode()
        headers = STRIPE.sign(body, "", str(int(time.time()))) | {
            "Host": "bench",
            "Content-Length": len(body),
        }
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        yield f"POST {STRIPE.path} HTTP/1.1\r\n{lines}\r\n".encode() + body


def ingress_during(gateway: Gateway, work: Callable[[], object]) -> str:
    """Any answer but 200 ends the run."""

    def timed() -> float:
        started = time.monotonic()
        work()
        return time.monotonic() - started

    waits: list[float] = []
    stolen = stolen_seconds()
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(timed)
        while not running.done():
            times = pace(gateway.port, list(_requests(2 * INGRESS_RATE)), INGRESS_RATE)
            waits += [(acknowledged - due) * 1000 for due, acknowledged in times]
    cuts = statistics.quantiles(waits, n=100)
    seconds, stolen = running.result(), stolen_seconds() - stolen
    return (
        f"{seconds:.0f} s; ingress p50 {cuts[49]:.1f}, p99 {cuts[98]:.0f}, max {max(waits):.0f} ms; "
        f"steal {stolen / seconds:.0%}"
    )


def measure(
    rig: Rig, store: services.Store, events: int, keys: dict[str, str], kinds: Sequence[str]
) -> Iterator[tuple[str, str]]:
    application = services.Application(rig).start()
    stripe = route(retention={"events": 2 * events, "bytes": "10GiB"}, max_backlog={"events": events})
    gateway = configure_gateway(
        rig, store, routes={"stripe": stripe}, upstream=application.url, admin={"token": TOKEN}, **keys
    )
    started = time.monotonic()
    asyncio.run(fill(load(gateway.config_path), events))
    store.flush()
    yield "fill", f"{time.monotonic() - started:.0f} s"
    start_gateway(gateway)
    middle = json.loads(call(gateway, f"/api/events/evt_{events // 2}"))["events"][0]["id"]
    for name, path, status in [
        ("first page", "/api/events", 200),
        ("page in the middle", f"/api/events?cursor={middle}.app", 200),
        ("find an object", f"/api/events?find=in_{events // 4}", 200),
        ("find a customer, first page", "/api/events?find=cus_0", 200),
        ("find what is absent", "/api/events?find=cus_absent", 200),
        ("look-up by the provider's id", f"/api/events/evt_{events // 3}", 200),
        ("look-up of an id that is absent", "/api/events/evt_absent", 404),
        ("scrape", "/metrics", 200),
    ]:
        times = []
        for _ in range(REPEATS):
            started = time.monotonic()
            call(gateway, path, status=status)
            times.append((time.monotonic() - started) * 1000)
        yield name, f"median {statistics.median(times):.1f}, max {max(times):.1f} ms"

    def check(answer: bytes) -> None:
        if json.loads(answer)["done"] != events // 10:
            raise BenchError(f"the replay reported {answer[:200]!r}")

    def command(*arguments: str) -> str:
        """Returns the JSON lines that it prints."""
        full = [SIDECAR, "events", *arguments, "--json", "-c", gateway.config_path]
        output = rig.start(f"command-{next(_numbers)}", full, env=gateway.env).finish(3600)
        return "\n".join(line for line in output.splitlines() if line.startswith("{"))

    sought = f"evt_{max(events - SCANNED, 0)}"

    def scan_by_api() -> str:
        cursor = ""
        while True:
            page = json.loads(call(gateway, f"/api/events?limit=1&where=body.id={sought}{cursor}"))
            if page["events"] or not page["cursor"]:
                return json.dumps(page["events"])
            cursor = f"&cursor={page['cursor']}"

    def finds(output: str) -> None:
        if output.count(f'"event_id": "{sought}"') != 1:
            raise BenchError(f"the scan found {output[:200]!r}")

    def index_anew() -> None:
        earlier = gateway.log_text.count("events_rewritten")
        gateway.write_config(gateway.config | {"routes": {"stripe": stripe | {"search": "body.order"}}})
        while gateway.log_text.count("events_rewritten") == earlier:
            time.sleep(5)

    work: dict[str, Callable[[], object]] = {
        "where, by the command": lambda: finds(
            command("list", "--limit", "1", "--where", f"body.id={sought}")
        ),
        "where, by the API": lambda: finds(scan_by_api()),
        "replay by the command": lambda: check(command("replay", "--type", "by.command", "--yes").encode()),
        "replay by the API": lambda: check(call(gateway, "/api/replay?type=by.api", "POST")),
        "erase a customer": lambda: call(gateway, "/api/erase?find=cus_0", "POST"),
        "index anew": index_anew,
    }
    yield "no other work", ingress_during(gateway, lambda: time.sleep(5))
    for name, each in work.items():
        if name.startswith(tuple(kinds)):
            yield name, ingress_during(gateway, each)


def measure_idle(rig: Rig, store: services.Store) -> str:
    application = services.Application(rig).start()
    routes: dict[str, object] = {f"r{number}": route(path=f"/{number}") for number in range(IDLE_ROUTES)}
    process = start_gateway(
        configure_gateway(rig, store, routes=routes, upstream=application.url, notify=application.url)
    )
    time.sleep(5)
    before = cpu_seconds([process])
    time.sleep(IDLE_SECONDS)
    return f"{(cpu_seconds([process]) - before) / IDLE_SECONDS:.2%} of a core"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000, help="a multiple of 10")
    parser.add_argument("--idle", action="store_true", help="measure an idle gateway with `notify` instead")
    parser.add_argument("--store", action="append", choices=STORES, help="default: all three")
    parser.add_argument("--sealed", action="store_true", help="with an encryption_key")
    parser.add_argument(
        "--work", action="append", choices=WORK, help="what to time beside ingress; default: all"
    )
    options = parser.parse_args()
    keys = {"encryption_key": "k" * 64} if options.sealed else {}
    for start_store in map(STORES.__getitem__, options.store or STORES):
        with Rig() as rig:
            store = start_store(rig)
            results = (
                [("idle", measure_idle(rig, store))]
                if options.idle
                else measure(rig, store, options.events, keys, options.work or WORK)
            )
            for name, figure in results:
                print(f"{start_store.__name__:8} {name:32} {figure}", flush=True)


if __name__ == "__main__":
    main()
