"""Failures that Nomad operators have reported, each asserting the right behaviour."""

import json
import math
import signal
import time
from collections import Counter
from datetime import UTC, datetime

from harness.checks import becomes, has, lines, same, stays, throughout
from harness.cluster import Agent
from harness.jobs import (
    IDLE,
    QUICK_HEARTBEAT,
    block,
    constraint,
    group,
    job,
    release,
    task,
    update,
    wait_for,
)
from harness.lab import Lab, index, scenario


@scenario
def sticky_update_under_gc(lab: Lab) -> None:
    """Updates of a pinned, sticky-disk job start, with their data, while GC is being forced."""
    [client] = lab.up()
    script = f"echo $RELEASE >> ../alloc/data/history; cat ../alloc/data/history > local/seen; {IDLE}"
    with throughout(lambda: lab.api.put("/v1/system/gc")):
        for n in range(5):
            lab.run(
                job(
                    "alerts",
                    constraint("node.unique.name", client.name),
                    group(
                        update(),
                        block("ephemeral_disk", sticky=True, migrate=True),
                        task(script, block("env", RELEASE=str(n))),
                    ),
                )
            )
            [alloc] = lab.running("alerts", 1, version=n)
            history = "".join(f"{i}\n" for i in range(n + 1))
            becomes(lambda: lab.cat(alloc, "main/local/seen"), history, 10)
    same(lab.releases("alerts"), ["4"])


@scenario
def sticky_update_from_dead_node(lab: Lab) -> None:
    """A replacement does not wait for ever for data from a node that died."""
    [old] = lab.up(server=QUICK_HEARTBEAT)
    lab.run(job("alerts", group(update(), block("ephemeral_disk", sticky=True, migrate=True), task())))
    lab.deployed("alerts", 0)
    new = lab.add_client()
    lab.power_off(old)
    lab.cli("node", "drain", "-enable", "-yes", "-detach", lab.node(old)["ID"])
    becomes(lambda: lab.node(old)["Status"], "down")
    lab.cli("system", "gc")
    same([a["NodeName"] for a in lab.running("alerts")], [new.name])
    lab.pids("alerts", 1)


@scenario
def pending_on_dead_node_is_lost(lab: Lab) -> None:
    """A dispatched job placed on a node that has just died is marked lost and runs elsewhere."""
    doomed, spare = lab.up(2, server='min_heartbeat_ttl = "1s"\nheartbeat_grace = "6s"')
    lab.run(job("work", block("parameterized"), group(task(f"echo $NOMAD_ALLOC_ID >> {lab.out}/ran")), type="batch"))
    lab.cli("node", "eligibility", "-disable", lab.node(spare)["ID"])
    doomed.stop()
    child = lab.dispatch("work")
    becomes(lambda: [(a["NodeName"], a["ClientStatus"]) for a in lab.allocs(child)], [(doomed.name, "pending")])
    lab.cli("node", "eligibility", "-enable", lab.node(spare)["ID"])
    becomes(lambda: lab.states(child), ["complete", "lost"])
    lost, done = lab.allocs(child)
    same((lost["DesiredStatus"], done["NodeName"], lab.node(doomed)["Status"]), ("stop", spare.name, "down"))
    becomes(lambda: (lab.counts(child), lab.child_counts("work")), ({"Complete": 1, "Lost": 1}, (0, 0, 1)))
    has(lab.cli("alloc", "status", lost["ID"]), "lost")
    has(lab.cli("node", "status", lost["NodeID"]), "down")
    doomed.start()
    becomes(lambda: lab.node(doomed)["Status"], "ready")
    stays(lambda: lines(lab.out / "ran"), [done["ID"]])


