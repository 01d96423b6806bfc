"""What every contender works with: Redis, and nginx as the application."""

import os
import time
from dataclasses import dataclass

from bench.rig import HELPER_CORE, BenchError, Process, Rig, tool
from harness.certificates import Certificate
from harness.ports import free_port
from harness.postgres import PostgresServer
from harness.redis import RedisServer
from harness.topologies import RedisCluster

BLOCKED = "evt_blocked"
"""The application answers 503 to events whose id starts like this."""

_NGINX = """
{main}
daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events {{ worker_connections 8192; }}
http {{
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  client_max_body_size 0;
  keepalive_requests 100000000;
  {http}
}}
"""
_APPLICATION = """
  map "$status $request_method" $taken {{ "200 POST" 1; default 0; }}
  log_format arrivals '$msec $uri $http_sidecar_event_id';
  server {{
    listen 127.0.0.1:{port} backlog=4096{tls};
    access_log arrivals arrivals buffer=256k flush=50ms if=$taken;
    if ($http_sidecar_event_id ~ ^{blocked}) {{ return 503; }}
    return 200;
  }}
"""
_TLS = " ssl; ssl_protocols TLSv1.3; ssl_certificate {0.cert}; ssl_certificate_key {0.key}"


@dataclass(frozen=True)
class Store:
    url: str
    redis: RedisServer | None = None
    """The first server, if the store is in Redis."""
    postgres: PostgresServer | None = None

    def commands(self) -> int:
        return int(self.redis.client.info("stats")["total_commands_processed"])

    def flush(self) -> None:
        """After days of writes were made in minutes, the disk would still be busy with them."""
        if self.postgres:
            self.postgres.sql("CHECKPOINT")
        os.sync()


def _redis_options(rig: Rig) -> dict[str, object]:
    # A rewrite of the AOF would fork in the middle of some runs and not of others.
    return {"popen": rig.popen, "auto_aof_rewrite_percentage": 0}


def sqlite(rig: Rig) -> Store:
    return Store("sqlite:data")


def redis(rig: Rig) -> Store:
    server = RedisServer(rig.directory, **_redis_options(rig)).start()
    return Store(server.url, server)


def postgres(rig: Rig) -> Store:
    """With the settings that it is installed with."""
    server = PostgresServer(popen=rig.popen)
    rig.on_exit.callback(server.remove)
    return Store(server.start().url, postgres=server)


def cluster(rig: Rig) -> Store:
    group = RedisCluster(rig.directory, node_timeout=15_000, **_redis_options(rig)).start()
    return Store(group.url, group.servers[0])


def start_nginx(
    rig: Rig,
    name: str,
    http: str,
    *,
    main: str = "",
    core: int = HELPER_CORE,
    env: dict[str, str] | None = None,
) -> Process:
    config = rig.directory / f"{name}.conf"
    config.write_text(_NGINX.format(main=main, http=http))
    return rig.start(name, [tool("nginx"), "-p", rig.directory, "-c", config], core=core, env=env or {})


class Application:
    """Answers 200, and notes when each event first arrived at each path. It is down until `start`."""

    def __init__(self, rig: Rig, certificate: Certificate | None = None) -> None:
        self._rig = rig
        self._certificate = certificate
        self._port = free_port()
        self._bytes_read = 0
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self._port}"
        self.arrivals: dict[str, float] = {}
        """The Unix time, cut to milliseconds, for each "PATH EVENT_ID", in order of arrival."""

    def start(self) -> "Application":
        tls = _TLS.format(self._certificate) if self._certificate else ""
        server = _APPLICATION.format(port=self._port, blocked=BLOCKED, tls=tls)
        start_nginx(self._rig, "application", server).wait_for_port(self._port)
        return self

    def count(self) -> int:
        with (self._rig.directory / "arrivals").open("rb") as log:
            log.seek(self._bytes_read)
            lines = log.read()
        lines = lines[: lines.rfind(b"\n") + 1]
        self._bytes_read += len(lines)
        for line in lines.decode().splitlines():
            at, _, delivery = line.partition(" ")
            self.arrivals.setdefault(delivery, float(at))
        return len(self.arrivals)

    def wait_for(self, expected: int, patience: float = 15) -> None:
        """Fails when nothing new has arrived for `patience` seconds."""
        seen, progress_at = 0, time.monotonic()
        while self.count() < expected:
            if len(self.arrivals) > seen:
                seen, progress_at = len(self.arrivals), time.monotonic()
            if time.monotonic() - progress_at > patience:
                raise BenchError(f"{expected} deliveries were acknowledged, and only {seen} arrived")
            time.sleep(0.05)

    def settle(self) -> int:
        """Waits for the events that were stored while their sender hung up. Returns the final count."""
        seen = -1
        while seen < (seen := self.count()):
            time.sleep(0.15)
        return seen
