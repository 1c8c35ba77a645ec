"""Agents as they start, idle, restart and die."""

import http.client
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from statistics import median

from catalogue import Figures, case
from harness.checks import ApiError, until
from harness.cluster import Agent
from machine import idle_cpu_percent, memory_mb
from trial import STORED, Trial, check_stored, parallel, submit, timed


@case("floor", "what the machine allows, with no orchestrator", troupe_only=True)
def floor(trial: Trial) -> Figures:
    def spawn(_: int) -> None:
        os.waitpid(os.posix_spawn("/bin/bash", ["bash", "--norc", "-c", f"echo >> {trial.journal}"], {}), 0)

    tasks = trial.size(1000)
    seconds = timed(lambda: parallel(spawn, range(tasks), 2 * len(os.sched_getaffinity(0))))
    with open(trial.folder / "log", "ab", buffering=0) as log:
        sync = trial.median_ms(lambda _: (log.write(bytes(4096)), os.fdatasync(log.fileno())), 300)
    return {"tasks_per_s": tasks / seconds, "sync_ms": sync}


@case("start", "one server and one client, idle")
def start(trial: Trial) -> Figures:
    began = time.monotonic()
    server = trial.server()
    figures = {"leader_s": time.monotonic() - began}
    trial.await_keyring()
    began = time.monotonic()
    client = trial.cluster.add_client()
    figures["node_s"] = time.monotonic() - began
    time.sleep(trial.period(3))
    figures["idle_cpu_percent"] = idle_cpu_percent(trial.period(5))
    figures |= {"server_pss_mb": memory_mb(server), "client_pss_mb": memory_mb(client)}
    submit(server, job := trial.job())
    trial.ran_once([job["ID"]])
    return figures


@case("restart", "a server with 5,000 jobs, after `kill -9`")
def restart(trial: Trial) -> Figures:
    server = trial.server()
    jobs = trial.store(server, trial.size(5000))
    memory = memory_mb(server)
    server.stop()
    began = time.monotonic()
    server.start()
    until(lambda: server.get(f"/v1/job/{jobs[-1]['ID']}"), "last job", 120, 0.005)
    seconds = time.monotonic() - began
    check_stored(server, jobs)
    return {"serving_s": seconds, "pss_mb": memory}


def leader_of_three(servers: list[Agent], jobs: int = 0) -> Agent:
    """Waits until all three vote, and each has this many jobs."""
    for server in servers:
        until(
            lambda: (
                sum(s["Voter"] for s in server.get("/v1/operator/raft/configuration")["Servers"]) == 3
                and len(server.get("/v1/jobs?stale=true")) >= jobs
            ),
            "three voters",
            60,
        )
    address = until(lambda: servers[0].get("/v1/status/leader"), "leader")
    return next(server for server in servers if server.rpc == address)


@case("failover", "from killing the leader of three to the next write, five times")
def failover(trial: Trial) -> Figures:
    servers, gaps = trial.cluster.add_servers(3), []
    acknowledged: list[tuple[float, float, str]] = []  # When it was sent and answered, and the job.

    def write(server: Agent, stop: threading.Event) -> None:
        while not stop.wait(0.01):
            job, sent = trial.job(**STORED), time.monotonic()
            with suppress(OSError, http.client.HTTPException, ApiError):
                submit(server, job)
                acknowledged.append((sent, time.monotonic(), job["ID"]))

    for _ in range(trial.size(5)):
        leader, stop = leader_of_three(servers, len(acknowledged)), threading.Event()
        with ThreadPoolExecutor(6) as pool:
            try:
                for server in servers * 2:
                    pool.submit(write, server, stop)
                time.sleep(trial.random.uniform(0.5, 1))
                killed = time.monotonic()
                leader.stop()
                dead = time.monotonic()
                answers = until(lambda: [answered for sent, answered, _ in acknowledged if sent > dead], "write", 60)
                gaps.append(min(answers) - killed)
            finally:
                stop.set()
        for server in (server for server in servers if server is not leader):
            kept = {job["ID"] for job in until(lambda: server.get("/v1/jobs"), "job list")}
            lost = {name for *_, name in acknowledged} - kept
            assert not lost, f"{len(lost)} of {len(acknowledged)} acknowledged writes are lost"
        leader.start()
    return {"median_s": median(gaps), "worst_s": max(gaps)}
