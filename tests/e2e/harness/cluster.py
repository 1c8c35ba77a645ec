"""Starts real agents and talks to them over HTTP."""

from __future__ import annotations

import http.client
import json
import os
import signal
import socket
import ssl
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import cgroups
from harness.checks import ApiError, lines, until
from harness.machines import Machine
from harness.tls import Authority

LOOPBACK = "127.0.0.1"

_AGENT = """
name       = "{name}"
region     = "{region}"
datacenter = "{datacenter}"
data_dir   = "{data_dir}"
bind_addr  = "{host}"
log_level  = "WARN"
ports {{
  http = {port}
  rpc  = {rpc}
  serf = {serf}
}}
advertise {{
  http = "{host}"
  rpc  = "{host}"
  serf = "{host}"
}}
limits {{
  http_max_conns_per_client = 0
  rpc_max_conns_per_client  = 0
}}
"""

_SERVER = """
server {{
  enabled          = true
  bootstrap_expect = {expect}
  {extra}
}}
"""

_CLIENT = """
client {{
  enabled           = true
  servers           = {servers}
  network_interface = "lo"
  cpu_total_compute = {cpu}
  memory_total_mb   = {memory}
  gc_disk_usage_threshold = 99
  cgroup_parent     = "{cgroup}"
  {extra}
}}
plugin "raw_exec" {{
  config {{
    enabled = true
  }}
}}
"""


def _reject_non_finite(word: str) -> None:
    raise ValueError(f"reply is not JSON: it holds {word}")


