"""Results as Markdown, and the marked regions of the performance page."""

import re
from collections.abc import Iterable
from pathlib import Path

from bench import plot
from bench.results import Results, Row, Table, read, write
from bench.rig import ROOT

PAGE = ROOT / "docs" / "performance.md"
PUBLISHED = ROOT / "bench" / "results.json"
PLOT = "performance.svg"
_REGION = re.compile(r"(<!-- bench:([\w-]+) -->\n).*?(<!-- /bench -->)", re.DOTALL)

COLUMNS = {
    "rate": ("Events/s", "{:,.0f}"),
    "ratio": ("Ratio", "{:.2f}"),
    "range": ("Lowest to highest", ""),
    "cost": ("CPU µs/event", "{:,.0f}"),
    "memory": ("Peak RSS, MB", "{:,.0f}"),
    "helpers": ("Other core", "{:.0f}%"),
    "steal": ("Steal", "{:.0f}%"),
    "wrk": ("wrk's part", "{:.0f}%"),
    "relay": ("The relay's part", "{:.0f}%"),
    "cpu": ("Of one core", "{:.1f}%"),
    "bad_signature": ("401", "{:.1f}%"),
    "rate_limited": ("429", "{:.1f}%"),
    "overloaded": ("503", "{:.1f}%"),
    "commands": ("Redis commands/s", "{:,.0f}"),
    "ack_p50": ("Acknowledged p50, ms", "{:,.1f}"),
    "ack_p99": ("p99", "{:,.1f}"),
    "arrival_p50": ("At the application p50, ms", "{:,.1f}"),
    "arrival_p99": ("p99", "{:,.1f}"),
    "events": ("Events", "{:,.0f}"),
    "time": ("Time, ms", "{:,.0f}"),
    "time_10": ("10 routes, ms", "{:,.0f}"),
    "time_100": ("100 routes, ms", "{:,.0f}"),
    "search": ("Slowest search, ms", "{:,.1f}"),
    "accept_rate": ("Accepted/s", "{:,.0f}"),
    "drain_rate": ("Drained/s", "{:,.0f}"),
}


def _cell(table: Table, row: Row, column: str) -> str:
    if row.failure:
        return "failed"
    if column == "range":
        return f"{min(row.values('rate')):,.0f} to {max(row.values('rate')):,.0f}"
    if column == "ratio":
        rate, baseline = row.median("rate"), table.rows[table.baseline].median("rate")
        value = rate / baseline if rate and baseline else None
    else:
        value = row.median(column)
    return "" if value is None else COLUMNS[column][1].format(value)


def _lines(rows: Iterable[Iterable[str]]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in rows)


def table_text(name: str, table: Table) -> str:
    columns = [column for column in table.columns if column != "range" or table.runs > 1]
    if table.baseline in table.rows:
        columns.insert(1, "ratio")
    head = [[table.title, *(COLUMNS[column][0] for column in columns)], ["---", *["---:"] * len(columns)]]
    body = [[row.label, *(_cell(table, row, column) for column in columns)] for row in table.rows.values()]
    return _lines(head + body) + f"\n`scripts/bench {name} --runs {table.runs} --seconds {table.seconds}`\n"


def _machine_text(results: Results) -> str:
    facts: dict[str, dict[str, None]] = {}
    for table in results.values():
        for name, fact in table.machine.items():
            facts.setdefault(name, {})[fact] = None
    return _lines(
        [["Item", "Measured with"], ["---", "---"], *([name, "; ".join(facts[name])] for name in facts)]
    )


def save(results: Results, directory: Path) -> None:
    write(directory / "results.json", results)
    tables = [table_text(name, table) for name, table in results.items()]
    (directory / "results.md").write_text("\n".join([*tables, _machine_text(results)]))
    (directory / PLOT).write_text(plot.draw(results))


def write_docs(new: Results) -> None:
    """Scenarios that were not measured again keep their published figures."""
    results = (read(PUBLISHED) if PUBLISHED.exists() else {}) | new
    write(PUBLISHED, results)
    regions = {name: table_text(name, table) for name, table in results.items()}
    regions["machine"] = _machine_text(results)
    if any(name in results for name in plot.SCENARIOS):
        PAGE.with_name(PLOT).write_text(plot.draw(results))
        regions["plot"] = f"![Events a second for each contender, as in the tables below]({PLOT})\n"
    PAGE.write_text(
        _REGION.sub(lambda found: found[1] + regions.get(found[2], "") + found[3], PAGE.read_text())
    )
