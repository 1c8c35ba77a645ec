"""Every page of the web UI, in Chromium, on a large cluster."""

import json
import re
import sys
from functools import partial
from statistics import median
from urllib.parse import quote

import load
from catalogue import Figures, case
from harness.browser import WEB, tour
from harness.checks import becomes
from harness.cluster import Agent
from harness.lab import Json
from nodes import server_with_nodes
from trial import STORED, Trial, group_of, parallel, submit, task_of

PATIENCE = 300
JOB_TABS = ("allocations", "versions", "deployments", "evaluations", "services", "definition", "edit")
TALKATIVE = "seq -f 'line %g of a log that is far longer than a page should fetch' 200000; touch local/{1..5000}; "


def simulated_job(trial: Trial, count: int, **fields: object) -> Json:
    job = trial.job(count=count, **fields)
    task_of(job)["Resources"] = {"CPU": 50, "MemoryMB": 64}
    return job


def crowd(trial: Trial, server: Agent) -> tuple[Json, Json]:
    """Returns the largest job, and the parent."""
    big, parent = simulated_job(trial, trial.size(10_000)), simulated_job(trial, 1, **STORED)
    jobs = [*(simulated_job(trial, 100) for _ in range(trial.size(1000))), big]
    parallel(partial(submit, server), [*jobs, parent])
    children = trial.size(30_000)
    load.write(trial, server.address, f"/v1/job/{parent['ID']}/dispatch", {"Meta": {"key": "@"}}, count=children)
    parallel(lambda n: server.put(f"/v1/var/app/key{n}", {"Items": {"a": "b"}}), range(trial.size(1000)))
    wanted = sum(group_of(job)["Count"] for job in jobs) + children

    def is_settled() -> bool:
        seen = server.get("/v1/browse/overview")
        counts = seen["Allocations"]
        return "pending" not in counts and sum(counts.values()) >= wanted and not seen["Deployments"]

    becomes(is_settled, True, PATIENCE)
    return big, parent


def real_allocation(trial: Trial, server: Agent) -> str:
    """One with a long log, many files and a service, on a real node."""
    trial.cluster.add_client(datacenter="real")
    job = trial.job(then=TALKATIVE + "touch done; exec sleep 86400", Datacenters=["real"])
    task_of(job)["LogConfig"]["MaxFileSizeMB"] = 8
    group_of(job)["EphemeralDisk"]["SizeMB"] = 100
    group_of(job)["Services"] = [{"Name": "chatter", "Provider": "nomad"}]
    submit(server, job)
    (alloc,) = trial.cluster.running(job["ID"])
    becomes(lambda: trial.cluster.cat(alloc, "main/done"), "")
    return str(alloc["ID"])


def pages_of(server: Agent, big: Json, parent: Json, alloc: str) -> dict[str, str]:
    def first(table: str) -> str:
        return str(server.get(f"/v1/browse/{table}")["Rows"][0]["ID"])

    job, node = f"/jobs/{big['ID']}@default", "/clients/" + first("nodes?sort=cpu")
    child = quote(first(f"jobs?parent={parent['ID']}"), safe="")
    return {
        "overview": "/",
        "topology": "/topology",
        "jobs": "/jobs",
        "job": job,
        **{f"job_{tab}": f"{job}/{tab}" for tab in JOB_TABS},
        "parent": f"/jobs/{parent['ID']}@default",
        "child": f"/jobs/{child}@default",
        "editor": "/jobs/run",
        "deployments": "/deployments",
        "deployment": "/deployments/" + first(f"deployments?job={big['ID']}"),
        "evaluations": "/evaluations",
        "evaluation": "/evaluations/" + first(f"evaluations?job={big['ID']}&reverse=true"),
        "allocations": "/allocations",
        "allocations_found": "/allocations?search=node1",
        "allocation": f"/allocations/{alloc}",
        "logs": f"/allocations/{alloc}/logs",
        "files": f"/allocations/{alloc}/files?path=main/local",
        "terminal": f"/allocations/{alloc}/terminal",
        "nodes": "/clients",
        "node": node,
        **{f"node_{tab}": f"{node}/{tab}" for tab in ("details", "events")},
        "servers": "/servers",
        "server": f"/servers/{server.name}.global",
        "services": "/services",
        "service": "/services/chatter@default",
        "variables": "/variables?prefix=app/",
        "variable": "/variables/var/app%2Fkey0@default",
        "new_variable": "/variables/new",
        "why": f"/why?kind=job&id={big['ID']}",
        "actors": "/actors",
        "actor": f"/actors/actor?path=leader/job/default/{big['ID']}",
        "token": "/settings/tokens",
    }


def check_complete(pages: dict[str, str]) -> None:
    """Fails if the UI has a route that no page here takes."""
    for file in WEB.glob("src/pages/*/routes.tsx"):
        for route in re.findall(r'path: "([^"]+)"', file.read_text()):
            pattern = re.sub(r"/:\w+\+?", "/[^/]+", re.sub(r"/:\w+[?*]", "(/.+)?", route))
            assert any(re.fullmatch(pattern, path.partition("?")[0]) for path in pages.values()), f"{route} is left out"


@case(
    "web",
    "Every page, with 1,000 nodes, 1,000 jobs of 100 allocations, one of 10,000, and a parent of 30,000 children",
    among="wide",
    troupe_only=True,
)
def web(trial: Trial) -> Figures:
    """Each page is loaded anew, and its data is counted until half a second after it has shown."""
    server, _ = server_with_nodes(trial, trial.size(1000))
    trial.cluster.api = server
    alloc = real_allocation(trial, server)
    pages = pages_of(server, *crowd(trial, server), alloc)
    check_complete(pages)
    tour(trial.cluster, {name: f"/ui{path}" for name, path in pages.items()}, [], linger=trial.period(0.5))
    seen = json.loads((trial.folder / "figures.json").read_text())
    for name, page in seen.items():
        print(f"{name:20}{page['ms']:6.0f} ms{page['kb']:7.1f} KB", file=sys.stderr)
    times = [page["ms"] for page in seen.values()]
    return {"median_ms": median(times), "slowest_ms": max(times), "largest_kb": max(p["kb"] for p in seen.values())}
