import gc
import os
import secrets
import signal
from functools import partial

import pytest
from hypothesis import settings

from harness.postgres import PostgresServer
from harness.redis import RedisServer
from tests.support import forked
from tests.support.application import Application
from tests.support.gateway import GatewayProcess
from tests.support.stores import EACH_STORE

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell has its background jobs ignore SIGINT. Commands would inherit that, and outlast the tests' Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    # The drill takes minutes. Started late, it would leave the other workers idle at the end.
    items.sort(key=lambda item: item.path.name != "test_drill.py")


def pytest_collection_finish():
    gc.freeze()  # Or each full collection would walk through every test and library.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("FAIL_ON_SKIP"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def shared_redis(tmp_path_factory):
    """For tests that do it no harm. Each takes its own `name`."""
    server = RedisServer(tmp_path_factory.mktemp("redis")).start()
    yield server
    server.kill()


@pytest.fixture(scope="session")
def shared_postgres():
    """For tests that do it no harm. Each takes its own `name`."""
    server = PostgresServer()
    yield server.start()
    server.remove()


@pytest.fixture
def start_redis(tmp_path):
    servers = []

    def start(**options):
        servers.append(RedisServer(tmp_path, **options))
        return servers[-1].start()

    yield start
    for server in servers:
        server.kill()


@pytest.fixture
def on_redis(shared_redis):
    """Configuration keys for a fresh store in Redis."""
    return {"store": shared_redis.url, "name": f"test-{secrets.token_hex(4)}"}


@pytest.fixture
def on_postgres(shared_postgres):
    return {"store": shared_postgres.url, "name": f"test-{secrets.token_hex(4)}"}


@pytest.fixture(params=EACH_STORE)
def on_either(request, tmp_path):
    """Configuration keys for a fresh store of each kind."""
    if request.param != "sqlite":
        return request.getfixturevalue(f"on_{request.param}")
    return {"store": f"sqlite:{tmp_path / 'data'}"}


@pytest.fixture
async def new_app():
    """Makes applications that are not started yet."""
    apps = []

    def make():
        apps.append(Application())
        return apps[-1]

    yield make
    for app in apps:
        await app.stop()


@pytest.fixture
async def app(new_app):
    return await new_app().start()


@pytest.fixture
async def start_gateway(tmp_path, app):
    """`await start_gateway(routes={...}, **other_keys)`, with `app` as the upstream.

    It is forked, with short timers: see `tests/support/timers.py`. `real=True` runs the command as a user would.
    """
    gateways = []

    async def start(*, env=None, started=True, real=False, timers=None, **config):
        options = {} if real else {"popen": partial(forked.popen, timers=timers or {})}
        gateways.append(GatewayProcess(tmp_path, {"upstream": app.url, **config}, env, **options))
        return await gateways[-1].start() if started else gateways[-1]

    yield start
    for gateway in gateways:
        await gateway.close()
    for gateway in gateways:
        assert not gateway.logged_a_defect, gateway.log_text