class Agent:
    """One agent process. Its config and data outlive stop(), so start() is a restart."""

    def __init__(
        self, binary: str, folder: Path, port: int, config: str, machine: Machine | None = None, host: str = LOOPBACK
    ) -> None:
        self.binary, self.folder, self.port = binary, folder, port
        self.name, self.machine = folder.name, machine
        self.host = host
        before_port = f"[{host}]" if ":" in host else host
        self.address = f"http://{before_port}:{port}"
        self.rpc, self.serf = f"{before_port}:{port + 1}", f"{before_port}:{port + 2}"
        self.tls: ssl.SSLContext | None = None
        self.role = "gateway" if self.name.startswith("gateway") else "agent"
        self.region = "global"
        self.token = ""  # Sent with each request that brings none of its own.
        folder.mkdir()
        (folder / "agent.hcl").write_text(config)
        self.start()

    def start(self) -> None:
        with open(self.folder / "agent.log", "ab") as log:
            self.process = subprocess.Popen(
                [
                    *(self.machine.enter if self.machine else []),
                    self.binary,
                    self.role,
                    f"-config={self.folder / 'agent.hcl'}",
                ],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

        def accepts() -> bool:
            assert self.process.poll() is None, f"{self.name} exited: {lines(self.folder / 'agent.log')[-3:]}"
            # The port is bound first of all. Only an agent that has opened the rest hangs up in return.
            with socket.create_connection((self.host, self.port), 30) as caller:
                caller.shutdown(socket.SHUT_WR)
                caller.recv(1)
            return True

        until(accepts, f"HTTP port of {self.name}", every=0.005)

    def stop(self, how: signal.Signals = signal.SIGKILL) -> None:
        self.process.send_signal(how)
        self.process.wait(timeout=60)

    def connect(self, seconds: float = 30) -> http.client.HTTPConnection:
        if self.tls:
            return http.client.HTTPSConnection(self.host, self.port, timeout=seconds, context=self.tls)
        return http.client.HTTPConnection(self.host, self.port, timeout=seconds)

    def request(
        self, method: str, path: str, body: Any = None, headers: dict[str, str] | None = None, seconds: float = 30
    ) -> tuple[int, http.client.HTTPMessage, bytes]:
        connection = self.connect(seconds)
        try:
            data = body if body is None or isinstance(body, bytes) else json.dumps(body)
            own = {"X-Nomad-Token": self.token} if self.token else {}
            connection.request(method, path, data, own | (headers or {}))
            reply = connection.getresponse()
            return reply.status, reply.headers, reply.read()
        finally:
            connection.close()

    def call(self, method: str, path: str, body: Any = None, **options: Any) -> Any:
        status, _, data = self.request(method, path, body, **options)
        if status >= 300:
            raise ApiError(status, data.decode(errors="replace"))
        return json.loads(data, parse_constant=_reject_non_finite) if data.strip() else None

    def get(self, path: str, **options: Any) -> Any:
        return self.call("GET", path, **options)

    def put(self, path: str, body: Any = None, **options: Any) -> Any:
        return self.call("PUT", path, body, **options)


class Cluster:
    """A set of agents in one scratch folder. Use it in a `with` block, in a network of its own."""

    def __init__(self, binary: str) -> None:
        self.binary = binary
        self.folder = Path(tempfile.mkdtemp(prefix="troupe-e2e-"))
        self.folder.chmod(0o755)
        # For every agent, so that none finds a container engine of this machine's.
        os.environ["DOCKER_HOST"] = f"unix://{self.folder}/docker.sock"
        os.environ["CONTAINER_HOST"] = f"unix://{self.folder}/podman.sock"
        self.agents: list[Agent] = []
        self.servers: list[Agent] = []
        self.token = ""  # For the agents that are added from now on.
        self.authority: Authority | None = None  # If set, the agents that are added use TLS.
        self.vacant: list[Machine] = []  # Each agent that is added takes one, while there are any.
        self.loopback = LOOPBACK  # Where an agent listens if it gets no machine.
        self.helpers: list[Callable[[], None]] = []  # Each ends a process that has to tidy up first.

    def __enter__(self) -> Cluster:
        return self

    def __exit__(self, failed: object, *_: object) -> None:
        for agent in self.agents:
            agent.stop()
            if failed:
                print(f"The end of {agent.name}'s log:", *lines(agent.folder / "agent.log")[-15:], sep="\n  ")
        for end in self.helpers:
            end()
        cgroups.remove(self.folder.name)
        if os.environ.get("E2E_KEEP"):
            print(f"logs and data kept in {self.folder}")
            return
        # Task folders hold mounts of host paths: never delete through them.
        mounts = [line.split()[1] for line in Path("/proc/mounts").read_text().splitlines()]
        for mount in sorted((m for m in mounts if m.startswith(f"{self.folder}/")), reverse=True):
            subprocess.run(["umount", "--lazy", mount], check=True)
        subprocess.run(["rm", "-rf", "--one-file-system", str(self.folder)], check=False)

    def _add(self, role: str, datacenter: str, config: str, region: str = "global") -> Agent:
        number = len(self.agents)
        name, port = f"{role}{number}", 5000 + 10 * number
        folder = self.folder / name
        machine = self.vacant.pop(0) if self.vacant else None
        host = machine.ip if machine else self.loopback
        common = _AGENT.format(
            host=host,
            name=name,
            region=region,
            datacenter=datacenter,
            data_dir=folder / "data",
            port=port,
            rpc=port + 1,
            serf=port + 2,
        )
        if self.authority:
            common += self.authority.block("server" if role == "server" else "client", region)
        agent = Agent(self.binary, folder, port, common + config, machine, host)
        if self.authority:
            agent.tls, agent.address = self.authority.context(), agent.address.replace("http", "https")
        agent.region, agent.token = region, self.token
        self.agents.append(agent)
        return agent

    def servers_of(self, region: str = "global") -> list[Agent]:
        return [s for s in self.servers if s.region == region]

    def start_server(
        self, expect: int, *, region: str = "global", server: str = "", top: str = "", joins: bool = True
    ) -> Agent:
        """Starts a server that joins the others of its region, and waits for nothing."""
        if others := [s.serf for s in self.servers_of(region) if joins]:
            server += f'\nserver_join {{\n retry_join = {json.dumps(others)}\n retry_interval = "200ms"\n}}'
        self.servers.append(self._add("server", "dc1", _SERVER.format(expect=expect, extra=server) + top, region))
        return self.servers[-1]

    def add_servers(self, count: int, *, region: str = "global", server: str = "", top: str = "") -> list[Agent]:
        """Starts a region's servers and waits for a leader. `server` and `top` add HCL."""
        started = [self.start_server(count, region=region, server=server, top=top) for _ in range(count)]
        until(lambda: started[0].get("/v1/status/leader"), "leader", 60, 0.005)
        started[0].request("GET", "/v1/node/pools")  # It is held until the leader's actors serve.
        return started

    def leader(self, region: str = "global") -> Agent:
        """Waits for a running server that leads."""
        running = [s for s in self.servers_of(region) if s.process.poll() is None]
        return until(
            lambda: next((s for s in running if s.get("/v1/agent/self")["stats"]["nomad"]["leader"] == "true"), None),
            "leader",
        )

    def add_server(self, *, server: str = "", top: str = "") -> Agent:
        return self.add_servers(1, server=server, top=top)[0]

    def add_gateway(self, servers: list[Agent], top: str = "") -> Agent:
        return self._add("gateway", "dc1", f"client {{\n servers = {json.dumps([s.rpc for s in servers])}\n}}\n{top}")

    def add_client(
        self,
        *,
        region: str = "global",
        datacenter: str = "dc1",
        cpu: int = 100_000,
        memory: int = 100_000,
        client: str = "",
        top: str = "",
        joins: bool = True,
    ) -> Agent:
        """Starts a client and waits until its node is ready. `client` and `top` add HCL."""
        config = (
            _CLIENT.format(
                servers=json.dumps([s.rpc for s in self.servers_of(region) if joins]),
                cpu=cpu,
                memory=memory,
                cgroup=self.folder.name,
                extra=client,
            )
            + top
        )
        agent = self._add("client", datacenter, config, region)
        until(
            lambda: any(n["Name"] == agent.name and n["Status"] == "ready" for n in agent.get("/v1/nodes")),
            f"ready {agent.name}",
            60,
            0.005,
        )
        return agent
