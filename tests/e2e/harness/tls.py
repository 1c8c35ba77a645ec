"""Certificates for a cluster, made by the CLI under test."""

import ssl
import subprocess
from pathlib import Path

from harness.jobs import block


class Authority:
    """A CA in a folder of its own. It makes each certificate when it is first asked for."""

    def __init__(self, cli: str, folder: Path) -> None:
        self.cli, self.folder = cli, folder
        self.ca = folder / "nomad-agent-ca.pem"
        folder.mkdir()
        self.run("ca", "create")

    def run(self, *words: str) -> None:
        subprocess.run([self.cli, "tls", *words], cwd=self.folder, check=True, capture_output=True)

    def pair(self, role: str, region: str = "global") -> tuple[str, str]:
        """The paths of a certificate and its key. `role` is server, client or cli."""
        stem = self.folder / f"{region}-{role}-nomad"
        if not Path(f"{stem}.pem").exists():
            self.run("cert", "create", f"-{role}", f"-region={region}")
        return f"{stem}.pem", f"{stem}-key.pem"

    def by_openssl(self, name: str, *, days: int = 1, signer: tuple[str, str] | None = None) -> tuple[str, str]:
        """A pair with an RSA key. One with no dot in its name is a CA. Its file also holds `signer`."""
        cert, key = f"{self.folder}/{name}{days}.pem", f"{self.folder}/{name}{days}-key.pem"
        extension = f"subjectAltName=DNS:{name}" if "." in name else "basicConstraints=CA:TRUE"
        ca, ca_key = signer or (str(self.ca), f"{self.folder}/nomad-agent-ca-key.pem")
        ask = ["req", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-subj", f"/CN={name}", "-addext", extension]
        sign = ["x509", "-req", "-CA", ca, "-CAkey", ca_key, "-days", str(days), "-copy_extensions", "copy"]
        made = b""
        for words in (ask, sign):
            made = subprocess.run(["openssl", *words], input=made, check=True, capture_output=True).stdout
        Path(cert).write_bytes(made + (Path(ca).read_bytes() if signer else b""))
        return cert, key

    def block(self, role: str, region: str = "global", **settings: object) -> str:
        """An agent's tls block. A setting of None is left out."""
        cert, key = self.pair(role, region)
        usual = {"http": True, "rpc": True, "verify_https_client": True, "ca_file": str(self.ca)}
        chosen = usual | {"cert_file": cert, "key_file": key} | settings
        return block("tls", **{name: value for name, value in chosen.items() if value is not None})

    def context(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self.ca)
        context.check_hostname = False  # Machines have addresses of their own.
        context.load_cert_chain(*self.pair("cli"))
        return context

    def variables(self) -> dict[str, str]:
        cert, key = self.pair("cli")
        return {"NOMAD_CACERT": str(self.ca), "NOMAD_CLIENT_CERT": cert, "NOMAD_CLIENT_KEY": key}
