"""Namespaces, and the records behind ACLs: tokens, policies and roles."""

import http.client
import json
from concurrent.futures import ThreadPoolExecutor

from harness.checks import becomes, has, same
from harness.jobs import IDLE, NO_RETRY, block, group, job, port, release, task
from harness.lab import Json, Lab, scenario

READ_NODES = block("node", policy="read")


def names(lab: Lab, path: str, **options: object) -> list[str]:
    return sorted(each["Name"] for each in lab.api.get(path, **options))


def new_token(lab: Lab, *flags: str) -> Json:
    return dict(json.loads(lab.cli("acl", "token", "create", "-json", *flags)))


@scenario
def namespaces(lab: Lab) -> None:
    """Jobs, variables and services of one name stay apart, and a namespace that is in use cannot go."""
    lab.up()
    has(lab.run(job("web", group(task()), namespace="staging"), code=1), "nonexistent namespace")
    lab.cli("var", "put", "-namespace", "staging", "a", "b=c", code=1)
    lab.cli("namespace", "apply", "-description", "try things", "staging")
    lab.cli("namespace", "apply", "staging")
    has(lab.cli("namespace", "list"), "default", "staging", "try things")
    same(lab.api.put("/v1/search", {"Prefix": "st", "Context": "namespaces"})["Matches"]["namespaces"], ["staging"])

    shown = '{{ with nomadVar "nomad/jobs/web" }}{{ .owner }}{{ end }} {{ len (nomadService "web") }}'
    script = f"echo $NOMAD_NAMESPACE; {IDLE}"
    template = block("template", data=shown, destination="local/seen", change_mode="noop")
    service = block("service", name="web", port="http", provider="nomad")
    spec = job("web", group(port(), service, task(script, template), block("scaling", min=1, max=2)))
    allocs = {}
    for space in ("default", "staging"):
        lab.cli("var", "put", "-namespace", space, "nomad/jobs/web", f"owner={space}-team")
        lab.run(spec, "-namespace", space)
        becomes(lambda: [a["ClientStatus"] for a in lab.get(f"/v1/allocations?namespace={space}")], ["running"])
        [allocs[space]] = lab.get(f"/v1/allocations?namespace={space}")
    for space, alloc in allocs.items():
        becomes(lambda: lab.cat(alloc, "main/local/seen"), f"{space}-team 1")
        becomes(lambda: lab.cli("alloc", "logs", "-stdout", "-namespace", "*", alloc["ID"][:8]), f"{space}\n")
        has(lab.cli("job", "status", "-namespace", space, "web"), alloc["ID"][:8])
        same([each["AllocID"] for each in lab.get(f"/v1/service/web?namespace={space}")], [alloc["ID"]])
    for kind in ("jobs", "vars", "services"):
        same([each["Namespace"] for each in lab.get(f"/v1/{kind}?namespace=*")], ["default", "staging"])
    same(len({each["ID"] for each in lab.get("/v1/scaling/policies?namespace=*")}), 2)
    lab.cli("job", "stop", "-namespace", "*", "web", code=1)
    has(lab.api.request("GET", "/v1/why?id=web&namespace=*")[2].decode(), "in namespace staging")
    lab.cli("job", "scale", "-detach", "-namespace", "staging", "web", "2")
    becomes(lambda: sorted(env["NOMAD_NAMESPACE"][0] for env in lab.processes("web").values()), ["d", "s", "s"])

    # The file's namespace outranks the flag's, and a child is in its parent's.
    parent = job("once", block("parameterized"), group(NO_RETRY, task("exit 1")), type="batch", namespace="staging")
    lab.run(parent, "-namespace", "default")
    child = lab.dispatch("once", "-namespace", "staging")
    becomes(lambda: lab.job(child, "?namespace=staging")["Status"], "dead")
    same([each["ID"] for each in lab.get("/v1/jobs")], ["web"])
    has(json.dumps(lab.get(f"/v1/why?id={child}&namespace=staging")), "alloc logs -namespace=staging")

    lab.cli("namespace", "delete", "default", code=1)
    for name in ("once", "web"):
        has(lab.cli("namespace", "delete", "staging", code=1), "non-terminal jobs", name)
        lab.cli("job", "stop", "-detach", "-namespace", "staging", name)
        becomes(lambda: lab.job(name, "?namespace=staging")["Status"], "dead")
    becomes(lambda: "variables" in lab.cli("namespace", "delete", "staging", code=1), True)
    lab.cli("var", "purge", "-namespace", "staging", "nomad/jobs/web")
    lab.cli("namespace", "delete", "staging")
    same(names(lab, "/v1/namespaces"), ["default"])
    becomes(lambda: [each["Namespace"] for each in lab.get("/v1/jobs?namespace=*")], ["default"])
    lab.pids("web", 1)


