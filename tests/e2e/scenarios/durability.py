"""What the server has acknowledged is never lost."""

import contextlib
import http.client
import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from unittest import mock

from harness.checks import ApiError, becomes, has, same, until
from harness.cluster import Agent
from harness.jobs import (
    block,
    group,
    job,
    task,
)
from harness.lab import Lab, scenario

SYNC_DELAY = 0.3  # Far above the time of a write, and too short to bring on an election.
OWN_COPY = "?stale&index=0"  # With no index, a server asks the leader for what it lacks.


@scenario
def kill_under_writers(lab: Lab) -> None:
    """Five times over, kill -9 of a server under eight writers loses no acknowledged job or dispatch."""
    lab.up(0)
    lab.run(job("parent", block("parameterized"), group(task()), type="batch"))
    service = lab.api.put("/v1/jobs/parse", {"JobHCL": job("x", group(task()))})
    acknowledged = {}  # Job ID to evaluation ID.
    numbers = count()

    def write(dispatches: bool, stop: threading.Event) -> None:
        while not stop.is_set():
            with contextlib.suppress(OSError, http.client.HTTPException, ApiError):
                if dispatches:
                    reply = lab.api.put("/v1/job/parent/dispatch", {})
                    acknowledged[reply["DispatchedJobID"]] = reply["EvalID"]
                else:
                    name = f"job-{next(numbers)}"
                    acknowledged[name] = lab.api.put("/v1/jobs", {"Job": {**service, "ID": name}})["EvalID"]

    for more in (20, 45, 70, 95, 120):
        stop, goal = threading.Event(), len(acknowledged) + more
        with ThreadPoolExecutor(8) as pool:
            writers = [pool.submit(write, n % 2 == 0, stop) for n in range(8)]
            try:
                until(lambda: len(acknowledged) >= goal, "writes", every=0.001)
                lab.api.stop()
            finally:
                stop.set()
        for writer in writers:
            writer.result()
        lab.api.start()
        stored = {j["ID"] for j in until(lambda: lab.get("/v1/jobs"), "job list")}
        same(set(acknowledged) - stored, set())
        same(set(acknowledged.values()) - {e["ID"] for e in lab.get("/v1/evaluations")}, set())
        becomes(lambda: lab.child_counts("parent"), (len(lab.children("parent")), 0, 0))
    becomes(lambda: {e["Status"] for e in lab.get("/v1/evaluations")} - {"complete", "canceled"}, {"blocked"})


@contextlib.contextmanager
def slow_syncs(*servers: Agent) -> Iterator[None]:
    """Each disk sync of these servers starts SYNC_DELAY late."""
    calls = "fsync,fdatasync,msync"
    words = f"strace -f -o /dev/null --trace={calls} --inject={calls}:delay_enter={SYNC_DELAY}s".split()
    tracer = subprocess.Popen([*words, *(f"-p{s.process.pid}" for s in servers)], stderr=subprocess.PIPE, text=True)
    try:
        for _ in servers:
            has(tracer.stderr.readline(), "attached")
        yield
    finally:
        tracer.terminate()
        tracer.communicate()


def quickest_news(leader: Agent) -> float:
    """How soon anyone hears of a write: its writer, or a blocking query."""
    spec = leader.put("/v1/jobs/parse", {"JobHCL": job("x", block("parameterized"), group(task()), type="batch")})
    name = f"n{time.monotonic_ns()}"
    writes = [
        ("/v1/jobs", {"Job": {**spec, "ID": name}}, "/v1/jobs"),
        (f"/v1/var/{name}", {"Items": {"a": "b"}}, "/v1/vars"),
        ("/v1/node/pools", {"Name": name}, "/v1/node/pools"),
    ]

    def time_of(request: Callable[[], object]) -> float:
        request()
        return time.monotonic()

    times = []
    with ThreadPoolExecutor(1) as pool:
        for path, body, listing in writes:
            index = leader.request("GET", listing)[1]["X-Nomad-Index"]
            seen = pool.submit(time_of, lambda: leader.get(f"{listing}?index={max(int(index), 1)}"))
            time.sleep(3 * SYNC_DELAY)  # So that no earlier write's sync can be what holds this one up.
            began = time.monotonic()
            times.append(min(time_of(lambda: leader.put(path, body)), seen.result()) - began)
    return min(times)


def quickest_with_slow_syncs(lab: Lab, *slowed: Agent) -> float:
    leader = lab.leader()
    leader.put("/v1/var/first", {"Items": {"a": "b"}})  # It makes the root key, with syncs of its own.
    with slow_syncs(*slowed):
        return quickest_news(leader)


def restart_without_syncs(server: Agent) -> None:
    server.stop()
    with mock.patch.dict(os.environ, LD_PRELOAD="libeatmydata.so"):
        server.start()
    has(Path(f"/proc/{server.process.pid}/maps").read_text(), "libeatmydata")


@scenario
def replies_wait_for_the_sync(lab: Lab) -> None:
    """Slow syncs hold back every word of a write. With syncing off they do not, so the check can fail."""
    lab.up(0)
    assert quickest_with_slow_syncs(lab, lab.api) >= SYNC_DELAY
    restart_without_syncs(lab.api)
    assert quickest_with_slow_syncs(lab, lab.api) < SYNC_DELAY


