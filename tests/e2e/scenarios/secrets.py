"""Locks, root keys and workload identities."""

import base64
import http.server
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from harness.checks import becomes, has, lines, same, stays, until
from harness.jobs import IDLE, block, group, job, task, wait_for
from harness.lab import Lab, scenario


def part_of(token: str, number: int) -> Any:
    return json.loads(base64.urlsafe_b64decode(token.split(".")[number] + "=="))


def key_states(lab: Lab) -> list[str]:
    return [k["State"] for k in sorted(lab.get("/v1/operator/keyring/keys"), key=lambda k: k["CreateIndex"])]


@scenario
def locks_exclude(lab: Lab) -> None:
    """A lock has one holder, through kill -9 of the server; `var lock` runs one command at a time."""
    lab.up(0)
    claim = {"Items": {"a": "b"}, "Lock": {"TTL": "3s", "LockDelay": "30s"}}
    held = {"Lock": lab.api.put("/v1/var/leader?lock-acquire", claim)["Lock"]}
    lab.api.stop()
    lab.api.start()
    lab.api.put("/v1/var/leader?lock-renew", held)
    same([v["Lock"] for v in lab.get("/v1/vars")], [held["Lock"]])
    status, _, body = lab.api.request("PUT", "/v1/var/leader?lock-acquire", claim)
    same((status, held["Lock"]["ID"].encode() in body), (409, False))
    same([lab.status("/v1/var/leader", "PUT", claim), lab.status("/v1/var/leader", "DELETE")], [409, 409])
    lab.api.put("/v1/var/leader", held | {"Items": {"c": "d"}})
    becomes(lambda: "Lock" in lab.get("/v1/var/leader"), False)
    lab.api.stop()
    lab.api.start()
    same([lab.status(f"/v1/var/leader?lock-{what}", "PUT", held) for what in ("renew", "acquire")], [409, 409])

    log = lab.out / "log"
    script = f"echo in >> {log}; sleep 0.2; echo out >> {log}; exit 7"
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: lab.cli("var", "lock", "-backoff=20ms", "turns", script, code=7), range(3)))
    same(lines(log), ["in", "out"] * 3)

    holder = lab.spawn("var", "lock", "-ttl=2s", "turns", f"echo held >> {log}; sleep 600")
    becomes(lambda: lines(log)[-1], "held")
    stays(holder.poll, None, 2.5)
    has(lab.cli("var", "lock", "-early-return", "turns", "true", code=1), "Another holds the lock")
    lab.api.stop()
    has(holder.communicate(timeout=20)[1], "The lock was lost")


@scenario
def a_lock_is_asked_for_again_while_the_agent_is_busy(lab: Lab) -> None:
    lab.up(0)
    statuses = [429, 500, 403, 429]

    class Busy(http.server.BaseHTTPRequestHandler):
        def do_PUT(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_error(statuses.pop(0))

    agent = http.server.HTTPServer(("127.0.0.1", 0), Busy)
    threading.Thread(target=agent.serve_forever, daemon=True).start()
    address = f"-address=http://127.0.0.1:{agent.server_port}"
    has(lab.cli("var", "lock", address, "-backoff=10ms", "turns", "true", code=1), "Error 403")
    same(statuses, [429])


@scenario
def keys_rotate(lab: Lab) -> None:
    """A full rotation goes on after kill -9, a lost key file is named, and old keys go by themselves."""
    lab.up(0)
    keystore = lab.api.folder / "data/server/keystore"
    same(keystore.exists(), False)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: lab.api.put(f"/v1/var/v{n}", {"Items": {"n": str(n)}}), range(300)))
    [first] = [k["KeyID"] for k in lab.get("/v1/operator/keyring/keys")]
    has(lab.cli("operator", "root", "keyring", "remove", first[:8], code=1), "rotate it first")
    lab.api.put("/v1/operator/keyring/rotate")
    has(lab.cli("operator", "root", "keyring", "remove", first[:8], code=1), "still encrypts variables")
    lab.api.put("/v1/operator/keyring/rotate?full=true")
    lab.api.stop()
    lab.api.start()
    becomes(lambda: key_states(lab), ["inactive", "inactive", "active"])
    lab.cli("operator", "root", "keyring", "remove", first[:8])
    same([lab.get(f"/v1/var/v{n}")["Items"]["n"] for n in range(300)], [str(n) for n in range(300)])

    [file] = keystore.iterdir()
    same((file.stat().st_mode & 0o777, keystore.stat().st_mode & 0o777), (0o600, 0o700))
    assert not any(file.read_bytes() in kept.read_bytes() for kept in keystore.parent.iterdir() if kept.is_file())
    lab.api.stop()
    file.rename(lab.out / "backup")
    lab.api.start()
    has(lab.cli("var", "get", "v1", code=1), f"restore the key file {file}")
    has(lab.cli("var", "put", "new", "a=b", code=1), f"restore the key file {file}")
    (lab.out / "backup").rename(file)
    same(lab.cli("var", "get", "-item=n", "v1"), "1")

    lab.api.stop()
    config = lab.api.folder / "agent.hcl"
    quick = block("server", root_key_rotation_threshold="1s", root_key_gc_threshold="1s")
    config.write_text(config.read_text() + quick)
    lab.api.start()
    seen: set[str] = set()

    def keys_gone() -> int:
        now = {k["KeyID"] for k in lab.get("/v1/operator/keyring/keys")}
        seen.update(now)
        return len(seen - now)

    until(lambda: keys_gone() >= 2, "collected keys")
    same(lab.cli("var", "get", "-item=n", "v1"), "1")


