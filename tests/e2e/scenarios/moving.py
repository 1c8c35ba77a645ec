"""`troupe migrate`, from what a real Nomad answered and from another Troupe.

fixtures/nomad-1.6.3-replies.json holds the status, next-page token and body that Nomad 1.6.3 gave
for each request of each token, with two rows to a page. Every secret in it contains "hunter2".
"""

import json
import os
import shlex
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest import mock

from harness.checks import becomes, has, same
from harness.jobs import block, group, job, task
from harness.lab import Lab, scenario
from harness.tls import Authority

RECORDED = json.loads((Path(__file__).parent.parent / "fixtures/nomad-1.6.3-replies.json").read_text())
PAGE = Path(__file__).resolve().parents[3] / "docs/moving.md"
ACLS = block("acl", enabled=True)


class Replay(ThreadingHTTPServer):
    """Stands in for Nomad. `strays` lists the requests that it has no answer to, as any write."""

    request_queue_size = 32

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Replayer)
        self.address, self.strays = f"http://127.0.0.1:{self.server_port}", []
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Replayer(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        replies = RECORDED.get(self.headers.get("X-Nomad-Token", "anonymous"), {})
        if self.command != "GET" or self.path not in replies:
            self.server.strays.append(f"{self.command} {self.path}")
            return self.send_error(404)
        status, next_token, text = replies[self.path]
        self.send_response(status)
        self.send_header("X-Nomad-NextToken", next_token)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())
        return None

    do_PUT = do_POST = do_DELETE = do_GET

    def log_message(self, *_):
        pass


class Move:
    """Runs `troupe migrate` from one source, and checks that it prints no secret."""

    def __init__(self, lab: Lab, *source: str):
        self.lab, self.source = lab, source

    def text(self, *words, code=0, **options):
        process = self.lab.spawn("migrate", *self.source, *words, **options)
        out, err = process.communicate(timeout=60)
        assert process.returncode == code, f"exit {process.returncode}, not {code}: {err}{out[-2000:]}"
        assert "hunter2" not in out + err, out + err
        return out + err if code == 1 else out

    def __call__(self, *words, code=0):
        """The outcome of each object that is not the same in both. `last` has the whole report."""
        self.last = json.loads(self.text("-json", *words, code=code))
        self.objects = {
            f"{o['Kind']} {o['Namespace']}{'/' if o['Namespace'] else ''}{o['Name']}": o for o in self.last["Objects"]
        }
        return {name: o["Outcome"] for name, o in self.objects.items() if o["Outcome"] != "same"}

    def details(self, name):
        return "\n".join(self.objects[name]["Details"])


def contents(agent):
    """Changes with any write to what a migration copies."""
    lists = ["namespaces", "node/pools", "acl/policies", "acl/roles", "vars?namespace=*"]
    jobs = {(j["Namespace"], j["ID"]): j["JobModifyIndex"] for j in agent.get("/v1/jobs?namespace=*")}
    return [jobs, *(agent.get(f"/v1/{path}") for path in lists)]


def live_jobs(lab: Lab):
    return {j["ID"] for j in lab.get("/v1/jobs?namespace=*") if not j["Stop"]}


