"""Real tasks, from their submission to their replacement."""

import math
import os
import shutil
import time
from collections.abc import Iterator

from catalogue import Figures, case, wide
from harness.checks import same
from harness.cluster import Agent
from harness.docker import IMAGE, Docker
from harness.jobs import block
from harness.lab import Json
from machine import cpu_ms, idle_cpu_percent, memory_mb, sleepers
from trial import STORED, Trial, deploy, group_of, parallel, settle, submit, task_of, timed, watch


def start_one(server: Agent, job: Json) -> None:
    submit(server, job)
    watch(server, f"/v1/job/{job['ID']}/allocations", lambda found: any(a["ClientStatus"] == "running" for a in found))


def arrivals(trial: Trial, count: int) -> Iterator[Json]:
    """Jobs on a clock of their own: waiting for each would fall into step with a batching timer."""
    for _ in range(trial.size(count)):
        time.sleep(trial.period(trial.random.uniform(0.3, 1)))
        yield trial.job()


def rank_ms(times: list[float], rank: int) -> float:
    return 1e3 * sorted(times)[math.ceil(len(times) * rank / 100) - 1]


@case("latency", "30 jobs, 0.3 to 1 s apart, from submission to the process and to the API saying so")
def latency(trial: Trial) -> Figures:
    server, _ = trial.pair()

    def sample(job: Json) -> dict[str, float]:
        began = time.time()
        start_one(server, job)
        reported = time.time()
        (ran,) = trial.ran_once([job["ID"]], job["ID"])
        return {"process": ran - began, "api": max(ran, reported) - began}

    sample(trial.job())  # Warms up.
    samples = parallel(sample, arrivals(trial, 30))
    return {
        f"{name}_p{rank}_ms": rank_ms([each[name] for each in samples], rank)
        for name in ("process", "api")
        for rank in (50, 99)
    }


@case("latency_docker", "10 `docker` jobs, until the API says they run", among="wide", driver="docker")
@case(
    "latency_exec",
    "10 `exec` jobs with a `chroot_env` of three files, until the API says they run",
    among="wide",
    driver="exec",
)
def driver_latency(trial: Trial, driver: str) -> Figures:
    if driver == "docker":
        engine = Docker(trial.cluster)
        server, _ = trial.pair(drivers="docker", top=engine.config("gc { image = false }"))
        config = {"image": IMAGE, "args": ["sleep", "600"]}
    else:
        busybox = os.path.realpath(shutil.which("busybox") or "/bin/busybox")
        files = [f'"{path}" = "{path}"' for path in (busybox, "/etc/passwd", "/etc/group")]
        server, _ = trial.pair(client=block("chroot_env", *files))
        config = {"command": busybox, "args": ["sleep", "600"]}
    times = []
    for job in arrivals(trial, 10):
        task_of(job).update(Driver=driver, Config=config)
        times.append(timed(lambda: start_one(server, job)))
    same([a["ClientStatus"] for a in server.get("/v1/allocations")], ["running"] * len(times))
    return {"api_p50_ms": rank_ms(times, 50)}


@case("dispatch", "200 dispatched jobs, run to completion")
def dispatch(trial: Trial) -> Figures:
    server, _ = trial.pair()
    submit(server, job := trial.job("$NOMAD_META_key", "true", **STORED))
    keys = [trial.random.randbytes(8).hex() for _ in range(trial.size(200))]
    cpu, began = cpu_ms(), time.time()
    parallel(lambda key: server.put(f"/v1/job/{job['ID']}/dispatch", {"Meta": {"key": key}}), keys)
    watch(server, f"/v1/job/{job['ID']}/summary", lambda s: s["Children"]["Dead"] == len(keys), 2 * trial.limit)
    ended, cpu = time.time(), cpu_ms() - cpu
    assert max(trial.ran_once(keys)) < ended, "a job was reported finished before it ran"
    same([a["ClientStatus"] for a in server.get("/v1/allocations")], ["complete"] * len(keys))
    return {"jobs_per_s": len(keys) / (ended - began), "cpu_ms_per_job": cpu / len(keys)}


