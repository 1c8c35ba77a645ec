"""What the web UI reads: the tables under /v1/browse, and /v1/watch."""

import json
import signal
import time
from typing import Any
from urllib.parse import quote, urlencode

from harness import showcase
from harness.checks import becomes, has, same, until
from harness.cluster import Agent
from harness.jobs import NO_RETRY, block, group, job, task
from harness.lab import Json, Lab, scenario
from harness.services import BUILT_IN, service
from harness.tokens import Stream, can, put_policy, secret, text, variables


def table(lab: Lab, name: str, **query: object) -> Json:
    return dict(lab.get(f"/v1/browse/{name}?{urlencode(query)}"))


def column(lab: Lab, name: str, field: str = "ID", **query: object) -> list[Any]:
    return [row[field] for row in table(lab, name, **query)["Rows"] or []]


class Watch(Stream):
    """Keeps each view as the stream's lines build it up."""

    def __init__(self, via: Agent, token: str, *views: str) -> None:
        super().__init__(via, token, "/v1/watch?" + urlencode({"view": views}, doseq=True))

    def updates(self, view: int) -> list[Json]:
        return [line for line in map(json.loads, self.text.split("\n")[:-1]) if line.get("View") == view]

    def view(self, number: int) -> Any:
        body: Any = None
        for update in self.updates(number):
            old, body = body, update.get("Body", update.get("Status"))
            if isinstance(body, dict) and body.get("Rows"):
                runs = [old["Rows"][row[0] : row[1]] if isinstance(row, list) else [row] for row in body["Rows"]]
                body["Rows"] = [row for run in runs for row in run]
        return body


def _check_overview(lab: Lab) -> None:
    def attention() -> list[tuple[str, str, int]]:
        return [(i["Problem"], i["Name"], i["Count"]) for i in table(lab, "overview", namespace="*")["Attention"]]

    expected = [("down", "west-09", 0), ("blocked", "trainer", 3), ("blocked", "ledger", 2)]
    expected += [("failing", name, 1) for name in ("billing", "import")] + [("promotion", "api", 1)]
    becomes(attention, expected)
    becomes(lambda: table(lab, "jobs", id="import")["Rows"][0]["State"], "failed", 60)
    overview = table(lab, "overview", namespace="*")
    same(overview["Nodes"], {"ready": 17, "ineligible": 1, "down": 1})
    same(overview["Jobs"], table(lab, "jobs", namespace="*")["Counts"])
    live = [a for a in lab.get("/v1/allocations?resources=true") if a["ClientStatus"] in ("pending", "running")]
    same(sum(overview["Allocations"].get(status, 0) for status in ("pending", "running")), len(live))
    disks = sum(a["AllocatedResources"]["Shared"]["DiskMB"] for a in live)
    same(overview["Capacity"]["DiskMB"]["Used"], disks)


def _check_jobs(lab: Lab) -> None:
    states = dict(zip(column(lab, "jobs"), column(lab, "jobs", "State"), strict=True))
    same(list(states), sorted(j["ID"] for j in lab.get("/v1/jobs") if not j["ParentID"]))
    same([states[name] for name in ("trainer", "reindex", "shop")], ["blocked", "complete", "running"])
    same(column(lab, "jobs", type="periodic,system"), ["backup", "log-shipper"])
    same(column(lab, "jobs", search="SHIP log"), ["log-shipper"])
    blocked = table(lab, "jobs", namespace="*", status="blocked")
    same((blocked["Total"], sum(blocked["Counts"].values())), (2, len(states) + 1))
    (api,) = table(lab, "jobs", id="api")["Rows"]
    same((api["Desired"], api["Allocations"]["Running"], api["Deployment"]["NeedsPromotion"]), (24, 26, True))

    children = [j["ID"] for j in sorted(lab.children("thumbnail"), key=lambda j: -j["CreateIndex"])]
    same(column(lab, "jobs", parent="thumbnail"), children)
    same(column(lab, "jobs", parent="thumbnail", offset=1, per_page=1), children[1:2])
    same(column(lab, "jobs", parent="thumbnail", reverse=True, per_page=2), children[:0:-1])
    same(table(lab, "jobs", parent="thumbnail")["Counts"], {"complete": 3})

    evaluations = sorted(lab.job("api", "/evaluations"), key=lambda e: (-e["CreateIndex"], e["ID"]))
    same(column(lab, "evaluations", job="api"), [e["ID"] for e in evaluations])
    same(column(lab, "evaluations", "JobID", status="blocked"), ["trainer"])
    same(column(lab, "deployments", "JobVersion", job="api"), [1, 0])

    _, headers, newest = lab.api.request("GET", "/v1/job/api/versions?per_page=1&diffs=true&brief=true")
    (version,), (diff,) = json.loads(newest)["Versions"], json.loads(newest)["Diffs"]
    same((version["Version"], version["TaskGroups"], diff["Type"]), (1, None, "Edited"))
    assert b'"None"' not in newest and b"1.5.0" in newest
    older = lab.job("api", f"/versions?next_token={headers['X-Nomad-NextToken']}")["Versions"]
    same([each["Version"] for each in older], [0])


