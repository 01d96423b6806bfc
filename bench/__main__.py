"""Measures the gateway and its rivals on loopback, and writes JSON, Markdown and an SVG plot."""

import argparse
import compileall
import os
import shlex
import signal
import sys
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

from bench import machine, report, results, stacks
from bench.contenders import OTHER_GATEWAY
from bench.dependencies import HOME, install_for
from bench.results import Results, Row, Table
from bench.rig import CONTENDER_CORE, HELPER_CORE, ROOT, BenchError, Rig
from bench.suites import DEFAULT_SUITES, SUITES
from bench.trial import Entry, Figures, Scenario, Trial
from bench.workloads import Supply
from harness.waiting import HarnessError

DISTURBED_PERCENT = 10
STOLEN_PERCENT = 8
MOST_TRIES = 3


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("must be a whole number above 0")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    listing = ["suites, scenarios and rows:"]
    for suite, scenarios in SUITES.items():
        listing.append(f"  {suite}{'' if suite in DEFAULT_SUITES else ' (only when named)'}")
        listing += [f"    {s.name:17} {' '.join(entry.name for entry in s.entries)}" for s in scenarios]
    parser = argparse.ArgumentParser(
        "scripts/bench",
        description=__doc__,
        epilog="\n".join(listing),
        formatter_class=argparse.RawTextHelpFormatter,
    )
    add = parser.add_argument
    add(
        "names",
        nargs="*",
        metavar="NAME[:ROW]",
        help="a suite or scenario, such as accept-2k:gateway or 'headline:gate*'",
    )
    add("--runs", type=_positive, metavar="N", help="runs of each row (default: the scenario's own)")
    add("--seconds", type=_positive, default=3, metavar="S", help="length of a run (default: 3)")
    add("--out", type=Path, default=HOME / "results", metavar="DIR", help="default: .tools/bench/results")
    add("--profile", action="store_true", help="sample the gateway with py-spy while it is measured")
    add(
        "--wrap", type=shlex.split, default=[], metavar="COMMAND", help="start the gateway under this command"
    )
    add("--write-docs", action="store_true", help="rewrite the tables and the plot of docs/performance.md")
    add(
        "--from",
        dest="earlier",
        type=Path,
        metavar="FILE",
        help="take an earlier results.json, and measure nothing",
    )
    return parser


def _select(names: list[str]) -> list[Scenario]:
    wanted = [(name.partition(":")[0], name.partition(":")[2] or "*") for name in names]
    unmatched, chosen = set(wanted), []
    for suite, scenarios in SUITES.items():
        for scenario in scenarios:
            entries = []
            for entry in scenario.entries:
                if matches := {
                    w for w in wanted if w[0] in (suite, scenario.name) and fnmatch(entry.name, w[1])
                }:
                    entries.append(entry)
                    unmatched -= matches
            if entries:
                chosen.append(replace(scenario, entries=entries))
    if unmatched:
        raise BenchError(
            f"nothing is called {':'.join(min(unmatched)).removesuffix(':*')}; --help has the list"
        )
    return chosen


def _run(name: str, entry: Entry, supply: Supply, options: argparse.Namespace) -> Figures:
    profile = options.out.resolve() / f"{name.replace(':', '-')}.folded"
    profile.unlink(missing_ok=True)
    with Rig() as rig:
        figures = entry.measure(
            Trial(rig, supply, options.seconds, options.wrap, profile if options.profile else None)
        )
    line = ", ".join(f"{key} {value:,.1f}" for key, value in figures.items() if key in report.COLUMNS)
    if figures.get("disturbance", 0) > DISTURBED_PERCENT:
        line += f" (other programs took {figures['disturbance']:.0f}% of the contender's core)"
    print(f"{name}: {line}", file=sys.stderr)
    if profile.exists():
        print(stacks.summary(profile), file=sys.stderr)
    return {key: round(value, 2) for key, value in figures.items()}


def _steady_run(name: str, entry: Entry, supply: Supply, options: argparse.Namespace) -> Figures:
    """Repeats a run from which the host stole much time, and gives the one that lost least."""
    tries = [_run(name, entry, supply, options)]
    while tries[-1].get("steal", 0) > STOLEN_PERCENT and len(tries) < MOST_TRIES:
        tries.append(_run(name, entry, supply, options))
    return min(tries, key=lambda figures: figures.get("steal", 0))


def _measure(scenario: Scenario, runs: int, options: argparse.Namespace) -> dict[str, Row]:
    """Rows take turns, so that a slow minute of the machine does not fall on one of them."""
    rows = {entry.name: Row(entry.label) for entry in scenario.entries}
    with Rig() as shared:
        supply = Supply(shared.directory)
        for entry in list(scenario.entries) * runs:
            row, name = rows[entry.name], f"{scenario.name}:{entry.name}"
            try:
                if not row.failure:
                    row.runs.append(_steady_run(name, entry, supply, options))
            except (HarnessError, OSError) as error:
                row.failure = str(error)
                print(f"{name} FAILED: {error}", file=sys.stderr)
    return rows


def _measure_all(options: argparse.Namespace) -> Results:
    chosen = _select(options.names or list(DEFAULT_SUITES))
    if CONTENDER_CORE == HELPER_CORE:
        raise BenchError("two cores are needed: one for the contender, and one for everything else")
    install_for(need for scenario in chosen for entry in scenario.entries for need in entry.needs)
    # As an installation is. With PYTHONDONTWRITEBYTECODE, each start would compile what has changed.
    compileall.compile_dir(ROOT / "sidecar", quiet=1)
    os.sched_setaffinity(0, {HELPER_CORE})
    options.out.mkdir(parents=True, exist_ok=True)
    measured: Results = {}
    facts = machine.describe()
    for scenario in chosen:
        runs = options.runs or scenario.runs
        rows = _measure(scenario, runs, options)
        table = Table(
            scenario.title, list(scenario.columns), scenario.baseline, runs, options.seconds, facts, rows
        )
        measured[scenario.name] = table
        print("\n" + report.table_text(scenario.name, table), flush=True)
        report.save(measured, options.out)
    print(f"Results are in {options.out}", file=sys.stderr)
    return measured


def main() -> None:
    parser = _parser()
    options = parser.parse_intermixed_args()
    if options.write_docs and (options.profile or options.wrap or any(":" in name for name in options.names)):
        parser.error("--write-docs takes whole scenarios, measured without a profiler")
    if options.write_docs and OTHER_GATEWAY:
        parser.error("--write-docs takes this checkout's gateway: unset BENCH_GATEWAY")
    if options.earlier and not options.write_docs:
        parser.error("--from goes with --write-docs")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        measured = results.read(options.earlier) if options.earlier else _measure_all(options)
    except (HarnessError, OSError) as error:
        sys.exit(f"scripts/bench: {error}")
    sound = {
        name: table for name, table in measured.items() if not any(row.failure for row in table.rows.values())
    }
    if options.write_docs:
        report.write_docs(sound)
    if failed := [name for name in measured if name not in sound]:
        sys.exit(f"scripts/bench: failed, and so not for the docs: {', '.join(failed)}")


if __name__ == "__main__":
    main()