@scenario
def from_nomad(lab: Lab) -> None:
    """A dry run foretells the real one, nothing runs until it is asked to, and a second run is idle."""
    lab.up_with_acls(top=block("vault", enabled=True, address="http://127.0.0.1:1", token="unused"))
    nomad = Replay()
    move = Move(lab, "-from", nomad.address, "-from-token", "management")
    empty = contents(lab.api)
    foretold = move("-dry-run", code=2)
    text = move.text("-dry-run", code=2)
    has(text, "Would copy     job        default/web (stopped)", "Would refuse   job        default/mesh", "ACL token")
    same(contents(lab.api), empty)

    copied = ["namespace prod", "namespace prod-eu", "node pool edge", "policy reader", "policy web-secrets"]
    copied += ["role staff", "variable prod/shared/db", "job prod/api", "job prod-eu/team/größe"]
    copied += [f"variable default/{path}" for path in ("nomad/jobs/web", "shared/api", "shared/db")]
    copied += [f"job default/{name}" for name in ("encode", "keys", "nightly", "old", "once", "watch", "web")]
    refused = {"job default/mesh": "refused"}
    same(move(code=2), dict.fromkeys(copied, "copied") | refused)
    same(foretold, dict.fromkeys(copied, "copied") | refused)
    has(move.details("job default/mesh"), "connect is not supported", 'volume "data": type "csi"')
    left = {each["Kind"]: each["Count"] for each in move.last["NotCopied"]}
    same(left, {"ACL token": 2, "finished child job": 1, "unfinished child job": 1})

    same(lab.get("/v1/namespace/prod")["Capabilities"]["DisabledTaskDrivers"], ["docker"])
    same(lab.get("/v1/node/pool/edge")["Meta"], {"tier": "1"})
    same(lab.get("/v1/acl/policy/web-secrets")["JobACL"]["JobID"], "web")
    same(lab.get("/v1/acl/role/name/staff")["Policies"], [{"Name": "reader"}])
    same(lab.get("/v1/var/shared/db")["Items"], {"password": "hunter2-db", "note": "größe\r\n"})
    same(lab.get("/v1/var/shared/db?namespace=prod")["Items"], {"password": "hunter2-prod"})
    same(live_jobs(lab), {"encode"})
    same(lab.get("/v1/allocations?namespace=*"), [])
    after_first = contents(lab.api)
    same(move(code=2), refused)
    same(contents(lab.api), after_first)

    started = ["job default/keys", "job default/watch", "job default/web", "job prod/api", "job prod-eu/team/größe"]
    same(move("-start", code=2), dict.fromkeys(started, "started") | refused)
    same(live_jobs(lab), {"encode", "keys", "watch", "web", "api", "team/größe"})
    lab.running("watch")
    lab.running("web", 3)  # Nomad had scaled it from 2.
    becomes(lambda: [env["GREETING"] for env in lab.processes("web").values()], ["hunter2-web"] * 3)
    source = lab.job("web", f"/submission?version={lab.job('web')['Version']}")
    same(source["VariableFlags"], {"release": "hunter2-v1"})
    plan = lab.cli(
        "job", "plan", "-var", "release=hunter2-v1", lab.file(source["Source"].replace("count = 2", "count = 3"))
    )
    has(plan, "3 in-place update")
    with_vault = lab.cli("job", "plan", lab.file(lab.job("keys", "/submission?version=1")["Source"]))
    assert "create/destroy" not in with_vault, with_vault
    same(move(code=2), refused)
    lab.running("web", 3)

    same(move("-start", "once"), {"job default/once": "started"})
    becomes(lambda: lab.states("once"), ["complete"])
    same(move("-start", "once"), {})
    same(lab.states("once"), ["complete"])
    same(move("-start", "missing", code=2), {"job default/missing": "unreadable"})
    same(nomad.strays, [])


@scenario
def the_guides_first_commands(lab: Lab) -> None:
    """docs/moving.md's first example works, with the source named in the environment."""
    lab.up_with_acls()
    example = PAGE.read_text().split("```")[1].splitlines()
    commands = [shlex.split(line, comments=True)[1:] for line in example if line.startswith("troupe ")]
    with mock.patch.dict(os.environ, TROUPE_FROM_ADDR=Replay().address, TROUPE_FROM_TOKEN="management"):
        for words, code in zip(commands, (2, 2, 0), strict=True):
            lab.cli(*words, code=code)
    lab.running("web", 3)


@scenario
def mistakes_are_noticed(lab: Lab) -> None:
    """Tokens that see too little, a destination that is Nomad or has no ACLs, and a source that is down."""
    lab.up(0)
    nomad = Replay()
    move = Move(lab, "-from", nomad.address)
    manager = ("-from-token", "management")
    has(move.text(*manager, code=1), "Troupe has none", "-without-acls")
    same(lab.get("/v1/vars"), [])
    same(move(*manager, "-dry-run", code=2)["role staff"], "copied")
    has(move.last["Warnings"][0], "-without-acls")

    seen = move("-from-token", "client", "-dry-run", "-without-acls", code=2)
    same(seen["job prod/api"], "refused")  # The token cannot see its pool.
    assert "job default/web" not in seen
    has(move.last["Warnings"][0], "not a management token")
    has(move.text("-without-acls", code=1), "shows no namespace", "-from-token")
    same(nomad.strays, [])

    has(move.text(*manager, "-address", nomad.address.replace("127.0.0.1", "localhost"), code=1), "is not Troupe")
    same(nomad.strays, ["GET /v1/actor"])
    has(Move(lab, "-from", lab.api.address).text(code=1), "the same agent")
    has(Move(lab, "-from", "http://127.0.0.1:1").text(code=1), "The source: No agent answers", "-from")
    has(Move(lab).text(code=1), "-from")

    same(move(*manager, "-without-acls", "-namespace", "prod")["variable prod/shared/db"], "copied")
    same([v["Namespace"] for v in lab.get("/v1/vars?namespace=*")], ["prod"])
    has(str(move.last["NotCopied"]), "ACL policy")


