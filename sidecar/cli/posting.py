"""Posts a signed request for `send` and `listen`: to the gateway on this host, or straight to an application."""

import asyncio
import ssl
from collections.abc import Mapping
from typing import Self

import aiohttp
import click
from multidict import CIMultiDict
from yarl import URL

from sidecar.config.addresses import parse_url
from sidecar.config.reading import InvalidValue
from sidecar.config.settings import Settings
from sidecar.domain.network import basic_authorization
from sidecar.domain.text import printable
from sidecar.net.client import RESPONSE_LIMIT, HttpClient, Response
from sidecar.net.tls import refresh_tls_context
from sidecar.schemes import Request

TIMEOUT = aiohttp.ClientTimeout(total=60, connect=10)
_FRAMING = ("Connection", "Content-Length", "Expect", "Transfer-Encoding")


class Http:
    """The gateway's client, for a command that does one thing at a time."""

    def __enter__(self) -> Self:
        self._runner, self._client = asyncio.Runner(), HttpClient()
        return self

    def __exit__(self, *_: object) -> None:
        with self._runner:
            self._runner.run(self._client.close())

    def send(
        self,
        method: str,
        url: URL,
        headers: Mapping[str, str],
        body: bytes = b"",
        *,
        tls: ssl.SSLContext | None = None,
        limit: int = RESPONSE_LIMIT,
    ) -> Response:
        return self._runner.run(
            self._client.send(method, url, headers.items(), body, timeout=TIMEOUT, tls=tls, limit=limit)
        )


def url_option(text: str, name: str) -> URL:
    try:
        return parse_url(text)
    except InvalidValue as error:
        raise click.BadParameter(str(error), param_hint=name) from None


class Destination:
    def __init__(self, http: Http, settings: Settings, application: URL | None) -> None:
        """Without an application's URL, it is the gateway."""
        self._http = http
        self._settings = settings
        self.application = application

    def post(self, request: Request, described: Mapping[str, str]) -> Response:
        """`described` are the headers that a gateway would add."""
        headers = CIMultiDict(request.headers)
        for name in _FRAMING:
            headers.popall(name, None)
        if self.application:
            url, tls = self._to_application(self.application, request.target, headers), None
            headers.update({name: text for name, text in described.items() if text.isascii()})
        else:
            url, tls = self._to_gateway(request.target, headers)
        return self._http.send(request.method, url, headers, request.body, tls=tls)

    def result(self, response: Response) -> str:
        outcome = response.header(b"sidecar-outcome")
        if not (outcome or self.application):
            outcome = "without a Sidecar-Outcome: is that the gateway?"
        return printable(f"{response.status} {outcome}".strip())

    def silence(self, response: Response) -> str:
        if self.application:
            return (
                f"no answer from {self.application.origin()} ({response.error}): start the application there"
            )
        return (
            f"no answer from a gateway on {self._settings.listen} ({response.error}): "
            "start `sidecar serve`, or pass --listen"
        )

    def _to_application(self, url: URL, target: str, headers: CIMultiDict[str]) -> URL:
        """As if the provider had called it, since a development server refuses the name of another host."""
        for name in list(headers):
            if name.lower().startswith("x-forwarded-") or name.lower() in ("host", "forwarded"):
                headers.popall(name, None)
        if self._settings.public_url:
            public = URL(self._settings.public_url)
            headers["X-Forwarded-Proto"] = public.scheme
            headers["X-Forwarded-Host"] = public.host_port_subcomponent or ""
        if login := basic_authorization(url.raw_user, url.raw_password):
            headers["Authorization"] = login
        path, _, query = target.partition("?")
        query = "&".join(filter(None, (url.raw_query_string, query)))
        path = path if url.raw_path == "/" else url.raw_path
        return URL(f"{url.origin()}{path}{query and '?'}{query}", encoded=True)

    def _to_gateway(self, target: str, headers: CIMultiDict[str]) -> tuple[URL, ssl.SSLContext | None]:
        listen, certificate = self._settings.listen, self._settings.tls
        # The gateway adds this host to the chain again.
        *hops, last = headers.pop("X-Forwarded-For", "127.0.0.1").split(", ")
        if chain := ", ".join(hops if last in ("127.0.0.1", "::1") else [*hops, last]):
            headers["X-Forwarded-For"] = chain
        origin = URL.build(
            scheme="https" if certificate else "http", host=listen.local_host, port=listen.port
        )
        # The certificate has the public name, so trust exactly the one that the gateway is configured with.
        tls = refresh_tls_context(certificate.cert, checks="authority") if certificate else None
        return URL(f"{origin}{target}", encoded=True), tls