@scenario
def dispatch_children_counts(lab: Lab) -> None:
    """Pending and Running count live children exactly; Dead counts all that ever ended."""
    lab.up(0)
    lab.add_client(memory=1000)
    lab.run(
        job(
            "work",
            block("parameterized", meta_required=["gate"]),
            group(task(wait_for(lab.out / "$NOMAD_META_gate"), memory=400)),
            type="batch",
        )
    )
    a, b = (lab.dispatch("work", "-meta", f"gate={gate}") for gate in "ab")
    lab.running(a)
    lab.running(b)
    c, d, e = (lab.dispatch("work", "-meta", f"gate={gate}") for gate in "cde")
    becomes(lambda: lab.child_counts("work"), (3, 2, 0))
    lab.cli("job", "stop", "-detach", "-purge", e)
    becomes(lambda: lab.child_counts("work"), (2, 2, 1))
    lab.cli("job", "stop", "-detach", d)
    becomes(lambda: lab.child_counts("work"), (1, 2, 2))
    (lab.out / "a").touch()
    lab.running(c)
    becomes(lambda: lab.child_counts("work"), (0, 2, 3))
    lab.cli("job", "stop", "-detach", "-purge", b)
    lab.cli("job", "stop", "-detach", "-purge", a)
    becomes(lambda: lab.child_counts("work"), (0, 1, 4))
    lab.collect(lambda: [j["ID"] for j in lab.children("work")], [c])
    same(lab.child_counts("work"), (0, 1, 4))
    (lab.out / "c").touch()
    lab.collect(lambda: (lab.children("work"), lab.get("/v1/allocations")), ([], []))
    same((lab.child_counts("work"), lab.job("work")["Status"]), ((0, 0, 5), "running"))


@scenario
def children_counts_after_parent_purge(lab: Lab) -> None:
    """Counts never go negative when a child outlives a purged and resubmitted parent."""
    lab.up()
    spec = job("work", block("parameterized"), group(task(wait_for(lab.out / "go"))), type="batch")
    lab.run(spec)
    child = lab.dispatch("work")
    lab.running(child)
    lab.cli("job", "stop", "-detach", "-purge", "work")
    lab.run(spec)
    (lab.out / "go").touch()
    becomes(lambda: lab.job(child)["Status"], "dead")
    same(lab.child_counts("work")[:2], (0, 0))


@scenario
def periodic_without_overlap(lab: Lab) -> None:
    """With prohibit_overlap one child runs at a time; counts stay exact through stop and GC."""
    lab.up()
    lab.run(
        job(
            "tick",
            block("periodic", cron="*/2 * * * * * *", prohibit_overlap=True, time_zone="Europe/Moscow"),
            group(task(f"echo $NOMAD_JOB_ID >> {lab.out}/ran; {wait_for(lab.out / 'go')}")),
            type="batch",
        )
    )
    becomes(lambda: lab.child_counts("tick"), (0, 1, 0))
    stays(lambda: (len(lab.children("tick")), lab.child_counts("tick")), (1, (0, 1, 0)), 5)
    has(lab.cli("job", "status", "tick"), lab.children("tick")[0]["ID"])
    (lab.out / "go").touch()
    becomes(lambda: lab.child_counts("tick")[2] >= 3, True)
    lab.cli("job", "stop", "-detach", "tick")
    becomes(lambda: {j["Status"] for j in lab.children("tick")}, {"dead"})
    launched = [j["ID"] for j in lab.children("tick")]
    stays(lambda: (lines(lab.out / "ran"), lab.child_counts("tick")), (launched, (0, 0, len(launched))), 2.5)
    same({int(name.removeprefix("tick/periodic-")) % 2 for name in launched}, {0})
    lab.collect(lambda: (lab.get("/v1/jobs"), lab.get("/v1/allocations")), ([], []))


@scenario
def periodic_six_fields_and_zone(lab: Lab) -> None:
    """Six cron fields are minute to year, read in time_zone; a forced launch is counted."""
    lab.up()

    def spec(cron: str, zone: str) -> str:
        return job(
            "report",
            block("periodic", cron=cron, time_zone=zone, prohibit_overlap=True),
            group(task("true")),
            type="batch",
        )

    def launch(cron: str, zone: str) -> datetime:
        parsed = lab.api.put("/v1/jobs/parse", {"JobHCL": spec(cron, zone), "Canonicalize": True})
        plan = lab.api.put("/v1/job/report/plan", {"Job": parsed})
        return datetime.fromisoformat(plan["NextPeriodicLaunch"]).astimezone(UTC)

    soon = launch("00,30 * * * * *", "Asia/Kathmandu")  # UTC+5:45
    assert (soon.minute % 30, soon.second) == (15, 0) and -5 < soon.timestamp() - time.time() <= 1800, soon
    same(launch("30 9 1 7 * 2090", "Europe/Moscow"), datetime(2090, 7, 1, 6, 30, tzinfo=UTC))
    lab.run(spec("61 * * * *", "UTC"), code=1)
    lab.run(spec("@daily", "Mars/Olympus"), code=1)
    lab.run(spec("30 9 1 7 * 2090", "Europe/Moscow"))
    has(lab.cli("job", "status", "report"), "2090-07-01T09:30:00+03:00")
    same(lab.child_counts("report"), (0, 0, 0))
    lab.cli("job", "periodic", "force", "report")
    becomes(lambda: lab.child_counts("report"), (0, 0, 1))
    lab.collect(lambda: [j["ID"] for j in lab.get("/v1/jobs")], ["report"])
    same(lab.child_counts("report"), (0, 0, 1))


