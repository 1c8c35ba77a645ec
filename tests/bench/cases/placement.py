"""The scheduler: one server, many simulated nodes, and no task that runs."""

import time
from collections import Counter
from contextlib import suppress
from functools import partial
from statistics import mean
from typing import Any

from catalogue import Figures, case, wide
from harness.checks import same
from harness.cluster import Agent
from harness.lab import Json
from machine import cpu_ms, memory_mb
from nodes import RACKS, placed, server_with_nodes
from trial import Trial, deploy, group_of, parallel, submit, task_of, timed, watch

GROUP = 100


@case("system", "a system job on 1,000 nodes", Type="system")
@case(
    "spread",
    "as `binpack`, with a spread and a constraint",
    Spreads=[{"Attribute": "${meta.rack}", "Weight": 100}],
    Constraints=[{"LTarget": "${meta.disk}", "Operand": "=", "RTarget": "ssd"}],
)
@case("binpack", "200 jobs of 100 allocations, on 1,000 simulated nodes")
def place(trial: Trial, **fields: Any) -> Figures:
    """Fills about half of the cluster. At the trial's limit, whatever is placed by then is rated."""
    system = fields.get("Type") == "system"
    server, nodes = server_with_nodes(trial, max(trial.size(1000), 5 * RACKS))
    jobs = [trial.job(count=1 if system else GROUP, **fields) for _ in range(1 if system else trial.size(200))]
    for job in jobs:
        task_of(job)["Resources"] = {
            "CPU": trial.random.choice([100, 250, 500, 1000]),
            "MemoryMB": trial.random.choice([128, 256, 512, 1024, 2048]),
        }
    each = len(nodes) if system else GROUP
    memory, cpu, began = memory_mb(server), cpu_ms(), time.monotonic()
    parallel(partial(submit, server), jobs)
    with suppress(TimeoutError):
        for job in jobs:
            left = began + trial.limit - time.monotonic()
            watch(server, f"/v1/job/{job['ID']}/summary", lambda summary: placed(summary) >= each, left)
    counts = {j["ID"]: placed(j["JobSummary"]) for j in server.get("/v1/jobs")}
    seconds, total = time.monotonic() - began, sum(counts.values())
    assert total >= each, f"{total} allocations after {seconds:.0f} s"
    figures = {
        "placements_per_s": total / seconds,
        "placed_share": total / each / len(jobs),
        "cpu_ms_per_alloc": (cpu_ms() - cpu) / total,
        "pss_kb_per_alloc": (memory_mb(server) - memory) * 1024 / total,
    }
    return figures | verify(server, nodes, jobs, counts, each)


def verify(server: Agent, nodes: dict[str, Json], jobs: list[Json], counts: dict[str, int], each: int) -> Figures:
    """Checks the placements against what was asked, not against the server's own sums, and rates them."""
    used: dict[str, Counter[str]] = {}
    fullest_racks = []
    for job in (job for job in jobs if counts[job["ID"]]):
        allocs = server.get(f"/v1/job/{job['ID']}/allocations")
        distinct = {a["NodeID" if job["Type"] == "system" else "Name"] for a in allocs if a["DesiredStatus"] == "run"}
        assert counts[job["ID"]] <= len(allocs) == len(distinct) <= each, f"{job['ID']} has wrong allocations"
        metas = [nodes[a["NodeID"]]["Meta"] for a in allocs]
        assert "Constraints" not in job or all(m["disk"] == "ssd" for m in metas), f"{job['ID']} broke its constraint"
        if len(allocs) == each:
            fullest_racks.append(max(Counter(m["rack"] for m in metas).values()))
        for alloc in allocs:
            used.setdefault(alloc["NodeID"], Counter()).update(task_of(job)["Resources"])
    held = 0
    for node, taken in used.items():
        has = nodes[node]["NodeResources"]
        fits = taken["CPU"] <= has["Cpu"]["CpuShares"] and taken["MemoryMB"] <= has["Memory"]["MemoryMB"]
        assert fits, f"{nodes[node]['Name']} is overcommitted: {taken}"
        held += has["Cpu"]["CpuShares"]
    figures = {}
    # 1 is perfect for both. Packing can be compared only between finished runs.
    if jobs[0]["Type"] != "system" and min(counts.values()) == each:
        figures["cpu_held_over_asked"] = held / sum(taken["CPU"] for taken in used.values())
    if "Spreads" in jobs[0]:
        figures["fullest_rack_over_even"] = mean(fullest_racks) / (each / RACKS)
        assert figures["fullest_rack_over_even"] < 1.6, "the spread had no effect"  # Chance gives 1.9.
    return figures


@wide("plan", "`job plan` for a count of {}, on a twentieth as many nodes", 1000)
def plan(trial: Trial, count: int) -> Figures:
    server, _ = server_with_nodes(trial, count // 20 + 1)
    job = trial.job(count=count)

    def planned(change: str) -> None:
        reply = server.put(f"/v1/job/{job['ID']}/plan", {"Job": job, "Diff": True}, seconds=trial.limit)
        same(reply["Annotations"]["DesiredTGUpdates"]["group"][change], count)
        assert not reply["FailedTGAllocs"], reply["FailedTGAllocs"]

    group_of(job)["Update"] = {"MaxParallel": 0}
    new = timed(lambda: planned("Place"))
    submit(server, job)
    watch(server, f"/v1/job/{job['ID']}/summary", lambda summary: placed(summary) == count)
    task_of(job)["Env"]["RELEASE"] = "next"
    return {"new_job_ms": 1e3 * new, "changed_job_ms": 1e3 * timed(lambda: planned("DestructiveUpdate"))}


# Nomad's simulated nodes report no health.
@wide("wide_rollout", "a rollout of {} simulated allocations, in 20 steps of 0.1 s", 1000, troupe_only=True)
def wide_rollout(trial: Trial, count: int) -> Figures:
    server, _ = server_with_nodes(trial, count // 20 + 1)
    job = trial.job(count=count)
    healthy = int(trial.period(0.1) * 1e9)
    group_of(job)["Update"] = {"MaxParallel": count // 20 or 1, "MinHealthyTime": healthy, "HealthCheck": "task_states"}
    deploy(server, job, 0)
    task_of(job)["Env"]["RELEASE"] = "next"
    cpu, seconds = cpu_ms(), timed(lambda: deploy(server, job, 1))
    cpu = cpu_ms() - cpu
    allocs = server.get(f"/v1/job/{job['ID']}/allocations")
    same([a["JobVersion"] for a in allocs if a["ClientStatus"] == "running"], [1] * count)
    return {"successful_s": seconds, "cpu_ms_per_alloc": cpu / count}