@scenario
def differences_are_kept(lab: Lab) -> None:
    """From one Troupe to another, with its own region, TLS and token, and more than a page of jobs."""
    lab.up_with_acls()
    token, lab.token = lab.token, ""
    lab.authority = authority = Authority(lab.binary, lab.folder / "tls")
    [old] = lab.add_servers(1, region="old", top=ACLS)
    old.token = old.put("/v1/acl/bootstrap")["SecretID"]
    lab.token, lab.authority = token, None
    tls = authority.variables()
    move = Move(
        lab,
        *("-from", old.address, "-from-token", old.token, "-from-region", "old", "-from-ca-cert", tls["NOMAD_CACERT"]),
        *("-from-client-cert", tls["NOMAD_CLIENT_CERT"], "-from-client-key", tls["NOMAD_CLIENT_KEY"]),
    )

    def register(text):
        old.put("/v1/jobs", {"Job": old.put("/v1/jobs/parse", {"JobHCL": text})})

    def fill(edition):
        old.put("/v1/namespace/default", {"Name": "default", "Description": edition})
        old.put("/v1/node/pool/edge", {"Name": "edge", "Description": edition})
        old.put("/v1/acl/policy/" + edition, {"Name": edition, "Rules": 'node { policy = "read" }'})
        role = next(iter(old.get("/v1/acl/roles")), {"Name": "staff"})
        old.put("/v1/acl/role", role | {"Policies": [{"Name": edition}]})
        old.put("/v1/var/db", {"Items": {"password": f"hunter2-{edition}"}})
        register(job("web", group(task("exec sleep 600", block("env", RELEASE=f"hunter2-{edition}")))))
        register(job("once", group(task("true", block("env", RELEASE=edition))), type="batch"))

    fill("a")
    same(set(move().values()), {"copied"})
    move("-start", "web", "once")
    becomes(lambda: (lab.releases("web"), lab.states("once")), (["hunter2-a"], ["complete"]))
    same(lab.job("web")["Region"], "global")

    fill("b")
    changed = ["namespace default", "node pool edge", "role staff", "variable default/db"]
    changed += ["job default/once", "job default/web"]
    untouched = contents(old)
    same(move(code=2), dict.fromkeys(changed, "differs") | {"policy b": "copied"})
    has(move.details("job default/web"), "app.main.Env[RELEASE]")
    kept = contents(lab.api)
    has(move.text("-start", code=2), "-overwrite replaces it")
    same(move("-overwrite", "-dry-run"), dict.fromkeys(changed, "replaced"))
    same(contents(lab.api), kept)
    same(lab.get("/v1/var/db")["Items"], {"password": "hunter2-a"})

    same(move("-overwrite"), dict.fromkeys(changed, "replaced"))
    becomes(lambda: lab.releases("web"), ["hunter2-b"])
    same((lab.job("once")["Stop"], lab.states("once")), (True, ["complete"]))
    same(lab.get("/v1/var/db")["Items"], {"password": "hunter2-b"})
    same(move(), {})
    same(contents(old), untouched)

    idle = old.put("/v1/jobs/parse", {"JobHCL": job("idle", group(task(), count=0))})
    sources = {'vault_token = "hunter2"': 404, '{"consultoken":"hunter2"}': 404, '{"VaultToken": ""}': 200}
    for number, (text, status) in enumerate(sources.items()):
        name = f"signed-{number}"
        old.put("/v1/jobs", {"Job": idle | {"ID": name}, "Submission": {"Source": text, "Format": "hcl2"}})
        same(move(name), {f"job default/{name}": "copied"})
        same(lab.status(f"/v1/job/{name}/submission?version=0"), status)

    connection = old.connect()
    for number in range(1010):
        body = json.dumps({"Job": idle | {"ID": f"idle-{number}", "Stop": True}})
        connection.request("PUT", "/v1/jobs", body, {"X-Nomad-Token": old.token})
        connection.getresponse().read()
    same(move(), {f"job default/idle-{number}": "copied" for number in range(1010)})
    same(len(lab.get("/v1/jobs")), 1015)