def _check_allocations(lab: Lab) -> None:
    running = {"job": "queue", "status": "running", "sort": "name", "per_page": 25}
    pages = [column(lab, "allocations", "Name", offset=n, **running) for n in (0, 25, 50)]
    same([name for page in pages for name in page], [f"queue.worker[{n}]" for n in range(60)])
    rollout = table(lab, "allocations", job="api", version=1)
    same([(a["Canary"], a["Healthy"]) for a in rollout["Rows"]], [(True, True)] * 2)
    cohorts = [(g["JobVersion"], g["Canary"]) for g in rollout["Groups"] for _ in range(g["Count"])]
    same(cohorts, [(0, False)] * 24 + [(1, True)] * 2)
    same(table(lab, "allocations", deployment=lab.job("api", "/deployment")["ID"])["Rows"], rollout["Rows"])
    (billing,) = table(lab, "allocations", search="billing")["Rows"]
    same((billing["Tasks"], billing["Restarts"]), (["main"], 1))
    has(billing["LastEvent"], "restart")

    shop = lab.allocs("shop")[0]
    listing = f"/v1/client/fs/ls/{shop['ID']}?path=alloc/logs"
    _, headers, first = lab.api.request("GET", f"{listing}&per_page=3")
    rest = lab.get(f"{listing}&next_token={headers['X-Nomad-NextToken']}")
    same([f["Name"] for f in json.loads(first) + rest], [f["Name"] for f in lab.get(listing)])
    same(len(json.loads(first)), 3)


def _check_nodes(lab: Lab) -> None:
    nodes = table(lab, "nodes", sort="cpu")
    same(nodes["Datacenters"], {"dc1": 2, "east": 8, "west": 9})
    fullness = [n["CPU"]["Used"] / n["CPU"]["Total"] for n in nodes["Rows"]]
    same(fullness, sorted(fullness, reverse=True))
    fullest = nodes["Rows"][0]
    held = lab.get(f"/v1/node/{fullest['ID']}/allocations")
    same(fullest["CPU"]["Used"], sum(a["Resources"]["CPU"] for a in held))
    same(table(lab, "nodes", search=fullest["ID"])["Rows"], [fullest])
    same(sorted(column(lab, "allocations", node=fullest["ID"], per_page=200)), sorted(a["ID"] for a in held))

    chart = table(lab, "map")
    same([(run["Name"], run["Nodes"]) for run in chart["Datacenters"]], list(nodes["Datacenters"].items()))
    (tile,) = (each for each in chart["Rows"] if each["ID"] == fullest["ID"])
    same(sorted(cell["ID"] for cell in tile["Allocations"]), sorted(a["ID"] for a in held))
    assert abs(tile["CPU"] - 100 * fullness[0]) <= 0.5


@scenario
def tables_agree_with_the_whole_lists(lab: Lab) -> None:
    lab.up(0, server=showcase.HEARTBEATS)
    showcase.fill(lab)
    for check in (_check_overview, _check_jobs, _check_allocations, _check_nodes):
        check(lab)
    same(column(lab, "services", "Name", status="failing"), ["mailer"])
    same(column(lab, "services", "Instances", search="public"), [2])
    same(column(lab, "variables", "Path"), ["nomad/", "teams/", "motd"])
    same(column(lab, "variables", "Variables", prefix="nomad/jobs/"), [1, 0, 0])
    for query, complaint in {
        "jobs?status=sleepy": 'cannot be "sleepy"',
        "nodes?sort=age": "name, cpu, memory",
        "allocations?per_page=201": "200 at most",
        "map?offset=-1": "whole number",
    }.items():
        status, _, body = lab.api.request("GET", f"/v1/browse/{query}")
        same(status, 400)
        has(body.decode(), complaint)
    same(table(lab, "allocations", offset=2**64 - 1)["Rows"], None)


@scenario
def children_come_under_their_parent_until_it_goes(lab: Lab) -> None:
    lab.up()
    lab.run(job("étude", block("parameterized"), group(task("exit 1"), NO_RETRY), type="batch"))
    children = [lab.dispatch("étude") for _ in range(3)]
    becomes(lambda: table(lab, "jobs", parent="étude")["Counts"], {"failed": 3})
    (item,) = table(lab, "overview")["Attention"]
    same((item["Problem"], item["Name"], item["ID"], item["Count"]), ("failing", "étude", children[-1], 3))
    same(column(lab, "jobs", search="ÉTU"), ["étude"])
    same(table(lab, "allocations", job="étude")["Total"], 0)
    lab.api.call("DELETE", f"/v1/job/{quote('étude')}?purge=true")
    same(column(lab, "jobs"), sorted(j["ID"] for j in lab.get("/v1/jobs")))


