import asyncio
import secrets

import pytest

from sidecar.config import load
from sidecar.gateway.gateway import Gateway
from tests.outbound.support import Api, StubResolver, outbound
from tests.support.stores import EACH_STORE


@pytest.fixture
def start_api(start_gateway, app):
    """`await start_api(other_keys, **outbound_keys)`, with `app` as every customer."""

    async def start(config=None, **keys):
        return Api(await start_gateway(outbound=outbound(**keys), **(config or {})), app)

    return start


@pytest.fixture
async def api(start_api):
    return await start_api()


@pytest.fixture(params=EACH_STORE)
def on_each(request, tmp_path):
    """Configuration keys for a fresh store of each kind."""
    if request.param == "sqlite":
        return {"store": f"sqlite:{tmp_path / 'data'}"}
    return {
        "store": request.getfixturevalue(f"shared_{request.param}").url,
        "name": f"test-{secrets.token_hex(4)}",
    }


@pytest.fixture
def resolver():
    return StubResolver()


@pytest.fixture
async def stubbed_with(start_gateway, app, resolver):
    """`await stubbed_with(**outbound_keys)` is the API of a gateway in this process. Its DNS is `resolver`."""
    gateways = []

    async def start(**keys):
        unstarted = await start_gateway(started=False, outbound=outbound(**keys))
        gateways.append(Gateway(load(unstarted.config_path), resolver))
        await gateways[-1].start()
        return Api(unstarted, app)

    yield start
    for gateway in gateways:
        await gateway.stop()


@pytest.fixture
async def raw_server():
    """`await raw_server(handle)` serves `handle(reader, writer)` on loopback, and returns the port."""
    servers, tasks = [], []

    async def start(handle, host="127.0.0.1", port=0):
        async def serve(reader, writer):
            tasks.append(asyncio.current_task())
            try:
                await handle(reader, writer)
            except (OSError, asyncio.CancelledError):
                pass
            finally:
                writer.transport.abort()

        servers.append(await asyncio.start_server(serve, host, port))
        return servers[-1].sockets[0].getsockname()[1]

    yield start
    for server in servers:
        server.close()
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks)


@pytest.fixture
async def forbidden(raw_server, app):
    """The connections to a server on 127.0.0.2, which has the same port as `app`."""
    connections = []

    async def note(reader, writer):
        connections.append(writer)

    await raw_server(note, "127.0.0.2", app.port)
    return connections
