"""Where work may go, and whose place it may take."""

from harness.checks import becomes, has, same, stays
from harness.jobs import block, group, job, task
from harness.lab import Lab, scenario


@scenario
def node_pools(lab: Lab) -> None:
    """Jobs stay inside their node pool, and the pool `all` spans every node."""
    [plain] = lab.up()
    gpu = lab.add_client(client='node_pool = "gpu"')
    same([p["Name"] for p in lab.get("/v1/node/pools")], ["all", "default", "gpu"])
    lab.run(job("web", group(task(), count=2)))
    lab.run(job("train", group(task(), count=2), node_pool="gpu"))
    lab.run(job("agent", group(task()), node_pool="all", type="system"))
    same(
        [sorted(a["NodeName"] for a in lab.running(name, 2)) for name in ("web", "train", "agent")],
        [[plain.name] * 2, [gpu.name] * 2, [plain.name, gpu.name]],
    )
    lab.run(job("edge", group(task()), node_pool="edge"), code=1)
    lab.cli("node", "pool", "apply", lab.file(block('node_pool "edge"', description="far away")))
    has(lab.cli("node", "pool", "list"), "far away")
    has(lab.cli("node", "pool", "nodes", "gpu"), gpu.name)
    has(lab.cli("node", "pool", "jobs", "gpu"), "train")
    for name in ("gpu", "default"):
        lab.cli("node", "pool", "delete", name, code=1)
    lab.cli("node", "pool", "delete", "edge")


@scenario
def preemption(lab: Lab) -> None:
    """Once enabled, urgent work evicts only the lowest priority, which returns when there is room."""
    lab.up(0)
    lab.add_client(memory=1000)
    for name, priority in (("low", 10), ("middle", 40)):
        lab.run(job(name, group(task(memory=400)), priority=priority))
    [low] = lab.running("low")
    pids = lab.pids("middle", 1)
    lab.run(job("urgent", group(task(memory=400)), priority=90))
    becomes(lambda: lab.counts("urgent"), {"Queued": 1})
    stays(lambda: lab.allocs("urgent"), [], 1)
    lab.cli("operator", "scheduler", "set-config", "-preempt-service-scheduler=true")
    lab.cli("job", "eval", "-detach", "urgent")
    [urgent] = lab.running("urgent")
    lab.pids("low", 0)
    evicted = lab.get(f"/v1/allocation/{low['ID']}")
    same((evicted["DesiredStatus"], evicted["PreemptedByAllocation"]), ("evict", urgent["ID"]))
    same(lab.get(f"/v1/allocation/{urgent['ID']}")["PreemptedAllocations"], [low["ID"]])
    lab.cli("job", "stop", "-detach", "urgent")
    lab.pids("low", 1)
    same(set(lab.processes("middle")), pids)
