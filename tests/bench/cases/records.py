"""Many stored records: a parent's children, garbage and snapshots."""

import time
from functools import partial

import load
from catalogue import Figures, wide
from harness.checks import has, same, until
from machine import cpu_ms
from nodes import placed, server_with_nodes
from trial import STORED, Trial, parallel, submit, timed, watch


@wide("children", "a parent with {} children, which find no node", 10_000)
def children(trial: Trial, count: int) -> Figures:
    """At the trial's limit, the children so far are rated, and the other figures are left out."""
    server = trial.server()
    submit(server, job := trial.job(**STORED))
    path = f"/v1/job/{job['ID']}"
    done = load.write(trial, server.address, f"{path}/dispatch", {"Meta": {"key": "@"}}, count=count)
    watch(server, f"{path}/summary", lambda summary: sum(summary["Children"].values()) >= done.replies)
    figures = {"dispatches_per_s": done.per_s}
    if done.replies == count:
        figures["one_more_ms"] = trial.median_ms(lambda _: server.put(f"{path}/dispatch", {}), 21)
        status = partial(trial.cli, server, "job", "status", job["ID"])
        figures["job_status_ms"] = trial.median_ms(lambda _: has(status().decode(), f"{job['ID']}/dispatch-"), 3)
    return figures


@wide("gc", "`system gc` with {} stopped jobs of 10 allocations", 200)
def collection(trial: Trial, count: int) -> Figures:
    server, _ = server_with_nodes(trial, count // 10 + 1)
    jobs = [trial.job(count=10, Update={"MaxParallel": 0}) for _ in range(count)]
    parallel(partial(submit, server), jobs)
    until(lambda: all(placed(j["JobSummary"]) == 10 for j in server.get("/v1/jobs")), "placements", trial.limit, 0.2)
    parallel(lambda job: server.call("DELETE", f"/v1/job/{job['ID']}"), jobs)

    def stopped() -> bool:
        listed = server.get("/v1/jobs")
        return all(j["Status"] == "dead" and not j["JobSummary"]["Summary"]["group"]["Running"] for j in listed)

    until(stopped, "end of every job", trial.limit, 0.2)
    cpu, began = cpu_ms(), time.monotonic()
    server.put("/v1/system/gc", seconds=trial.limit)
    until(lambda: not server.get("/v1/jobs?per_page=1"), "collection", trial.limit, 0.005)
    seconds, cpu = time.monotonic() - began, cpu_ms() - cpu
    same(server.get("/v1/allocations"), [])
    return {"jobs_per_s": count / seconds, "cpu_ms_per_job": cpu / count}


@wide("snapshot", "`operator snapshot` of {} jobs", 2000)
def snapshot(trial: Trial, count: int) -> Figures:
    server = trial.server()
    load.fill(trial, server, trial.job(**STORED), count)
    save = timed(lambda: trial.cli(server, "operator", "snapshot", "save", "state.snap"))
    (later,) = trial.store(server, 1)
    restore = timed(lambda: trial.cli(server, "operator", "snapshot", "restore", "state.snap"))
    restored = {job["ID"] for job in until(lambda: server.get("/v1/jobs"), "job list")}
    assert len(restored) >= count and later["ID"] not in restored, f"{len(restored)} jobs after the restore"
    return {"save_s": save, "restore_s": restore, "file_mb": (trial.folder / "state.snap").stat().st_size / 2**20}
