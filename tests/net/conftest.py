import asyncio

import aiohttp
import pytest
import uvloop
from yarl import URL

from harness.certificates import Certificate
from sidecar.net import pool
from sidecar.net.client import HttpClient
from tests.net.servers import CannedServer, ThreadedServer

TIMEOUT = aiohttp.ClientTimeout(total=20)


@pytest.fixture(autouse=True)
def quick_proof(monkeypatch):
    monkeypatch.setattr(pool, "PROOF_SECONDS", 0.005)


@pytest.fixture
async def server():
    server = CannedServer()
    client = HttpClient()
    async with await asyncio.start_server(server.serve, "127.0.0.1", 0) as listening:
        server.port = listening.sockets[0].getsockname()[1]
        url = URL(f"http://localhost:{server.port}/a/../%7e?q=%2f", encoded=True)

        def send(method="POST", headers=(), body=b"", timeout=TIMEOUT):
            return client.send(method, url, dict(headers).items(), body, timeout=timeout, limit=100)

        server.send = send
        yield server
        await client.close()


WITHOUT_UVLOOP = [pytest.param(name, marks=pytest.mark.slow) for name in ("http-asyncio", "https-asyncio")]


@pytest.fixture(params=["http-uvloop", "https-uvloop", *WITHOUT_UVLOOP])
def converse(request, tmp_path):
    """`converse(handle, script)` runs `await script(post, server)` against a `ThreadedServer`.

    Each event loop buffers in its own way, and more so under TLS.
    """
    scheme, loop = request.param.split("-")
    certificate = Certificate(tmp_path) if scheme == "https" else None

    async def run(server, script):
        client, tls = HttpClient(), certificate and certificate.client_context()

        def post(body=b"{}", timeout=TIMEOUT):
            return client.send("POST", URL(server.url), (), body, timeout=timeout, tls=tls)

        try:
            return await script(post, server)
        finally:
            await client.close()
            server.close()

    def converse(handle, script):
        server = ThreadedServer(handle, certificate and certificate.server_context())
        with asyncio.Runner(loop_factory=(uvloop if loop == "uvloop" else asyncio).new_event_loop) as runner:
            return runner.run(run(server, script))

    return converse
