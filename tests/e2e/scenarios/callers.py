"""The calls that Terraform's provider, nomad-pack and the autoscaler need. The tools themselves are not run."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import quote

from harness.checks import becomes, has, same, stays
from harness.jobs import block, group, job, task, update
from harness.lab import Json, Lab, scenario
from harness.tokens import secret
from harness.tools import DOCS, example

NOBODY = "00000000-1111-2222-3333-444444444444"
# Go's client puts these in the body of most writes.
WRITE = {"Region": "", "Namespace": "", "SecretID": "", "Headers": None}


def refusal(lab: Lab, method: str, path: str, body: Any = None) -> str:
    status, _, text = lab.api.request(method, path, body)
    return f"{status} {text.decode()}"


def parsed(lab: Lab, source: str, variables: str = "") -> Json:
    return lab.api.call(
        "POST", "/v1/jobs/parse", {"JobHCL": source, "HCLv1": False, "Variables": variables, "Canonicalize": True}
    )


def await_rollout(lab: Lab, reply: Json) -> None:
    """From the evaluation to its deployment, as both Terraform and nomad-pack go."""
    becomes(lambda: lab.get(f"/v1/evaluation/{reply['EvalID']}")["Status"], "complete")
    deployment = lab.get(f"/v1/evaluation/{reply['EvalID']}")["DeploymentID"]
    becomes(lambda: lab.get(f"/v1/deployment/{deployment}")["Status"], "successful")


@scenario
def terraform_applies_refreshes_and_destroys(lab: Lab) -> None:
    lab.up_with_acls()
    later = {"NodePoolConfiguration": None, "VaultConfiguration": None, "ConsulConfiguration": None}
    drivers = {"EnabledTaskDrivers": ["raw_exec"], "DisabledTaskDrivers": [], "EnabledNetworkModes": None}
    zeros = {"CreateIndex": 0, "ModifyIndex": 0}
    space = {"Name": "shop", "Description": "", "Quota": "", "Meta": {"a": "b"}, "Capabilities": drivers}
    lab.api.put("/v1/namespace", space | later | zeros)
    pool = {"Name": "spare", "Description": "", "Meta": {}, "SchedulerConfiguration": None, "NodeIdentityTTL": ""}
    lab.api.put("/v1/node/pools", pool | zeros)
    secrets = {"Namespace": "shop", "Path": "a/b", "Items": {"k": "v"}, "CreateTime": 0, "ModifyTime": 0}
    lab.api.put("/v1/var/a/b?namespace=shop", secrets | zeros)
    policy = {"Name": "p", "Description": "", "Rules": 'node { policy = "read" }', "JobACL": None}
    lab.api.put("/v1/acl/policy/p", policy | zeros)
    role = lab.api.put("/v1/acl/role", {"ID": "", "Name": "r", "Description": "", "Policies": [{"Name": "p"}]} | zeros)
    blank = {"AccessorID": "", "SecretID": "", "Policies": None, "Global": False, "CreateTime": "0001-01-01T00:00:00Z"}
    wanted = {"Name": "t", "Type": "client", "Roles": [{"ID": role["ID"], "Name": ""}], "ExpirationTTL": "1h0m0s"}
    token = lab.api.put("/v1/acl/token", blank | wanted | zeros)
    accessor = {"AccessorID": token["AccessorID"]}
    renamed = lab.api.put(f"/v1/acl/token/{token['AccessorID']}", blank | wanted | accessor | {"Name": "u"} | zeros)
    same([renamed[key] for key in ("Name", "SecretID")], ["u", token["SecretID"]])

    scheduler = {"SchedulerAlgorithm": "spread", "PreemptionConfig": {"BatchSchedulerEnabled": True}}
    unused = {"RejectJobRegistration": False, "PauseEvalBroker": False, "NodeLimitForFeasibilityChecks": 0}
    same(lab.api.put("/v1/operator/scheduler/configuration", scheduler | unused | zeros)["Updated"], True)
    stored = lab.get("/v1/operator/scheduler/configuration")["SchedulerConfig"]
    same((stored["SchedulerAlgorithm"], stored["PreemptionConfig"]["BatchSchedulerEnabled"]), ("spread", True))
    same(lab.get("/v1/agent/self")["member"]["Tags"]["region"], *lab.get("/v1/regions"))

    def apply(script: str, index: int) -> int:
        source = job("web", group(update(min_healthy_time="10ms"), task(script)), namespace="shop")
        spec = json.loads(lab.cli("job", "run", "-output", lab.file(source)))
        planned = lab.api.put(
            "/v1/job/web/plan?namespace=shop", spec | {"Diff": False, "PolicyOverride": False} | WRITE
        )
        same(planned["JobModifyIndex"], index)
        submission = {"Source": source, "Format": "hcl2", "VariableFlags": {"n": "1"}, "Variables": ""}
        checked = {"EnforceIndex": index > 0, "JobModifyIndex": index, "PreserveResources": False}
        reply = lab.api.put("/v1/jobs?namespace=shop", spec | checked | {"Submission": submission} | WRITE)
        await_rollout(lab, reply)
        # A refresh must find nothing changed, though the deployment has marked the job stable.
        read = lab.get("/v1/job/web?namespace=shop")
        same(read["JobModifyIndex"], reply["JobModifyIndex"])
        same(lab.get(f"/v1/job/web/submission?namespace=shop&version={read['Version']}"), submission)
        # The provider takes it that none of these is null.
        facts = "Name Type Region Namespace ParentID Priority Status StatusDescription Stop Stable AllAtOnce SubmitTime"
        same([key for key in facts.split() if read[key] is None], [])
        stale = refusal(lab, "PUT", "/v1/jobs", spec | {"EnforceIndex": True, "JobModifyIndex": index})
        has(stale, "Enforcing job modify index")
        return reply["JobModifyIndex"]

    apply("exec sleep 601", apply("exec sleep 600", 0))
    chosen = quote('JobID == "web" and ClientStatus == "running"')
    same(len(lab.get(f"/v1/allocations?namespace=shop&filter={chosen}")), 1)

    # It tries these again while it reads "has non-terminal jobs".
    lab.run(job("idle", group(task()), node_pool="spare"))
    for path in ("/v1/namespace/shop", "/v1/node/pool/spare"):
        has(refusal(lab, "DELETE", path), "has non-terminal jobs")
    lab.api.call("DELETE", "/v1/job/idle?purge=true&global=false&eval_priority=0&no_shutdown_delay=false")
    for path in ("job/web?namespace=shop&purge=true", "var/a/b?namespace=shop", "node/pool/spare", "namespace/shop"):

        def attempt(path: str = path) -> str:
            answer = refusal(lab, "DELETE", f"/v1/{path}")
            assert answer.startswith("20") or "has non-terminal jobs" in answer, answer
            return answer[:2]

        becomes(attempt, "20")
        assert re.match("404 .*not found", refusal(lab, "GET", f"/v1/{path}"))
    for path in (f"token/{token['AccessorID']}", f"role/{role['ID']}", "policy/p"):
        lab.api.call("DELETE", f"/v1/acl/{path}")
        assert re.match("404 .*not found", refusal(lab, "GET", f"/v1/acl/{path}"))


@scenario
def a_pack_is_planned_run_found_and_destroyed(lab: Lab) -> None:
    lab.up()
    source = 'variable "copies" {}\n' + job("web", group(update(), "count = var.copies", task()))
    spec = parsed(lab, source, "copies = 2") | {"Meta": {"pack.name": "shop", "pack.deployment_name": "one"}}
    lab.run(job("other", block("parameterized"), group(task("true")), type="batch"))
    has(refusal(lab, "GET", "/v1/job/web"), "404 job not found")
    same(lab.api.put("/v1/validate/job", {"Job": spec} | WRITE)["Error"], "")
    planned = lab.api.put("/v1/job/web/plan", {"Job": spec, "Diff": True} | WRITE)
    same((planned["Diff"]["Type"], planned["Annotations"]["DesiredTGUpdates"]["app"]["Place"]), ("Added", 2))
    await_rollout(lab, lab.api.put("/v1/jobs", {"Job": spec, "Submission": {"Source": source, "Format": "hcl2"}}))
    same(lab.api.put("/v1/job/web/plan", {"Job": spec, "Diff": True})["Diff"]["Type"], "None")

    same({one["ID"]: one.get("Meta") for one in lab.get("/v1/jobs?meta=true")}, {"web": spec["Meta"], "other": None})
    for wanted in ('Meta["pack.name"] == "shop"', 'Meta contains "pack.name"', '"pack.deployment_name" in Meta'):
        for route in ("jobs", "jobs/statuses"):
            same([one["ID"] for one in lab.get(f"/v1/{route}?filter={quote(wanted)}")], ["web"])

    other, web = lab.get("/v1/jobs/statuses")
    same([web[key] for key in ("IsPack", "GroupCountSum", "ChildStatuses")], [True, 2, None])
    same([(one["ClientStatus"], one["DeploymentStatus"]["Healthy"]) for one in web["Allocs"]], [("running", True)] * 2)
    same((web["LatestDeployment"]["Status"], other["ChildStatuses"]), ("successful", []))
    child = lab.dispatch("other")
    becomes(lambda: [one["ChildStatuses"] for one in lab.get("/v1/jobs/statuses")], [["dead"], None])
    same([one["ID"] for one in lab.get("/v1/jobs/statuses?include_children=true")], ["other", child, "web"])

    lab.api.call("DELETE", "/v1/job/web?purge=true&global=false")
    becomes(lambda: (lab.processes("web"), lab.status("/v1/job/web")), ({}, 404))


@scenario
def the_autoscaler_scales_a_group_and_retires_a_node(lab: Lab) -> None:
    [client] = lab.up_with_acls()
    rule = block('check "cpu"', block('strategy "target-value"', target=70), query="avg_cpu")
    scaling = block("scaling", block("policy", rule, cooldown="1m"), min=1, max=3)
    lab.run(job("web", group(update(), scaling, task(cpu=70, memory=90))))
    [alloc] = lab.running("web")
    lab.api.token = secret(lab, "autoscaler", example("The autoscaler's ACL policy"))

    [stub] = lab.get("/v1/scaling/policies?namespace=*")
    same((stub["Enabled"], stub["Type"]), (True, "horizontal"))
    same(stub["Target"], {"Namespace": "default", "Job": "web", "Group": "app"})
    path = f"/v1/scaling/policy/{stub['ID']}"
    _, headers, text = lab.api.request("GET", path)
    strategy = [{"target-value": [{"target": 70}]}]
    same(
        json.loads(text)["Policy"], {"cooldown": "1m", "check": [{"cpu": [{"query": "avg_cpu", "strategy": strategy}]}]}
    )

    def scale(count: int | None, message: str) -> str:
        target = {"Target": {"Job": "web", "Group": "app"}, "Meta": {"nomad_autoscaler.count.original": 1}}
        body = {"Count": count, "Error": False, "Message": message, "PolicyOverride": False, "JobModifyIndex": 0}
        return refusal(lab, "PUT", "/v1/job/web/scale", body | target | WRITE)

    # Other jobs do not wake the watch of a policy.
    with ThreadPoolExecutor(1) as pool:
        watch = pool.submit(lab.get, f"{path}?index={headers['X-Nomad-Index']}&wait=20s")
        lab.run(job("other", group(task("true")), type="batch"))
        stays(watch.done, False, 0.5)
        has(scale(3, "up"), "200 ")
        same(watch.result(10)["ID"], stub["ID"])
    has(scale(None, "dry run"), "200 ")
    has(scale(4, "too far"), "400 ", "maximum")
    becomes(lambda: [lab.job("web", "/scale")["TaskGroups"]["app"][key] for key in ("Desired", "Running")], [3, 3])
    events = lab.job("web", "/scale")["TaskGroups"]["app"]["Events"]
    same(
        [(one["Message"], one["Count"], one["Time"] > 0) for one in events], [("dry run", None, True), ("up", 3, True)]
    )

    usage = lab.get(f"/v1/client/allocation/{alloc['ID']}/stats")["ResourceUsage"]
    assert usage["MemoryStats"]["RSS"] > 0 and "TotalTicks" in usage["CpuStats"], usage
    # What 1.6 reads, and what later releases do.
    node = lab.get(f"/v1/node/{alloc['NodeID']}")
    same((node["Resources"]["CPU"], node["NodeResources"]["Cpu"]["CpuShares"]), (100_000, 100_000))
    same((node["Reserved"]["MemoryMB"], node["ReservedResources"]["Memory"]["MemoryMB"]), (0, 0))
    held = next(one for one in lab.get(f"/v1/node/{node['ID']}/allocations") if one["ID"] == alloc["ID"])
    same([(one["CPU"], one["MemoryMB"]) for one in (held["Resources"], held["TaskResources"]["main"])], [(70, 90)] * 2)
    newer = held["AllocatedResources"]["Tasks"]["main"]
    same((newer["Cpu"]["CpuShares"], newer["Memory"]["MemoryMB"]), (70, 90))

    drain = {"NodeID": node["ID"], "DrainSpec": {"Deadline": 10**8, "IgnoreSystemJobs": False}, "MarkEligible": False}
    lab.api.put(f"/v1/node/{node['ID']}/drain", drain | {"Meta": {"drained_by": "nomad-autoscaler"}})
    becomes(lambda: lab.node(client)["LastDrain"]["Status"], "complete")
    same(lab.node(client)["LastDrain"]["Meta"], {"drained_by": "nomad-autoscaler"})
    client.stop()
    lab.api.put(f"/v1/node/{node['ID']}/purge")
    becomes(lambda: lab.get("/v1/nodes"), [])

    lab.cli("job", "stop", "-detach", "web")
    same(lab.job("web", "/scale")["JobStopped"], True)
    lab.cli("job", "stop", "-detach", "-purge", "web")
    for gone in (path, "/v1/job/web/scale"):
        assert re.match("404 .*not found", refusal(lab, "GET", gone))
    lab.api.token = lab.token


@scenario
def lacking_routes_name_their_feature(lab: Lab) -> None:
    """Each in docs/unsupported.md does, with no token. An unknown path does not."""
    lab.up_with_acls(0)
    table = (DOCS / "unsupported.md").read_text().partition("## In the API")[2]
    rows = re.findall(r"^\| (.+) \| `(.+)` \|$", table, re.M)
    assert len(rows) > 15
    lab.api.token = ""
    for feature, routes in rows:
        for route in routes.split(", "):
            has(refusal(lab, *route.split()).lower(), "501 ", feature.lower(), "not supported")
    lab.api.token = lab.token
    has(refusal(lab, "GET", "/v1/quotation"), "404 no such endpoint")
    same([lab.get(f"/v1/{kind}?type=csi&node_id={NOBODY}") for kind in ("volumes", "plugins")], [[], []])
    assert not any(lab.api.put("/v1/search", {"Prefix": "a", "Context": "volumes"})["Matches"].values())

    for count in (1, 2, 3):
        lab.run(job("web", group(task(), count=count)))
    diffs = lab.job("web", "/versions?diffs=true&diff_version=0")["Diffs"]
    same([one["Type"] for one in diffs], ["Edited", "Edited", "None"])
    has(refusal(lab, "GET", "/v1/job/web/versions?diffs=true&diff_tag=a"), "400 ", "diff_tag")
