"""/v1/openapi.json is valid, and true."""

import base64
import json
import re
import subprocess
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from harness.checks import becomes, has, same
from harness.jobs import IDLE, NO_RETRY, block, constraint, group, job, port, release, task, update
from harness.lab import Json, Lab, scenario
from harness.services import BUILT_IN, check, service
from harness.tokens import begin, can, converse, node_secret
from harness.tools import require

CHECKER = Path(__file__).resolve().parent.parent / "fixtures/check_replies.py"

# They need Vault, or a second server. Their replies are of kinds that other routes have too.
UNTRIED = {"put /v1/allocation/{alloc_id}/vault-token", "delete /v1/operator/raft/peer"}


class Visitor:
    """Sends requests by the document's paths, and keeps what comes of them."""

    def __init__(self, lab: Lab) -> None:
        self.lab, self.document = lab, lab.get("/v1/openapi.json")
        self.names: dict[str, str] = {}  # What each path parameter stands for.
        self.exchanges: list[Json] = []

    def target(self, path: str, query: Json) -> str:
        filled = re.sub(r"\{(\w+)\}", lambda name: quote(self.names[name[1]], safe=""), path)
        return f"{filled}?{urlencode(query)}"

    def note(self, verb: str, path: str, query: Json, status: int, media: str, body: str, **more: Any) -> None:
        given = {"verb": verb, "path": path, "query": query, "status": status, "media": media, "body": body}
        self.exchanges.append({"sent": None, "index": None} | given | more)

    def ask(self, verb: str, path: str, /, body: Any = None, via: Any = None, token: str = "", **query: Any) -> Any:
        bearer = {"X-Nomad-Token": token} if token else None
        status, headers, data = (via or self.lab.api).request(verb.upper(), self.target(path, query), body, bearer)
        sent = ["application/x-gzip", "bytes"] if isinstance(body, bytes) else ["application/json", json.dumps(body)]
        media, text = headers.get_content_type(), data.decode(errors="replace")
        self.note(verb, path, query, status, media, text, sent=body and sent, index=headers["X-Nomad-Index"])
        return json.loads(text) if media == "application/json" and "}{" not in text else data

    def follow(self, path: str, /, *awaited: str, cause: Any = None, **query: Any) -> None:
        """Reads a stream until it has had all of these."""
        with begin(self.lab.api, self.lab.token, self.target(path, query)) as reply:
            if cause:
                cause()
            text = ""
            while not (all(word in text for word in awaited) and text.rstrip().endswith("}") and whole(text)):
                piece = reply.read1()
                assert piece, f"{path} ended with {text[-300:]!r}"
                text += piece.decode()
            self.note("get", path, query, reply.status, reply.headers.get_content_type(), text)

    def talk(self, path: str, **query: Any) -> None:
        query["ws_handshake"] = "true"
        heard = converse(self.lab.api, self.target(path, query), {"auth_token": self.lab.token})
        messages = "".join(found.decode() for found in re.findall(rb'\x81.(\{"[ -~]*\})', heard, re.DOTALL))
        has(messages, '"stdout"', '"exited"')
        self.note("get", path, query, int(heard.split()[1]), "application/json", messages)

    def operations(self) -> set[str]:
        return {f"{verb} {path}" for path, verbs in self.document["paths"].items() for verb in verbs}

    def tried(self) -> set[str]:
        return {f"{each['verb']} {each['path']}" for each in self.exchanges}

    def faults(self, exchanges: list[Json]) -> str:
        given = json.dumps({"document": self.document, "exchanges": exchanges})
        return subprocess.check_output(["/usr/bin/python3", CHECKER], input=given, text=True)


def whole(stream: str) -> bool:
    bare = re.sub(r'"(?:[^"\\]|\\.)*"', "", stream)
    return bare.count("{") == bare.count("}")


def web(version: str) -> str:
    action = block('action "greet"', command="/bin/echo", args=["hello"])
    identity = block("identity", name="other", aud=["a"], ttl="1h")
    main = task(f"echo {version}; {IDLE}", action, identity)
    site = service(check("up", "tcp", on_update="ignore"), port="http", tags=["a"], **BUILT_IN)
    scaling = block("scaling", block("policy", cooldown="1m"), min=1, max=5)
    return job("web", block("meta", team="a"), group(port(), site, scaling, update(canary=1), main, count=2))