@scenario
def namespace_specifications(lab: Lab) -> None:
    """A file sets capabilities, which hold for new and reverted jobs. What Troupe lacks is refused by name."""
    lab.up(0)
    lab.cli("namespace", "apply", "safe")
    for version in "ab":
        lab.run(job("web", group(release(version)), namespace="safe"))
    limits = block("capabilities", disabled_task_drivers=["raw_exec"])
    lab.cli("namespace", "apply", lab.file(f'name = "safe"\n{limits}{block("meta", owner="ops")}'))
    has(lab.cli("namespace", "status", "sa"), "DisabledDrivers", "raw_exec", "owner = ops")
    has(lab.run(job("web", group(task()), namespace="safe"), code=1), "raw_exec", "not allowed")
    has(lab.cli("job", "revert", "-detach", "-namespace", "safe", "web", "0", code=1), "not allowed")
    copy = lab.cli("namespace", "inspect", "safe").replace("safe", "copy")
    lab.cli("namespace", "apply", "-json", lab.file(copy, ".json"))
    same(lab.get("/v1/namespace/copy")["Capabilities"], lab.get("/v1/namespace/safe")["Capabilities"])

    lab.api.put("/v1/namespace/safe", {"Capabilities": {"EnabledNetworkModes": ["bridge"]}})
    has(lab.run(job("web", group(port(), task()), namespace="safe"), code=1), "host", "not allowed")
    lab.cli("namespace", "apply", "under_score", code=1)
    has(lab.cli("namespace", "apply", "-quota", "small", "safe", code=1), "quota")
    pools = lab.file('name = "safe"\n' + block("node_pool_config", default="all"))
    has(lab.cli("namespace", "apply", pools, code=1), "node_pool_config")
    has(lab.cli("quota", "list", code=1), "Quotas are not supported")
    has(lab.cli("acl", "auth-method", "list", code=1), "Single sign-on")
    has(lab.cli("acl", "token", "list", code=1), "ACL support disabled")

    status, headers, _ = lab.api.request("GET", "/v1/namespaces?per_page=2")
    same((status, names(lab, f"/v1/namespaces?next_token={headers['X-Nomad-NextToken']}")), (200, ["safe"]))
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(names, lab, f"/v1/namespaces?prefix=n&index={headers['X-Nomad-Index']}")
        lab.cli("namespace", "apply", "new")
        same(waiting.result(), ["new"])


