"""A million allocations on one server: placing them, losing nodes, and restarting."""

import time
from functools import partial
from statistics import median

from catalogue import Figures, case
from harness.checks import has, same, until
from harness.cluster import Agent
from harness.lab import Json
from machine import cpu_ms, memory_mb
from nodes import await_ready, make_node, placed, simulate
from trial import Trial, fetch, parallel, submit, task_of, timed, watch

GROUP = 100
PATIENCE = 600


@case("scale", "10,000 jobs of 100 allocations, on 10,000 simulated nodes", among="large", troupe_only=True)
def scale(trial: Trial) -> Figures:
    """Heartbeats are at their defaults. A tenth of the nodes have a simulator of their own, to be killed."""
    server = trial.server()
    nodes = [make_node(trial, number) for number in range(trial.size(10_000))]
    doomed = nodes[::10]
    simulator = simulate(trial, server, doomed)
    simulate(trial, server, [node for number, node in enumerate(nodes) if number % 10])
    await_ready(server, len(nodes))

    jobs = [small_job(trial, GROUP) for _ in range(trial.size(10_000))]
    figures = place(server, jobs)
    figures |= look(trial, server, jobs[len(jobs) // 2])
    same(down(server), [])
    simulator.kill()
    figures |= repair(server, doomed, GROUP * len(jobs))
    figures |= restart(trial, server, GROUP * len(jobs))
    same(sorted(node["ID"] for node in down(server)), sorted(node["ID"] for node in doomed))
    same(total(server, "Lost"), figures["lost_allocs"])
    return figures


def small_job(trial: Trial, count: int) -> Json:
    job = trial.job(count=count)
    task_of(job)["Resources"] = {"CPU": 100, "MemoryMB": 128}
    return job


def total(server: Agent, state: str) -> int:
    return sum(job["JobSummary"]["Summary"]["group"][state] for job in server.get("/v1/jobs", seconds=PATIENCE))


def settled(server: Agent, running: int) -> float:
    """Returns when a job last changed. Reading them all is too dear to do while they still change."""
    index, changed = None, time.monotonic()
    deadline = changed + PATIENCE
    while time.monotonic() - changed < 2 or total(server, "Running") != running:
        assert time.monotonic() < deadline, f"{running} allocations never ran at once"
        time.sleep(0.1)
        if (seen := server.request("GET", "/v1/jobs?per_page=1")[1]["X-Nomad-Index"]) != index:
            index, changed = seen, time.monotonic()
    return changed


def down(server: Agent) -> list[Json]:
    """A node whose heartbeats lapsed even once has lost its allocations, which `Lost` shows."""
    return [node for node in server.get("/v1/nodes", seconds=PATIENCE) if node["Status"] == "down"]


def place(server: Agent, jobs: list[Json]) -> Figures:
    def submit_and_wait(job: Json) -> float:
        submit(server, job)
        watch(server, f"/v1/job/{job['ID']}/summary", lambda summary: placed(summary) == GROUP, PATIENCE)
        return time.monotonic()

    cpu, began = cpu_ms(), time.monotonic()
    times = [began, *sorted(parallel(submit_and_wait, jobs, 16))]
    tenth = max(1, len(jobs) // 10)
    last = f"/v1/job/{jobs[-1]['ID']}/deployment"
    watch(server, last, lambda deployment: deployment["Status"] == "successful", PATIENCE)
    settled(server, GROUP * len(jobs))
    return {
        "placed_s": times[-1] - began,
        "end_rate_share": (times[tenth] - began) / (times[-1] - times[-1 - tenth]),
        "cpu_ms_per_alloc": (cpu_ms() - cpu) / GROUP / len(jobs),
        "pss_mb": memory_mb(server),
    }


def look(trial: Trial, server: Agent, job: Json) -> Figures:
    def median_ms(work: partial[object]) -> float:
        return 1e3 * median(timed(work) for _ in range(5))

    def page(kind: str, size: int = 100) -> partial[object]:
        # A new size each time, so that no reply comes from a cache.
        sizes = iter(range(size, 2 * size))
        return partial(lambda: fetch(server, f"/v1/{kind}?per_page={next(sizes)}"))

    has(trial.cli(server, "job", "status", job["ID"]).decode(), "running")
    return {
        **{f"{kind}_page_ms": median_ms(page(kind)) for kind in ("allocations", "jobs", "nodes", "evaluations")},
        "why_ms": median_ms(partial(trial.cli, server, "why", job["ID"])),
        "job_status_ms": median_ms(partial(trial.cli, server, "job", "status", job["ID"])),
    }


def repair(server: Agent, doomed: list[Json], wanted: int) -> Figures:
    """Times from when the last node was marked down until every replacement is reported running."""
    for node in doomed:
        watch(server, f"/v1/node/{node['ID']}", lambda seen: seen["Status"] == "down", PATIENCE)
    marked = time.monotonic()
    changed = settled(server, wanted)
    return {"repair_s": changed - marked, "lost_allocs": total(server, "Lost")}


def restart(trial: Trial, server: Agent, running: int) -> Figures:
    server.stop()
    began = time.monotonic()
    server.start()
    job = small_job(trial, 1)
    path = f"/v1/job/{job['ID']}/summary"
    until(lambda: submit(server, job), "write", PATIENCE, 0.005)
    written = time.monotonic()
    watch(server, path, placed, PATIENCE)
    figures = {"restart_write_s": written - began, "restart_place_s": time.monotonic() - began}

    def awake() -> float:
        gauges = server.get("/v1/metrics", seconds=PATIENCE)["Gauges"]
        return sum(g["Value"] for g in gauges if g["Name"] == "troupe.actors" and g["Labels"]["kind"] == "allocation")

    until(lambda: awake() > running, "every allocation's actor", PATIENCE, 1)
    return figures | {"restart_awake_s": time.monotonic() - began, "restart_pss_mb": memory_mb(server)}