def parsed(visit: Visitor, spec: str) -> Json:
    return {"Job": visit.ask("put", "/v1/jobs/parse", {"JobHCL": spec, "Canonicalize": True})}


def give_access(visit: Visitor) -> None:
    ask, names = visit.ask, visit.names
    names |= {"namespace_name": "prod", "pool_name": "gpu", "policy_name": "reader", "role_name": "staff"}
    ask("put", "/v1/namespace", {"Name": "prod"})
    ask("put", "/v1/namespace/{namespace_name}", {"Description": "Live", "Meta": {"a": "b"}})
    ask("put", "/v1/node/pools", {"Name": "gpu"})
    ask("put", "/v1/node/pool/{pool_name}", {"Description": "Fast"})
    ask("put", "/v1/acl/policy/{policy_name}", {"Rules": can("read-job")})
    role = ask("put", "/v1/acl/role", {"Name": "staff", "Policies": [{"Name": "reader"}]})
    token = {"Name": "ann", "Type": "client", "Roles": [{"Name": "staff"}], "ExpirationTTL": "1h", "Global": True}
    token = ask("put", "/v1/acl/token", token)
    names |= {"role_id": role["ID"], "accessor_id": token["AccessorID"], "variable_path": "app/db"}
    ask("put", "/v1/acl/role/{role_id}", role | {"Description": "All of them"})
    ask("put", "/v1/acl/token/{accessor_id}", token | {"Name": "Ann"})
    ask("put", "/v1/var/{variable_path}", {"Items": {"password": "1"}})
    ask("put", "/v1/var/{variable_path}", {"Items": {"password": "2"}}, cas=0)
    ask("delete", "/v1/var/{variable_path}", cas=1)
    lock = ask("put", "/v1/var/{variable_path}", {"Items": {"password": "3"}}, **{"lock-acquire": ""})["Lock"]
    for step in ("lock-renew", "lock-release"):
        ask("put", "/v1/var/{variable_path}", {"Lock": lock}, **{step: ""})


def give_work(lab: Lab, visit: Visitor) -> None:
    """A service in the midst of a rollout, and jobs that are blocked, have failed or have children."""
    ask, names = visit.ask, visit.names
    ask("put", "/v1/jobs", parsed(visit, job("stuck", group(constraint("node.class", "none"), release("1")))))
    ask("put", "/v1/jobs", parsed(visit, job("broken", group(NO_RETRY, task("exit 3")), type="batch")))
    lab.run(job("nightly", block("periodic", crons=["@yearly"]), group(task("true")), type="batch"))
    lab.run(job("report", block("parameterized", payload="optional"), group(task("true")), type="batch"))
    names["job_id"] = "nightly"
    ask("put", "/v1/job/{job_id}/periodic/force")
    names["job_id"] = "report"
    ask("put", "/v1/job/{job_id}/dispatch", {"Payload": base64.b64encode(b"x").decode()}, idempotency_token="a")
    names["job_id"] = "stuck"
    ask("put", "/v1/job/{job_id}/plan", {"Job": lab.job("stuck"), "Diff": True})
    ask("get", "/v1/job/{job_id}/evaluations")
    ask("get", "/v1/why", id="stuck")

    names["job_id"] = "web"
    lab.run(web("1"))
    lab.deployed("web", 0)
    second = parsed(visit, web("2"))
    ask("put", "/v1/validate/job", second)
    ask("put", "/v1/job/{job_id}/plan", second | {"Diff": True})
    submission = {"Submission": {"Source": web("2"), "Format": "hcl2"}}
    names["eval_id"] = ask("put", "/v1/job/{job_id}", second | submission)["EvalID"]
    [canary] = lab.canaries("web", 1)
    names |= {"alloc_id": canary["ID"], "node_id": canary["NodeID"], "service_name": "site"}
    names["deployment_id"] = lab.deployed("web", 1, "running")["ID"]
    names["policy_id"] = lab.get("/v1/scaling/policies")[0]["ID"]
    becomes(lambda: lab.states("broken"), ["failed"])


