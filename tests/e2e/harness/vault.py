"""A real Vault, in dev mode on the scenario's own loopback."""

from __future__ import annotations

import http.client
import json
import os
import shutil
import signal
import ssl
import subprocess
import sys
from typing import Any

from harness.checks import ApiError, lines, until
from harness.cluster import Agent, Cluster
from harness.jobs import block

SKIPPED = 77
# Not Vault's usual port, so that only an agent which is given a config finds it.
PORT = 8220
ROOT = "root-token-canary"


class Vault:
    """Give `config` to every agent as `top`, and `policies = ["app"]` then lets a task read secret/.

    That is a key-value store of version 2: put("/v1/secret/data/db", {"data": {"user": "ann"}}).
    """

    def __init__(self, lab: Cluster, *, tls: bool = False) -> None:
        if not shutil.which("vault"):
            print("The tests with Vault are skipped: they need vault on the PATH.")
            sys.exit(SKIPPED)
        self.address = f"{'https' if tls else 'http'}://127.0.0.1:{PORT}"
        self.config = self.config_with(token=ROOT)
        folder = lab.folder / "vault"
        folder.mkdir()
        flags = ["-dev-no-store-token", f"-dev-root-token-id={ROOT}", f"-dev-listen-address=127.0.0.1:{PORT}"]
        self.ca_file = str(folder / "vault-ca.pem") if tls else None
        if tls:
            flags += ["-dev-tls", f"-dev-tls-cert-dir={folder}"]
        with open(folder / "vault.log", "ab") as log:
            self.process = subprocess.Popen(
                ["vault", "server", "-dev", "-log-level=warn", *flags],
                env={**os.environ, "HOME": str(folder)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

        def is_up() -> bool:
            assert self.process.poll() is None, f"Vault exited: {lines(folder / 'vault.log')[-3:]}"
            return bool(self.get("/v1/secret/config"))

        until(is_up, "Vault", 90)
        self.policy("app", {"secret/*": ["read", "list"]})

    def config_with(self, *inner: str, **settings: object) -> str:
        return block("vault", *inner, enabled=True, address=self.address, **settings)

    def freeze(self) -> None:
        """It still accepts connections, and answers nothing until thaw()."""
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self.process.send_signal(signal.SIGCONT)

    def call(self, method: str, path: str, body: Any = None, token: str = ROOT) -> Any:
        connection = http.client.HTTPConnection("127.0.0.1", PORT, timeout=20)
        if self.ca_file:
            trust = ssl.create_default_context(cafile=self.ca_file)
            connection = http.client.HTTPSConnection("127.0.0.1", PORT, timeout=20, context=trust)
        try:
            connection.request(method, path, None if body is None else json.dumps(body), {"X-Vault-Token": token})
            reply = connection.getresponse()
            text = reply.read().decode()
        finally:
            connection.close()
        if reply.status >= 300:
            raise ApiError(reply.status, text)
        return json.loads(text) if text.strip() else None

    def get(self, path: str, token: str = ROOT) -> Any:
        return self.call("GET", path, token=token)

    def put(self, path: str, body: Any = None) -> Any:
        return self.call("PUT", path, body)

    def policy(self, name: str, rules: dict[str, list[str]]) -> None:
        text = "".join(block(f'path "{path}"', capabilities=allowed) for path, allowed in rules.items())
        self.put(f"/v1/sys/policies/acl/{name}", {"policy": text})

    def trust(self, server: Agent, **role: object) -> None:
        """Lets tasks log in with identities for "vault.io", by default as the role "app" with these settings."""
        self.put("/v1/sys/auth/jwt-nomad", {"type": "jwt"})
        self.put(
            "/v1/auth/jwt-nomad/config", {"jwks_url": f"{server.address}/.well-known/jwks.json", "default_role": "app"}
        )
        self.role("app", **role)

    def role(self, name: str, **settings: object) -> None:
        usual = {
            "role_type": "jwt",
            "bound_audiences": ["vault.io"],
            "user_claim": "nomad_job_id",
            "claim_mappings": {"nomad_job_id": "job", "nomad_task": "task"},
            "token_policies": ["app"],
        }
        self.put(f"/v1/auth/jwt-nomad/role/{name}", usual | settings)

    def lookup(self, token: str) -> dict[str, Any]:
        """What Vault knows of a token; empty if it has expired or been revoked."""
        try:
            return dict(self.put("/v1/auth/token/lookup", {"token": token})["data"])
        except ApiError as error:
            if error.status != 403:
                raise
            return {}

    def token_count(self) -> int:
        """How many tokens there are, besides the root token."""
        return len(self.get("/v1/auth/token/accessors?list=true")["data"]["keys"]) - 1