@scenario
def dead_children_expire(lab: Lab) -> None:
    """Finished children go by themselves once job_gc_threshold has passed, and not before."""
    lab.up(
        server='job_gc_interval = "1s"\njob_gc_threshold = "6s"\n'
        'eval_gc_threshold = "6s"\nbatch_eval_gc_threshold = "6s"'
    )
    lab.run(job("work", block("parameterized"), group(task("true")), type="batch"))
    child = lab.dispatch("work")
    becomes(lambda: lab.states(child), ["complete"])
    stays(lambda: len(lab.children("work")), 1, 1.5)
    becomes(lambda: (len(lab.children("work")), len(lab.get("/v1/allocations"))), (0, 0), 15)
    same(lab.child_counts("work"), (0, 0, 1))


@scenario
def spread_with_zero_percent(lab: Lab) -> None:
    """A spread target of 0 percent is avoided, and every score is a finite JSON number."""
    lab.up(0)
    wanted, shunned = (lab.add_client(datacenter=dc) for dc in ("dc1", "dc2"))
    spread = block(
        "spread",
        block('target "dc1"', percent=100),
        block('target "dc2"', percent=0),
        attribute="${node.datacenter}",
        weight=100,
    )
    lab.run(job("split", spread, group(task(), count=2), datacenters=["dc1", "dc2"]))
    same([a["NodeName"] for a in lab.running("split", 2)], [wanted.name] * 2)
    lab.cli("node", "drain", "-enable", "-force", "-yes", "-detach", lab.node(wanted)["ID"])
    becomes(lambda: [a["NodeName"] for a in lab.allocs("split", "running")], [shunned.name] * 2)
    for alloc in lab.allocs("split"):
        scored = lab.get(f"/v1/allocation/{alloc['ID']}")["Metrics"]["ScoreMetaData"]
        scores = [s for node in scored for s in (node["NormScore"], *node["Scores"].values())]
        assert scores and all(math.isfinite(s) and abs(s) < 1e6 for s in scores), scores
        has(lab.cli("alloc", "status", "-verbose", alloc["ID"]), alloc["Name"], "allocation-spread")
        same(json.loads(lab.cli("alloc", "status", "-json", alloc["ID"]))["ID"], alloc["ID"])
    for client in (wanted, shunned):
        has(lab.cli("node", "status", "-self", via=client), client.name)


def web(version: str, count: int, **rules: object) -> str:
    return job(
        "web",
        group(
            update(**rules),
            block("migrate", max_parallel=4, health_check="task_states", min_healthy_time="500ms"),
            release(version),
            count=count,
        ),
    )


def indexes_unique(lab: Lab) -> None:
    """No two allocations that should run share a job version and an index."""
    live = Counter(
        (a["JobVersion"], index(a))
        for a in lab.allocs("web")
        if a["DesiredStatus"] == "run" and a["ClientStatus"] in ("pending", "running")
    )
    same([key for key, n in live.items() if n > 1], [])


def settled(lab: Lab, version: str, count: int) -> None:
    """The processes are of one release, and hold the indexes 0 to count-1 once each."""
    becomes(
        lambda: sorted((env["RELEASE"], int(env["NOMAD_ALLOC_INDEX"])) for env in lab.processes("web").values()),
        [(version, n) for n in range(count)],
    )
    same(sorted(map(index, lab.running("web", count))), list(range(count)))


@scenario
def indexes_through_updates_and_scaling(lab: Lab) -> None:
    """Indexes stay unique through scaling, and through updates that also change the count."""
    lab.up()
    lab.run(web("a", 3, max_parallel=3))
    with throughout(lambda: indexes_unique(lab)):
        lab.deployed("web", 0)
        lab.run(web("b", 5, max_parallel=2))
        lab.deployed("web", 1)
        settled(lab, "b", 5)
        lab.cli("alloc", "stop", "-detach", next(a["ID"] for a in lab.running("web", 5) if index(a) == 1))
        lab.cli("job", "scale", "-detach", "web", "2")
        lab.deployed("web", 2)
        settled(lab, "b", 2)
        lab.run(web("c", 4, max_parallel=4, canary=1, auto_promote=True))
        lab.deployed("web", 3)
        settled(lab, "c", 4)