def read_everything(lab: Lab, visit: Visitor, client: Any) -> None:
    ask, node, log = visit.ask, {"node_id": visit.names["node_id"]}, {"path": "alloc/logs/main.stdout.0"}
    topics = ("Job", "Evaluation", "Deployment", "Allocation", "Service", "Node", "NodePool", "ACLToken", "ACLRole")
    visit.follow("/v1/event/stream", *(f'"Topic":"{topic}"' for topic in topics), index=1, namespace="*")
    visit.follow("/v1/watch", '"Body"', view="/v1/browse/jobs")
    visit.follow("/v1/client/fs/stream/{alloc_id}", '"Data"', **log)
    visit.follow("/v1/agent/monitor", '"Data"', cause=lambda: lab.get("/v1/jobs"), log_level="debug")
    evaluate = lambda: ask("put", "/v1/job/{job_id}/evaluate", {"EvalOptions": {"ForceReschedule": True}})  # noqa: E731
    visit.follow("/v1/actor/trace", '"Number"', cause=evaluate, path="leader/job/default/web")
    visit.talk("/v1/client/allocation/{alloc_id}/exec", task="main", command='["echo", "hello"]')
    visit.talk("/v1/job/{job_id}/action", action="greet", allocID=visit.names["alloc_id"])
    for plain in ("true", "false"):
        ask("get", "/v1/client/fs/logs/{alloc_id}", task="main", type="stdout", plain=plain)
    for path in ("stat", "cat", "readat"):
        ask("get", f"/v1/client/fs/{path}/{{alloc_id}}", **log)
    for path in ("stats", "metadata"):
        ask("get", f"/v1/client/{path}", **node)
    for via in (lab.api, client):
        for path in ("/v1/agent/self", "/v1/agent/health", "/v1/metrics"):
            ask("get", path, via=via)
    ask("get", "/v1/agent/health", type="client")
    ask("get", "/v1/agent/servers", via=client)
    ask("get", "/v1/metrics", format="prometheus")
    ask("get", "/v1/actor", path="leader/job/default/web")
    ask("get", "/v1/actors/view", tree="true")
    ask("get", "/v1/actors", node=node["node_id"])
    ask("get", "/v1/jobs", meta="true")
    ask("get", "/v1/nodes", resources="true", os="true")
    ask("get", "/v1/allocations", resources="true")
    ask("get", "/v1/browse/allocations", job="web")
    ask("get", "/v1/job/{job_id}/versions", diffs="true")
    later = {
        "get /v1/client/gc",
        "get /v1/client/allocation/{alloc_id}/gc",
        "get /v1/client/allocation/{alloc_id}/snapshot",
    }
    for each in sorted(visit.operations() - visit.tried() - later):
        if each.startswith("get "):
            ask(*each.split())
    ask("put", "/v1/search", {"Prefix": "", "Context": "all"})


def steer(lab: Lab, visit: Visitor, client: Any) -> None:
    ask, names = visit.ask, visit.names
    secret = node_secret(client, names["node_id"])
    claim = {"NodeSecret": secret, "Task": "main", "Identity": "other"}
    ask("put", "/v1/allocation/{alloc_id}/identity", claim)
    ask("put", "/v1/client/allocation/{alloc_id}/signal", {"Signal": "SIGCONT"})
    ask("put", "/v1/client/allocation/{alloc_id}/restart", {"AllTasks": True})
    ask("put", "/v1/client/metadata", {"Meta": {"rack": "1", "row": None}}, node_id=names["node_id"])
    ask("put", "/v1/deployment/allocation-health/{deployment_id}", {"HealthyAllocationIDs": [names["alloc_id"]]})
    ask("put", "/v1/deployment/pause/{deployment_id}", {"Pause": True})
    ask("put", "/v1/deployment/promote/{deployment_id}", {"All": True})
    ask("put", "/v1/deployment/fail/{deployment_id}")
    ask("put", "/v1/job/{job_id}/stable", {"JobVersion": 0, "Stable": True})
    ask("put", "/v1/job/{job_id}/scale", {"Target": {"Group": "app"}, "Message": "Idle", "Meta": {"load": 0.5}})
    ask("get", "/v1/job/{job_id}/scale")
    names["instance_id"] = ask("get", "/v1/service/{service_name}", starting="true")[0]["ID"]
    ask("delete", "/v1/service/{service_name}/{instance_id}")
    ask("put", "/v1/allocation/{alloc_id}/stop")
    becomes(lambda: lab.get(f"/v1/allocation/{names['alloc_id']}")["ClientStatus"], "complete")
    ask("get", "/v1/client/allocation/{alloc_id}/snapshot")
    ask("put", "/v1/job/{job_id}/revert", {"JobVersion": 0})
    ask("put", "/v1/actor/restart", path="leader/placer")
    ask("put", "/v1/node/{node_id}/evaluate")
    ask("put", "/v1/node/{node_id}/eligibility", {"Eligibility": "ineligible"})
    ask("put", "/v1/node/{node_id}/drain", {"DrainSpec": {"Deadline": 10**11}, "Meta": {"why": "test"}})
    ask("get", "/v1/node/{node_id}")
    ask("put", "/v1/agent/servers", via=client, address=lab.api.rpc)
    ask("put", "/v1/agent/join", address=lab.api.serf)
    ask("put", "/v1/agent/force-leave", node="nobody")
    ask("put", "/v1/operator/raft/transfer-leadership", address=lab.api.rpc)
    ask("put", "/v1/operator/scheduler/configuration", {"SchedulerAlgorithm": "spread"})