@scenario
def tokens_policies_and_roles(lab: Lab) -> None:
    """Each can be made, read, changed and deleted. Lists and events show no secret."""
    lab.up(0, top=block("acl", enabled=True, token_min_expiration_ttl="1s"))
    root = "2b778dd9-f5f1-4f29-b4b4-9a5fa948757a"
    lab.cli("acl", "bootstrap", "-", stdin="hunter2", code=1)
    has(lab.cli("acl", "bootstrap", "-", stdin=root + "\r\n"), root, "management")
    lab.token = lab.api.token = root
    again = lab.cli("acl", "bootstrap", code=1)
    has(again, "already done")
    (lab.api.folder / "data/server/acl-bootstrap-reset").write_text(again.split("index: ")[1].split(")")[0] + "\n")
    spare = json.loads(lab.cli("acl", "bootstrap", "-json"))
    lab.cli("acl", "bootstrap", code=1)

    for name in ("nodes", "other"):
        lab.cli("acl", "policy", "apply", "-description", f"about {name}", name, lab.file(READ_NODES))
    lab.cli("acl", "policy", "apply", "-namespace", "default", "-job", "web", "tasks", "-", stdin=READ_NODES)
    has(lab.cli("acl", "policy", "apply", "typo", "-", stdin=block("node", policy="wrte"), code=1), "wrte")
    has(lab.cli("acl", "policy", "list"), "about nodes", "tasks")
    has(lab.cli("acl", "policy", "info", "tasks"), "web", 'policy = "read"')

    role = json.loads(lab.cli("acl", "role", "create", "-json", "-name", "viewer", "-policy", "nodes"))
    lab.cli("acl", "role", "create", "-name", "viewer", "-policy", "nodes", code=1)
    lab.cli("acl", "role", "create", "-name", "lost", "-policy", "absent", code=1)
    token = new_token(lab, "-name", "ann", "-role-name", "viewer", "-ttl", "1h")
    secret, accessor = token["SecretID"], token["AccessorID"]
    own = {"headers": {"X-Nomad-Token": secret}}
    same((token["ExpirationTTL"], lab.status("/v1/nodes", token=secret)), ("1h0m0s", 200))
    same((names(lab, "/v1/acl/policies", **own), names(lab, "/v1/acl/roles", **own)), (["nodes"], ["viewer"]))
    hidden = ("policy/other", "policy/absent", "tokens", "replica", f"token/{spare['AccessorID']}")
    same({lab.status(f"/v1/acl/{path}", token=secret) for path in hidden}, {403})
    lab.cli("acl", "role", "update", "-name", "watcher", "-policy", "other", role["ID"])
    has(lab.cli("acl", "role", "info", "-by-name", "watcher"), role["ID"], "nodes,other")
    has(lab.cli("acl", "role", "list"), "watcher")
    lab.cli("acl", "token", "update", "-name", "bob", accessor)
    has(lab.cli("acl", "token", "self", token=secret), accessor, "bob", "watcher")
    lab.cli("acl", "token", "update", "-global", accessor, code=1)
    lab.cli("acl", "role", "delete", role["ID"])
    same((lab.get(f"/v1/acl/token/{accessor}")["Roles"], lab.status("/v1/nodes", token=secret)), (None, 403))

    has(lab.cli("acl", "token", "create", "-policy", "nodes", "-ttl", "25h", code=1), "token_max_expiration_ttl")
    brief = new_token(lab, "-name", "brief", "-policy", "nodes", "-ttl", "1s")
    becomes(lambda: lab.status("/v1/nodes", token=brief["SecretID"]), 403)
    has(lab.cli("acl", "token", "list"), brief["AccessorID"])
    lab.cli("system", "gc")
    same(names(lab, "/v1/acl/tokens"), ["Bootstrap Token", "Bootstrap Token", "bob"])
    listed = json.dumps(lab.get("/v1/acl/tokens"))
    lab.cli("acl", "token", "delete", accessor)
    lab.cli("acl", "token", "info", accessor, code=1)
    lab.cli("acl", "policy", "delete", "other")

    connection = http.client.HTTPConnection("127.0.0.1", lab.api.port, timeout=20)
    connection.request("GET", "/v1/event/stream?index=1", headers={"X-Nomad-Token": root})
    stream, told = connection.getresponse(), ""
    while "ACLPolicyDeleted" not in told:
        told += stream.readline().decode()
    has(told, "ACLTokenUpserted", "ACLTokenDeleted", "ACLRoleUpserted", "ACLRoleDeleted", accessor)
    same([each for each in (root, secret, brief["SecretID"]) if each in told + listed], [])

    lab.api.stop()
    lab.api.start()
    same(names(lab, "/v1/acl/policies"), ["nodes", "tasks"])
    lab.cli("acl", "bootstrap", code=1)
