"""One run of one contender, and the ways to measure it."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench import contenders
from bench.contenders import Gateway, Routes, Server
from bench.load import CONNECTIONS, Sent, saturate
from bench.rig import (
    CONTENDER_CORE,
    HELPER_CORE,
    BenchError,
    Rig,
    busy_seconds,
    cpu_seconds,
    peak_megabytes,
    stolen_seconds,
)
from bench.services import Application, Store
from bench.workloads import Supply, Workload

Figures = dict[str, float]
WARM_UP_SECONDS = 2
_FILL_PART, _FILL_SECONDS = 100_000, 150
_BYTES_FOR_A_RUN = 800 * 2**20
"""With the headers that are stored too, this stays under a route's default `max_backlog`."""


@dataclass(frozen=True)
class Load:
    workload: Workload
    most_per_second: int
    """Sizes the supply. A faster contender only ends its run sooner."""
    connections: int = CONNECTIONS
    signed_ahead: bool = False
    """End to end, the gateway then finds each signature too old to pass on, and renews it."""

    def numbers(self, seconds: int) -> tuple[range, range]:
        """The requests of the warm-up, and those of the measurement."""
        most = _BYTES_FOR_A_RUN // self.workload.mean_size
        warm = min(self.most_per_second, most // 5)
        return range(warm), range(warm, min(warm + self.most_per_second * seconds, most))


@dataclass
class Trial:
    rig: Rig
    supply: Supply
    seconds: int
    wrap: Sequence[str] = ()
    profile: Path | None = None
    acknowledged: int = 0
    unanswered: int = 0
    """Requests that were under way when wrk stopped. They may or may not have been stored."""

    def gateway(self, store: Store, routes: Routes, upstream: str | None = None, **keys: object) -> Gateway:
        return contenders.gateway(self.rig, store, routes, upstream, self.wrap, **keys)

    def send(
        self, server: Server, files: tuple[Path, Path], seconds: int, connections: int = CONNECTIONS
    ) -> Sent:
        """Sends genuine events. Anything but an acknowledgement voids the run."""
        sent = saturate(self.rig, server.url, files, seconds, connections)
        if sent.refused or sent.broken:
            detail = f" ({dict(server.outcomes())})" if isinstance(server, Gateway) else ""
            raise server.processes[-1].failure(f"refused {sent.refused} and dropped {sent.broken}{detail}")
        self.acknowledged += sent.answered
        self.unanswered += sent.sent - sent.answered
        return sent

    def fill(self, server: Server, workload: Workload, numbers: range) -> None:
        """Sends all of those requests, in parts that are signed just before they go."""
        for first in range(0, len(numbers), _FILL_PART):
            part = numbers[first : first + _FILL_PART]
            if self.send(server, self.supply.files(workload, part), _FILL_SECONDS).sent < len(part):
                raise BenchError(f"{len(part)} events were not taken within {_FILL_SECONDS} s")

    @contextmanager
    def watch(self, server: Server) -> Iterator[Figures]:
        """Fills in what the block cost. `helpers` near 100 means that their core set the pace."""
        profiler = None
        if self.profile and isinstance(server, Gateway):
            options = ["--nonblocking", "--rate", 250, "--format", "raw", "--output", self.profile]
            py_spy = Path(sys.executable).with_name("py-spy")
            profiler = self.rig.start(
                "py-spy", [py_spy, "record", *options, "--pid", server.processes[0].pid]
            )

        def clocks() -> tuple[float, ...]:
            cores = busy_seconds(CONTENDER_CORE), busy_seconds(HELPER_CORE)
            return time.monotonic(), cpu_seconds(server.processes), *cores, stolen_seconds()

        figures: Figures = {}
        before = clocks()
        yield figures
        spent = [after - start for start, after in zip(before, clocks(), strict=True)]
        elapsed, own, core, helpers, stolen = spent
        if profiler:
            profiler.stop(grace=10)
        figures.update(
            cpu_seconds=own,
            cpu=100 * own / elapsed,
            helpers=100 * helpers / elapsed,
            disturbance=max(0, 100 * (core - own) / elapsed),
            steal=100 * stolen / elapsed,
            memory=peak_megabytes(server.processes),
        )

    def accept(self, server: Server, load: Load) -> Figures:
        """Acknowledgements a second, each of which is then found in the store."""
        warm_up, measured = (self.supply.files(load.workload, part) for part in load.numbers(self.seconds))
        self.send(server, warm_up, WARM_UP_SECONDS, load.connections)
        with self.watch(server) as figures:
            sent = self.send(server, measured, self.seconds, load.connections)
        if server.stored:
            self.check_count(server.stored(), "stored")
        return throughput(figures, sent.answered, sent.seconds) | {
            "wrk": 100 * sent.cpu_seconds / sent.seconds
        }

    def deliver(self, server: Server, application: Application, load: Load, targets: int = 1) -> Figures:
        """Events a second that reach every target, from the first request to the last arrival."""
        workload = load.workload if load.signed_ahead else load.workload.signed_as_sent
        warm_up, measured = (self.supply.files(workload, part) for part in load.numbers(self.seconds))
        self.send(server, warm_up, WARM_UP_SECONDS, load.connections)
        application.wait_for(self.acknowledged * targets)
        earlier = application.settle()
        with self.watch(server) as figures:
            sent = self.send(server, measured, self.seconds, load.connections)
            application.wait_for(earlier + sent.answered * targets)
        arrived = application.settle()
        self.check_count(arrived // targets, "delivered")
        return throughput(
            figures, (arrived - earlier) / targets, max(application.arrivals.values()) - sent.started
        )

    def check_count(self, found: int, what: str) -> None:
        if not self.acknowledged <= found <= self.acknowledged + self.unanswered:
            raise BenchError(f"{self.acknowledged} events were acknowledged, and {found} {what}")


def throughput(watched: Figures, events: float, seconds: float) -> Figures:
    return {"rate": events / seconds, "cost": 1e6 * watched["cpu_seconds"] / events, **watched}


@dataclass(frozen=True)
class Entry:
    """A row of a scenario's table."""

    name: str
    label: str
    measure: Callable[[Trial], Figures]
    needs: Sequence[Callable[[], object]] = ()
    """Each installs something, or says what is missing."""


@dataclass(frozen=True)
class Scenario:
    name: str
    title: str
    entries: Sequence[Entry]
    columns: Sequence[str] = ("rate", "range", "cost", "memory", "helpers")
    runs: int = 3
    baseline: str = ""
    """The entry whose rate the others are compared with."""
