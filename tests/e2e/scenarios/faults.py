"""Real agents on machines of their own, under load, with crashes, freezes and partitions.

FAULTS, FAULT_SEED and FAULT_SERVERS in the environment make a longer or another run.
"""

import collections
import os
import signal
import time
from dataclasses import replace
from datetime import datetime

from faults.load import Load
from faults.nemesis import HEARTBEAT_GRACE, HEARTBEAT_TTL, Nemesis
from faults.register import Operation, Version, violations

from harness.checks import becomes, lines, same, until
from harness.jobs import block, group, job, task
from harness.lab import Lab, scenario
from harness.machines import machines

OPEN = block("acl", enabled=False) + block("tls", rpc=False)
TIMERS = f"""
min_heartbeat_ttl      = "{HEARTBEAT_TTL}s"
heartbeat_grace        = "{HEARTBEAT_GRACE}s"
failover_heartbeat_ttl = "10s"
"""


def check_nodes(load: Load, nemesis: Nemesis) -> None:
    for name, stamp in load.missed_heartbeats:
        at = datetime.fromisoformat(stamp).timestamp()
        excused = any(node == name and began <= at <= ended for node, began, ended in nemesis.cut_off)
        assert excused, f"{name} was healthy, and marked down at {stamp}"


def check_batches(lab: Lab, load: Load) -> None:
    becomes(lambda: {j["Status"] for j in lab.get("/v1/jobs?prefix=batch-")}, {"dead"}, 60)
    runs = collections.defaultdict(list)
    for line in lines(load.runs):
        name, alloc = line.split()
        runs[name].append(alloc)
    same(set(load.batches) - set(runs), set())
    status = {a["ID"]: a["ClientStatus"] for a in lab.get("/v1/allocations")}
    for name, allocs in runs.items():
        assert len(allocs) == len(set(allocs)), f"an allocation of {name} ran twice"
        assert sum(status[a] != "lost" for a in allocs) == 1, f"{name} ran as {[status[a] for a in allocs]}"


@scenario
def nothing_acknowledged_is_lost(lab: Lab) -> None:
    """And check-and-set is linearizable, a batch job runs once, and only a cut-off node goes down."""
    count, seed = int(os.environ.get("FAULTS", "15")), int(os.environ.get("FAULT_SEED", "1"))
    servers = int(os.environ.get("FAULT_SERVERS", "3"))
    signal.alarm(90 + 10 * count)
    lab.vacant = machines(*(f"host{n}" for n in range(servers + 2)))
    clients = lab.up(2, servers=servers, server=TIMERS + "raft_trailing_logs = 100\n", top=OPEN)
    lab.run(job("web", group(task(), count=4)))
    lab.running("web", 4)
    load, nemesis = Load(lab, seed), Nemesis(lab, clients, seed)

    with load.running():
        for number in range(1, count + 1):
            name, healed, written = nemesis.strike(), time.monotonic(), len(load.variables)
            until(lambda before=written: len(load.variables) > before + 2, f"write after: {name}")
            print(f"{datetime.now():%T} {number}: {name}; writes {time.monotonic() - healed:.1f} s after", flush=True)

    until(load.read, "last read")
    load.watch_nodes()
    same(violations(load.first, load.history)[:3], [])
    for server in lab.servers:
        becomes(
            lambda s=server: set(load.variables) - {v["Path"] for v in s.get("/v1/vars?prefix=written/&stale")}, set()
        )
    check_nodes(load, nemesis)
    check_batches(lab, load)
    lab.running("web", 4)
    lab.pids("web", 4)
    outcomes = collections.Counter(op.outcome for op in load.history)
    assert outcomes["written"] > count and outcomes["conflict"] and len(load.batches) >= count / 2, outcomes
    print(f"{dict(outcomes)}, {len(load.variables)} variables, {len(load.batches)} batch jobs")
    print(f"{len(nemesis.cut_off)} nodes cut off, {len(load.missed_heartbeats)} marked down")


@scenario
def the_checker_finds_each_kind_of_fault(_: Lab) -> None:
    """A history that is not linearizable must not pass for one that is."""
    first, a, b = Version(1, "first"), Version(5, "a"), Version(9, "b")
    write_a = Operation(0, 1, "written", a, "a", 1)
    write_b = Operation(2, 3, "unknown", None, "b", 5)
    read_b = Operation(4, 5, "read", b)
    same(violations(first, [write_a, write_b, read_b, Operation(0.5, 6, "read", first)]), [])
    for wrong in (
        [write_a, Operation(2, 3, "read", first)],
        [write_a, write_b, read_b, Operation(6, 7, "conflict", a, "c", 1)],
        [write_a, replace(write_b, replaces=1), read_b],
        [write_a, replace(write_b, outcome="conflict", seen=a, replaces=1), read_b],
        [write_a, replace(write_b, outcome="conflict", seen=a)],
        [write_a, replace(write_b, began=6, ended=7), read_b],
        [write_a, write_b, Operation(4, 5, "read", Version(5, "b"))],
    ):
        assert violations(first, wrong), wrong
