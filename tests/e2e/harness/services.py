"""Builds `service` blocks, and asks how their checks stand."""

import subprocess
from pathlib import Path

from harness.jobs import WEB, block, task
from harness.lab import Json, Lab

BUILT_IN = {"provider": "nomad"}


def service(*inner: str, name: str = "site", **attributes: object) -> str:
    return block("service", *inner, name=name, **attributes)


def check(name: str, kind: str, *inner: str, **attributes: object) -> str:
    return block("check", *inner, name=name, type=kind, interval="1s", timeout="1s", **attributes)


def site(lab: Lab, *inner: str) -> str:
    """A task that serves the files of `lab.out` on the port `http`."""
    return task(WEB.replace("-d local", f"-d {lab.out}"), *inner)


def results(lab: Lab, alloc: Json) -> dict[str, str]:
    return {one["Check"]: one["Status"] for one in lab.get(f"/v1/client/allocation/{alloc['ID']}/checks").values()}


def why(lab: Lab, subject: str) -> str:
    """What `troupe why` says, on one line. Nomad's CLI has no such command."""
    words = [lab.binary, "why", f"-address={lab.api.address}", subject]
    return " ".join(subprocess.run(words, capture_output=True, text=True, check=False).stdout.split())


def certificate(stem: Path) -> None:
    """Makes STEM.key, and STEM.pem for 127.0.0.1, which is its own authority."""
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{stem}.key"]
    names = ["-subj", f"/CN={stem.name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(["openssl", "req", "-x509", *key, *names, "-out", f"{stem}.pem"], check=True, capture_output=True)