@scenario
def replies_wait_for_a_majority_to_sync(lab: Lab) -> None:
    """Any two slow disks of three hold back every word of a write, unless one of them skips its syncs."""
    lab.up(0, servers=3)
    leader = lab.leader()
    first, second = (s for s in lab.servers if s is not leader)
    assert quickest_with_slow_syncs(lab, first, second) >= SYNC_DELAY
    assert quickest_with_slow_syncs(lab, leader, first) >= SYNC_DELAY
    restart_without_syncs(first)
    assert quickest_with_slow_syncs(lab, first, second) < SYNC_DELAY


class SmallDisks:
    """Servers that each keep their state on a tmpfs, and the variables that they have acknowledged."""

    def __init__(self, lab: Lab, servers: int) -> None:
        self.disks: dict[Agent, Path] = {}
        self.acknowledged: set[str] = set()
        self.numbers = count()
        for number in range(servers):
            disk = lab.folder / f"disk{number}"
            disk.mkdir()
            subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "none", disk], check=True)
            self.disks[lab.start_server(servers, server=f'data_dir = "{disk}/server"')] = disk
        lab.api = lab.leader()
        self.write(lab.api)

    def fill(self, server: Agent) -> None:
        """Leaves a few pages, so that the store's next write is cut short rather than refused."""
        with open(self.disks[server] / "ballast", "wb", buffering=0) as ballast:
            ballast.truncate(ballast.write(bytes(64 << 20)) - 3 * 4096)

    def make_room(self, server: Agent) -> None:
        (self.disks[server] / "ballast").unlink()

    def write(self, via: Agent) -> str:
        path = f"v{next(self.numbers)}"
        via.put(f"/v1/var/{path}", {"Items": {"text": path.ljust(60_000, ".")}})
        self.acknowledged.add(path)
        return path

    def write_until_refused(self, via: Agent) -> str:
        """The store has free pages of its own to use up first."""
        try:
            for _ in range(200):
                self.write(via)
        except ApiError as refusal:
            return refusal.body
        raise AssertionError("a full disk took 12 MB")

    def lacking(self, server: Agent, query: str = "") -> set[str]:
        return {
            path
            for path in self.acknowledged
            if server.request("GET", f"/v1/var/{path}{query}")[2].count(path.ljust(60_000, ".").encode()) != 1
        }


@scenario
def full_disk_of_a_sole_server(lab: Lab) -> None:
    """Writes are refused with the reason, reads and tasks go on, and room is all that it takes to recover."""
    small, server = SmallDisks(lab, 1), lab.api
    client = lab.add_client()
    lab.run(job("web", group(task())))
    [alloc], pids = lab.running("web"), lab.pids("web", 1)
    small.fill(server)
    has(small.write_until_refused(server), "disk")
    has(small.write_until_refused(client), "disk")
    same(small.lacking(server), set())
    has(lab.cli("job", "status", "web"), alloc["ID"][:8])
    # The node has no session, so its stream for such requests comes and goes.
    status, _, said = server.request("GET", f"/v1/client/allocation/{alloc['ID']}/stats")
    assert status == 200 or b"node " in said, said
    has(lab.cli("operator", "snapshot", "save", "backup.snap", code=1), "too little room")

    small.make_room(server)
    until(lambda: small.write(server), "write")
    same({v["Path"] for v in lab.get("/v1/vars")}, small.acknowledged)

    small.fill(server)
    has(small.write_until_refused(server), "disk")
    server.stop()
    server.start()
    becomes(lambda: small.lacking(server, OWN_COPY), set())
    small.make_room(server)
    until(lambda: small.write(server), "write")
    same((small.lacking(server), lab.running("web")[0]["ID"], lab.pids("web", 1)), (set(), alloc["ID"], pids))


@scenario
def full_disks_of_three_servers(lab: Lab) -> None:
    """One full disk, a follower's or the leader's, stops nothing. Two stop writes, until one has room."""
    small, leader = SmallDisks(lab, 3), lab.api
    follower = next(s for s in lab.servers if s is not leader)
    small.fill(follower)
    for _ in range(40):
        small.write(follower)
    assert small.lacking(follower, OWN_COPY), "its disk is not full"
    same(small.lacking(follower), set())
    small.make_room(follower)
    becomes(lambda: small.lacking(follower, OWN_COPY), set())

    small.fill(leader)
    until(lambda: small.write(follower) and lab.leader() is not leader, "other leader")
    for _ in range(5):
        small.write(leader)
    same(small.lacking(leader), set())

    small.fill(follower)
    roomy = next(s for s in lab.servers if s not in (leader, follower))
    small.write_until_refused(roomy)
    becomes(lambda: ["disk" in small.write_until_refused(via) for via in (leader, roomy)], [True, True])
    same(small.lacking(roomy, OWN_COPY), set())
    for server in (leader, follower):
        small.make_room(server)
        until(lambda: small.write(server), "write")
    for server in lab.servers:
        becomes(lambda: small.lacking(server, OWN_COPY), set())