@case("density", "one job of 200 sleeping tasks")
def density(trial: Trial) -> Figures:
    server, _ = trial.pair()
    count, memory, began = trial.size(200), memory_mb(), time.time()
    submit(server, job := trial.job("$NOMAD_ALLOC_ID", count=count))
    allocs, reported = settle(server, job), time.time()
    seconds = max(reported, *trial.ran_once(allocs)) - began
    time.sleep(trial.period(2))
    idle = idle_cpu_percent(trial.period(5))
    trial.asleep(count)
    return {"all_running_s": seconds, "pss_mb_per_task": (memory_mb() - memory) / count, "idle_cpu_percent": idle}


@case("rollout", "20 tasks replaced five at a time, each healthy after 0.1 s")
def rollout(trial: Trial) -> Figures:
    server, _ = trial.pair()
    count, healthy = trial.size(20), 0.1
    job = trial.job("$RELEASE-$NOMAD_ALLOC_INDEX", count=count)
    group_of(job)["Update"] = {"MaxParallel": 5, "MinHealthyTime": int(healthy * 1e9), "HealthCheck": "task_states"}
    for version in 0, 1:
        task_of(job)["Env"]["RELEASE"] = f"v{version}"
        old = sleepers()
        seconds = timed(lambda: deploy(server, job, version))
    assert not trial.asleep(count) & old, "the old tasks were not all replaced"
    starts = trial.ran_once((f"v1-{i}" for i in range(count)), "v1")
    placed = sorted(a["CreateTime"] / 1e9 for a in server.get(f"/v1/job/{job['ID']}/allocations") if a["JobVersion"])
    gaps = [min(later) - at for at, *later in zip(starts, starts[5:], placed[5:], strict=False)]
    assert len(placed) == count and all(gap > healthy / 2 for gap in gaps), "more than 5 were replaced at once"
    return {"successful_s": seconds}


@case("node_loss_tight", "50 tasks of a lost node, from its being marked down")
def node_loss(trial: Trial) -> Figures:
    server, victim = trial.pair('min_heartbeat_ttl = "1s"\nheartbeat_grace = "2s"')
    (node,) = server.get("/v1/nodes")
    submit(server, job := trial.job("$NOMAD_ALLOC_ID", count=trial.size(50)))
    trial.ran_once(lost := settle(server, job))
    trial.cluster.add_client()
    victim.stop()
    watch(server, f"/v1/node/{node['ID']}", lambda n: n["Status"] == "down")
    down = time.time()
    allocs, reported = settle(server, job, Lost=len(lost)), time.time()
    same(len(set(allocs) - set(lost)), len(lost))
    return {"replace_s": max(reported, *trial.ran_once(lost + allocs)) - down}


@wide("drain", "a drain of {} tasks, in ten steps of 0.1 s", 50)
def drain(trial: Trial, count: int) -> Figures:
    """At the trial's limit, the tasks that have moved by then are rated."""
    server, _ = trial.pair()
    (node,) = server.get("/v1/nodes")
    job = trial.job("$NOMAD_ALLOC_ID", count=count)
    group_of(job)["Update"] = {"MaxParallel": 0}
    group_of(job)["Migrate"] = {"MaxParallel": count // 10 or 1, "MinHealthyTime": 10**8, "HealthCheck": "task_states"}
    submit(server, job)
    trial.ran_once(old := settle(server, job))
    trial.cluster.add_client()
    cpu, began = cpu_ms(), time.time()
    server.put(f"/v1/node/{node['ID']}/drain", {"DrainSpec": {"Deadline": 3600 * 10**9}})
    try:
        wanted = {"Running": count, "Complete": count}.items()
        watch(server, f"/v1/job/{job['ID']}/summary", lambda s: wanted <= s["Summary"]["group"].items(), trial.limit)
        seconds, cpu = time.time() - began, cpu_ms() - cpu
        moved = len(trial.ran_once(old + settle(server, job))) - count
    except TimeoutError:
        seconds, cpu, moved = time.time() - began, cpu_ms() - cpu, len(trial.starts()) - count
    assert moved, "no task has moved"
    return {"tasks_per_s": moved / seconds, "cpu_ms_per_task": cpu / moved}