def clear_away(lab: Lab, visit: Visitor, client: Any) -> None:
    ask, names = visit.ask, visit.names
    for verb, name in (("get", names["alloc_id"]), ("put", lab.allocs("broken")[0]["ID"])):
        names["alloc_id"] = name
        ask(verb, "/v1/client/allocation/{alloc_id}/gc")
    for verb in ("get", "put"):
        ask(verb, "/v1/client/gc", via=client)
    names["key_id"] = lab.get("/v1/operator/keyring/keys")[0]["KeyID"]
    ask("delete", "/v1/var/{variable_path}")
    ask("put", "/v1/operator/keyring/rotate")
    ask("delete", "/v1/operator/keyring/key/{key_id}", force="true")
    for each in sorted(visit.operations() - visit.tried() - UNTRIED):
        if each.startswith("delete "):
            ask(*each.split())
    ask("put", "/v1/system/reconcile/summaries")
    ask("put", "/v1/system/gc")
    client.stop()
    ask("put", "/v1/node/{node_id}/purge")
    ask("put", "/v1/operator/snapshot", ask("get", "/v1/operator/snapshot"))


@scenario
def every_reply_fits(lab: Lab) -> None:
    """Each route is asked in a busy cluster, and neither the request nor the reply strays from the document."""
    top = block("acl", enabled=True) + block("telemetry", prometheus_metrics=True, publish_node_metrics=True)
    lab.up(0, server='oidc_issuer = "https://example.com"\nevent_buffer_size = 1000', top=top)
    visit = Visitor(lab)
    lab.token = lab.api.token = visit.ask("put", "/v1/acl/bootstrap")["SecretID"]
    client = lab.add_client(top=top)
    same(client.get("/v1/openapi.json", headers={"X-Nomad-Token": ""}), visit.document)
    give_access(visit)
    give_work(lab, visit)
    read_everything(lab, visit, client)
    steer(lab, visit, client)
    clear_away(lab, visit, client)

    faults = visit.faults(visit.exchanges)
    assert not faults, f"the document is wrong:\n{faults}"
    same(visit.operations() - visit.tried(), UNTRIED)
    print(f"{len(visit.exchanges)} exchanges with {len(visit.tried())} routes")

    summary = next(e for e in visit.exchanges if e["path"].endswith("/summary"))
    wrong = [('"JobID"', '"JobId"'), ('"Running":', '"Extra":1,"Running":'), ('"web"', "null")]
    spoilt = [summary | {"body": summary["body"].replace(*change)} for change in wrong]
    same(len(visit.faults(spoilt).splitlines()), len(wrong))


@scenario
def the_document_is_valid(lab: Lab) -> None:
    """By an independent validator. It says what a route needs of a token, as the rules have it."""
    require("openapi-spec-validator")
    lab.up(0)
    document = lab.get("/v1/openapi.json")
    subprocess.run(["openapi-spec-validator", "--schema", "3.1", lab.file(json.dumps(document), ".json")], check=True)
    paths = document["paths"]
    same(paths["/v1/job/{job_id}/scale"]["put"]["description"], "Needs submit-job or scale-job in the namespace.")
    same(paths["/v1/node/{node_id}/drain"]["put"]["description"], "Needs node:write.")
    same(paths["/v1/regions"]["get"]["security"], [])
    assert not [path for path in paths if "sentinel" in path]