@scenario
def identities_confine(lab: Lab) -> None:
    """A task's identity reads its own variables and nothing else, and only while the task lives."""
    [client] = lab.up(server='oidc_issuer = "https://troupe.example"')
    own = ["nomad/jobs", "nomad/jobs/web", "nomad/jobs/web/app", "nomad/jobs/web/app/main"]
    others = ["nomad/jobs/web/app/other", "nomad/jobs/web2", "nomad/jobs/web/app/main/x", "shared"]
    for path in own + others:
        lab.api.put(f"/v1/var/{path}", {"Items": {"a": "b"}})
    log = lab.out / "renewals"
    brief = {"aud": ["nomadproject.io"], "ttl": "4s", "change_mode": "signal", "change_signal": "sighup"}
    identities = [
        block("identity", env=True, file=True),
        block("identity", name="outside", aud=["a.example"], env=True),
        block("identity", name="brief", file=True, filepath="secrets/deep/brief.jwt", **brief),
    ]
    script = f"trap 'cat secrets/deep/brief.jwt >> {log}; echo >> {log}' HUP; ({IDLE}) & {wait_for(lab.out / 'never')}"
    lab.run(job("web", group(task(script, *identities))))
    [alloc] = lab.running("web")
    env = until(lambda: next(iter(lab.processes("web").values()), None), "task")
    token, file = env["NOMAD_TOKEN"], client.folder / f"data/alloc/{alloc['ID']}/main/secrets/nomad_token"
    same((file.read_text(), file.stat().st_mode & 0o777), (token, 0o600))
    claims = part_of(token, 1)
    same(
        [claims[name] for name in ("sub", "aud", "iss", "nomad_allocation_id", "nomad_job_id", "nomad_task")],
        [
            "global:default:web:app:main:default",
            ["nomadproject.io"],
            "https://troupe.example",
            alloc["ID"],
            "web",
            "main",
        ],
    )
    same([k["kid"] for k in client.get("/.well-known/jwks.json")["keys"]], [part_of(token, 0)["kid"]])
    same(lab.get("/.well-known/openid-configuration")["jwks_uri"], "https://troupe.example/.well-known/jwks.json")

    def status(bearer: str, path: str = "/v1/var/nomad/jobs/web", method: str = "GET") -> int:
        return client.request(method, path, None, {"X-Nomad-Token": bearer})[0]

    same([status(token, f"/v1/var/{path}") for path in own + others], [200] * 4 + [403] * 4)
    same([v["Path"] for v in lab.api.get("/v1/vars", headers={"Authorization": f"Bearer {token}"})], own)
    same(status(token, "/v1/services"), 200)
    closed = [
        "/v1/jobs",
        "/v1/agent/self",
        "/v1/operator/keyring/keys",
        f"/v1/client/fs/ls/{alloc['ID']}",
        "/v1/vars?namespace=x",
    ]
    same([status(token, path) for path in closed] + [status(token, method="DELETE")], [403] * 6)

    head, body, signature = token.split(".")
    unsigned = base64.urlsafe_b64encode(json.dumps(part_of(token, 0) | {"alg": "none"}).encode()).decode()
    outside = env["NOMAD_TOKEN_outside"]
    for bad in (outside, f"{head}.{outside.split('.')[1]}.{signature}", f"{unsigned}.{body}.", f"{head}.{body}", head):
        same(status(bad), 403)
    for what in ("identity", "vault-token"):
        asked = {"NodeSecret": "", "Task": "main", "Identity": "default"}
        same(lab.status(f"/v1/allocation/{alloc['ID']}/{what}", "PUT", asked), 403)

    lab.api.put("/v1/operator/keyring/rotate?full=true")
    client.stop()
    client.start()
    count = len(lines(log))
    renewed = until(lambda: lines(log)[count + 1 :] and lines(log)[-1], "renewed identities")
    assert part_of(renewed, 0)["kid"] != part_of(token, 0)["kid"]
    same((status(renewed), status(token), file.read_text(), lab.task_state(alloc)["Restarts"]), (200, 200, token, 0))
    time.sleep(max(part_of(lines(log)[0], 1)["exp"] - time.time(), 0))
    same(status(lines(log)[0]), 403)
    remove = ("operator", "root", "keyring", "remove", part_of(token, 0)["kid"])
    has(lab.cli(*remove, code=1), "identities of live allocations")

    shown = lab.cat(alloc, "main/secrets/nomad_token") + json.dumps(lab.get(f"/v1/allocation/{alloc['ID']}"))
    assert signature not in shown + (client.folder / "agent.log").read_text()
    lab.cli("job", "stop", "-detach", "web")
    becomes(lambda: status(token), 403)
    lab.cli(*remove)
