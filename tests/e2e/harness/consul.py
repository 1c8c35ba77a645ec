"""A real Consul agent, in dev mode on the scenario's own loopback."""

from __future__ import annotations

import http.client
import json
import shutil
import signal
import ssl
import subprocess
import sys
from typing import Any

from harness.checks import ApiError, lines, until
from harness.cluster import Cluster

SKIPPED = 77
# Not Consul's usual port, so that only an agent which is given `config` finds it.
PORT = 8520


class Consul:
    """Give `config` to an agent as `top`. Dev mode keeps nothing, so a restart empties it.

    `settings` are added to Consul's config. `token` and `tls` are for this object's own requests.
    """

    def __init__(self, lab: Cluster, *, token: str = "", tls: ssl.SSLContext | None = None, **settings: Any) -> None:
        if not shutil.which("consul"):
            print("The tests with Consul are skipped: they need consul on the PATH.")
            sys.exit(SKIPPED)
        self.token, self.tls = token, tls
        self.address = f"127.0.0.1:{PORT}"
        self.config = f'consul {{\n  address = "{self.address}"\n}}\n'
        self.folder = lab.folder / "consul"
        self.folder.mkdir()
        usual = {
            "node_name": "consul-node",
            "bind_addr": "127.0.0.1",
            "log_level": "warn",
            "disable_update_check": True,
            "connect": {"enabled": False},
            "ports": {"http": -1, "dns": -1, "grpc": -1, "https" if tls else "http": PORT},
        }
        (self.folder / "consul.json").write_text(json.dumps(usual | settings))
        self.start()

    def start(self) -> None:
        with open(self.folder / "consul.log", "ab") as log:
            self.process = subprocess.Popen(
                ["consul", "agent", "-dev", f"-config-file={self.folder / 'consul.json'}"],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

        def is_up() -> bool:
            assert self.process.poll() is None, f"Consul exited: {lines(self.folder / 'consul.log')[-3:]}"
            return bool(self.get("/v1/catalog/nodes"))

        until(is_up, "Consul with a leader", 60)

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def freeze(self) -> None:
        """It still accepts connections, and answers nothing until thaw()."""
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self.process.send_signal(signal.SIGCONT)

    def call(self, method: str, path: str, body: Any = None) -> Any:
        connection = (
            http.client.HTTPSConnection("127.0.0.1", PORT, timeout=10, context=self.tls)
            if self.tls
            else http.client.HTTPConnection("127.0.0.1", PORT, timeout=10)
        )
        try:
            data = body if body is None or isinstance(body, bytes) else json.dumps(body)
            connection.request(method, path, data, {"X-Consul-Token": self.token} if self.token else {})
            reply = connection.getresponse()
            text = reply.read().decode()
        finally:
            connection.close()
        if reply.status >= 300:
            raise ApiError(reply.status, text)
        return json.loads(text) if text.strip() else None

    def get(self, path: str) -> Any:
        return self.call("GET", path)

    def put(self, path: str, body: Any = None) -> Any:
        return self.call("PUT", path, body)

    def services(self, name: str = "") -> list[dict[str, Any]]:
        """What is registered with the agent, under this name if one is given."""
        return [s for s in self.get("/v1/agent/services").values() if name in ("", s["Service"])]

    def checks(self) -> dict[str, str]:
        """The status of each of the agent's checks, by name."""
        return {c["Name"]: c["Status"] for c in self.get("/v1/agent/checks").values()}