@scenario
def indexes_through_drain_and_node_loss(lab: Lab) -> None:
    """Indexes stay unique when a node drains under a canary, and another dies mid-update."""
    [first] = lab.up(server=QUICK_HEARTBEAT)
    lab.run(web("a", 3, max_parallel=3))
    lab.deployed("web", 0)
    second = lab.add_client()
    with throughout(lambda: indexes_unique(lab)):
        lab.run(web("b", 3, max_parallel=3, canary=1))
        lab.canaries("web", 1)
        lab.cli("node", "drain", "-enable", "-yes", lab.node(first)["ID"])
        becomes(lambda: lab.releases("web"), ["a", "a", "a", "b"])
        lab.canaries("web", 1)
        lab.cli("job", "promote", "-detach", "web")
        settled(lab, "b", 3)
        lab.run(web("c", 3, max_parallel=1, min_healthy_time="2s"))
        becomes(lambda: "c" in lab.releases("web"), True)
        lab.power_off(second)
        lab.cli("node", "eligibility", "-enable", lab.node(first)["ID"])
        becomes(lambda: lab.node(second)["Status"], "down")
        settled(lab, "c", 3)


@scenario
def lost_canary_is_replaced(lab: Lab) -> None:
    """When a node dies with the old version and its canary, both come back and can be promoted."""
    [doomed] = lab.up(server=QUICK_HEARTBEAT)
    lab.run(web("a", 3, max_parallel=3))
    lab.deployed("web", 0)
    lab.run(web("b", 3, max_parallel=3, canary=1))
    lab.canaries("web", 1)
    lab.add_client()
    with throughout(lambda: indexes_unique(lab)):
        lab.power_off(doomed)
        becomes(lambda: lab.node(doomed)["Status"], "down")
        becomes(lambda: lab.releases("web"), ["a", "a", "a", "b"], 12)
        lab.canaries("web", 1)
        lab.cli("job", "promote", "-detach", "web")
        settled(lab, "b", 3)


@scenario
def system_job_follows_blue_green(lab: Lab) -> None:
    """A system job tracks node replacement by class, and the departed nodes are collected."""
    lab.up(0, server=QUICK_HEARTBEAT)

    def worker(colour: str) -> Agent:
        return lab.add_client(client=f'node_class = "{colour}"', top="leave_on_terminate = true\n")

    def placed() -> list[tuple[str, str]]:
        return sorted((a["TaskGroup"], a["NodeName"]) for a in lab.allocs("deploy", "running"))

    blue, green = worker("blue"), worker("green")
    lab.run(
        job("deploy", *(group(constraint("node.class", c), task(), name=c) for c in ("blue", "green")), type="system")
    )
    becomes(placed, [("blue", blue.name), ("green", green.name)])
    fresh = worker("green")
    becomes(placed, [("blue", blue.name), ("green", green.name), ("green", fresh.name)])
    green.stop(signal.SIGTERM)
    same(green.process.returncode, 0)
    lab.power_off(blue)
    becomes(placed, [("green", fresh.name)])
    same([lab.node(n)["Status"] for n in (blue, green, fresh)], ["down", "down", "ready"])
    summary = lab.job("deploy", "/summary")["Summary"]
    same(
        {name: (s["Running"], s["Lost"], s["Queued"]) for name, s in summary.items()},
        {"blue": (0, 1, 0), "green": (1, 1, 0)},
    )
    lab.collect(lambda: [n["Name"] for n in lab.get("/v1/nodes")], [fresh.name])
    lab.cli("job", "status", "deploy")
    last = worker("blue")
    becomes(placed, [("blue", last.name), ("green", fresh.name)])


@scenario
def leaving_client_drains_itself(lab: Lab) -> None:
    """With leave_on_terminate and drain_on_shutdown, SIGTERM moves work off before the exit."""
    lab.up(0)
    leaving = lab.add_client(client=block("drain_on_shutdown", deadline="20s"), top="leave_on_terminate = true\n")
    lab.run(job("agent", group(task()), type="system"))
    lab.run(web("a", 2))
    lab.deployed("web", 0)
    staying = lab.add_client()
    lab.running("agent", 2)
    leaving.stop(signal.SIGTERM)
    same(leaving.process.returncode, 0)
    settled(lab, "a", 2)
    lab.pids("agent", 1)
    same({a["NodeName"] for a in lab.running("web", 2) + lab.running("agent", 1)}, {staying.name})
    same(lab.node(leaving)["SchedulingEligibility"], "ineligible")