@scenario
def nothing_shows_of_what_a_token_cannot_read(lab: Lab) -> None:
    lab.up_with_acls()
    lab.api.put("/v1/namespace/hush", {"Name": "hush"})
    reader = secret(lab, "reader", can("list-jobs", "read-job"), block("node", policy="read"))
    tenant = secret(lab, "tenant", can("list-jobs", "read-job"), variables("*", "list"))
    lab.run(job("open", group(task())))
    lab.deployed("open", 0)
    names = ("overview", "jobs", "allocations", "evaluations", "deployments", "nodes", "map", "services", "variables")

    def sights(token: str) -> list[str]:
        return [text(lab.api, token, f"/v1/browse/{name}?namespace=*") for name in names]

    before = sights(reader), sights(tenant)
    hidden = (group(service(name="hush", **BUILT_IN), task(cpu=500)), group(task(memory=10**6), name="vast"))
    lab.run(job("hush", *hidden), "-namespace=hush")
    lab.api.put("/v1/var/hush?namespace=hush", {"Items": {"a": "b"}})
    becomes(
        lambda: [name for name, seen in zip(names, sights(lab.token), strict=True) if "hush" not in seen], ["nodes"]
    )
    same((sights(reader), sights(tenant)), before)
    overview = json.loads(before[1][0])
    same((overview["Nodes"], overview["Capacity"], overview["Jobs"]), (None, None, {"running": 1}))
    (hush,) = table(lab, "deployments", namespace="hush")["Rows"]
    asked = f"/v1/browse/allocations?namespace=*&deployment={hush['ID']}"
    same((lab.get(asked)["Total"], json.loads(text(lab.api, tenant, asked))["Total"]), (1, 0))

    watch = Watch(lab.api, tenant, "/v1/job/open", "/v1/job/hush?namespace=hush", "/v1/browse/nodes")
    becomes(lambda: [watch.view(0)["ID"], watch.view(1), watch.view(2)], ["open", 403, 403])
    put_policy(lab, "tenant", can("read-job", space="hush"))
    becomes(lambda: [watch.view(0), watch.view(1)["ID"]], [403, "hush"])
    same(lab.status("/v1/watch?view=/v1/jobs", token="wrong"), 403)


@scenario
def a_watch_sends_only_what_changes(lab: Lab) -> None:
    lab.up(0, servers=3)
    gateway = lab.add_gateway(lab.servers)
    showcase.simulate(lab, [f"east-{number}" for number in range(20)])
    views = ["/v1/browse/map", "/v1/job/web/summary", "/v1/var/count", "/v1/browse/allocations?job=web"]
    watch = Watch(gateway, "", *views)
    becomes(lambda: [watch.view(0)["Total"], watch.view(1), watch.view(2)], [20, 404, 404])

    lab.run(job("web", group(task())))
    lab.deployed("web", 0)
    for number in (0, 1, 3):
        becomes(lambda n=number: watch.view(n) == lab.get(views[n]), True)
    changes = [[row for row in update["Body"]["Rows"] if isinstance(row, dict)] for update in watch.updates(0)]
    same([len(rows) for rows in changes], [20] + [1] * (len(changes) - 1))

    began, quiet = time.monotonic(), len(watch.updates(0))
    for number in range(200):
        lab.api.put("/v1/var/count", {"Items": {"n": f'{number}]}},"Rows":[{{'}})
    becomes(lambda: watch.view(2), lab.get("/v1/var/count"))
    assert len(watch.updates(2)) <= 2 + 4 * (time.monotonic() - began)
    same(len(watch.updates(0)), quiet)

    for query in ("", "view=/v1/why", "view=/v1/watch", "view=/v1/jobs%3Fregion=mars", "view=/v1/jobs&" * 17):
        same(lab.status(f"/v1/watch?{query}"), 400)
    lab.leader().stop(signal.SIGTERM)
    until(lambda: not watch.is_alive(), "end of the stream")


@scenario
def a_view_that_is_too_large_is_given_up(lab: Lab) -> None:
    lab.up(0)
    text = job("vast", block("parameterized"), group(task()), type="batch")
    vast = lab.api.put("/v1/jobs/parse", {"JobHCL": text})
    for letter in "abcde":
        lab.api.put("/v1/jobs", {"Job": vast | {"Meta": {"note": letter * 900_000}}})
    watch = Watch(lab.api, "", "/v1/job/vast/versions", "/v1/job/vast")
    becomes(lambda: (watch.view(0), watch.view(1)["Version"]), (400, 4))
    lab.api.call("DELETE", "/v1/job/vast?purge=true")
    becomes(lambda: watch.view(1), 404)
    same([update["Error"] for update in watch.updates(0)], ["a view may be 4 MiB: ask for a page"])
