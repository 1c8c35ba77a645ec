"""The audit log."""

import json
import subprocess
from pathlib import Path

from harness.checks import has, lines, same
from harness.cluster import Agent
from harness.jobs import block, group, job, task
from harness.lab import Json, Lab, scenario


def log_of(agent: Agent) -> Path:
    return agent.folder / "data/audit/audit.log"


def entries(path: Path) -> list[Json]:
    return [json.loads(line)["payload"] for line in lines(path)]


def gist(entry: Json) -> tuple[object, ...]:
    request, auth = entry["request"], entry["auth"]
    what = f"{request['operation']} {request['endpoint']} {request.get('subject', '')}".strip()
    return auth.get("name", auth["kind"]), what, entry["response"]["status_code"]


@scenario
def changes_and_denials(lab: Lab) -> None:
    """With ACLs on, each change and denial has one line, though it was forwarded, and no line has a secret."""
    [client] = lab.up_with_acls()
    root = "Bootstrap Token"
    lab.api.put("/v1/namespace", {"Name": "team"})
    token = client.put("/v1/acl/token", {"Name": "ann", "Type": "client", "Policies": ["none"]})
    lab.run(job("web", group(task("echo body-canary; exec sleep 600"))), via=client)
    [alloc] = lab.running("web")
    lab.api.put("/v1/search", {"Prefix": "w", "Context": "jobs"})
    lab.api.put("/v1/var/db", {"Namespace": "team", "Items": {"password": "variable-canary"}})
    same(lab.status("/v1/var/db", token=token["SecretID"]), 403)
    same(lab.status("/v1/job/web", "DELETE", token="guessed-canary"), 403)
    same(lab.status(f"/v1/acl/token/{token['SecretID']}", "DELETE"), 400)
    lab.cli("alloc", "exec", "-i=false", alloc["ID"], "/bin/echo", "command-canary")

    recorded = entries(log_of(lab.api)) + entries(log_of(client))
    same(
        [gist(entry) for entry in recorded[1:]],
        [
            (root, "PUT /v1/namespace team", 200),
            (root, f"PUT /v1/acl/token {token['AccessorID']}", 200),
            (root, "PUT /v1/jobs web", 200),
            (root, "PUT /v1/var/db", 200),
            ("ann", "GET /v1/var/db", 403),
            ("unknown", "DELETE /v1/job/web", 403),
            (root, "DELETE /v1/acl/token/unknown", 400),
            (root, f"GET /v1/client/allocation/{alloc['ID']}/exec", 101),
        ],
    )
    same(recorded[4]["request"]["namespace"]["id"], "team")
    same({entry["request"]["request_meta"]["remote_address"] for entry in recorded}, {"127.0.0.1"})
    text = log_of(lab.api).read_text()
    same([word for word in ("canary", lab.token, token["SecretID"]) if word in text], [])
    same(log_of(lab.api).stat().st_mode & 0o777, 0o600)


@scenario
def enforced_on_a_full_disk(lab: Lab) -> None:
    """An audit block records both stages but for its filters, rotates, and lets nothing happen unrecorded."""
    disk = lab.folder / "small"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", disk], check=True)
    sink = block('sink "file"', path=str(disk / "audit.log"), rotate_bytes=8000, rotate_max_files=2)
    quiet = block(
        'filter "status"', type="HTTPEvent", endpoints=["/v1/status/*", "/v1/node/*"], stages=["*"], operations=["GET"]
    )
    lab.up(0, top=block("audit", sink, quiet, enabled=True))
    lab.get("/v1/jobs")
    first, second = entries(disk / "audit.log")
    same((first["stage"], second["stage"], first["id"]), ("OperationReceived", "OperationComplete", second["id"]))
    same(gist(second), ("unchecked", "GET /v1/jobs", 200))
    for _ in range(40):
        lab.get("/v1/jobs")
    same(len(list(disk.iterdir())), 3)

    for rotated in disk.glob("audit-*"):
        rotated.unlink()
    subprocess.run(["dd", "if=/dev/zero", f"of={disk / 'filler'}", "bs=4k"], capture_output=True, check=False)
    same([lab.status("/v1/jobs") for _ in range(10)][-1], 500)
    has(lab.cli("namespace", "apply", "unrecorded", code=1), "audit log")
    same(lab.status("/v1/namespace/unrecorded", "PUT", {"Description": "x" * 100}), 500)
    (disk / "filler").unlink()
    same([space["Name"] for space in lab.get("/v1/namespaces")], ["default"])
    same(gist(entries(disk / "audit.log")[-1]), ("unchecked", "GET /v1/namespaces", 200))
    has((lab.api.folder / "agent.log").read_text(), "the audit log fails", "works again")
