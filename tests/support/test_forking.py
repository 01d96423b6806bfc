"""A forked command must be what a new process would have been."""

import ast
import re
import signal
from pathlib import Path

import pytest

import sidecar
from tests.support.stripe_events import route

DIFFERS_BY_PROCESS = re.compile(r"(secrets|random|uuid|time|datetime)\.|os\.(environ|getenv|getpid|urandom)")
RENEWED = {("events.py", "secrets.randbits(51)")}
HARMLESS = {("credentials.py", "secrets.token_hex(32)")}


def run_on_import(node):
    if isinstance(node, ast.Call | ast.Subscript):
        yield ast.unparse(node)
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            yield from run_on_import(child)


@pytest.mark.slow
def test_the_fork_server_renews_all_that_an_import_draws_or_reads():
    found = {
        (path.name, code)
        for path in Path(sidecar.__file__).parent.rglob("*.py")
        for code in run_on_import(ast.parse(path.read_text()))
        if DIFFERS_BY_PROCESS.match(code)
    }

    assert found == RENEWED | HARMLESS, (
        "renew it in `become`, in fork_server.py, unless children may share it"
    )


async def test_forked_replicas_number_their_events_apart(start_gateway, app):
    for _ in range(2):
        await (await start_gateway(routes={"stripe": route()})).stripe()

    assert len({received.headers["Sidecar-Id"][11:] for received in await app.wait_for(2)}) == 2


async def test_a_forked_command_ends_with_its_status_or_signal(start_gateway):
    gateway = await start_gateway(routes={"stripe": route()})

    refused = await gateway.command("pause")

    assert (refused.returncode, refused.stdout) == (2, "") and "Usage: sidecar pause" in refused.stderr
    assert await gateway.stop(signal.SIGKILL) == -signal.SIGKILL
