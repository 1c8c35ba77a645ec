"""Changing what runs: deployments, plans, history, scaling and drains."""

import json

from harness.checks import becomes, has, same, stays, throughout
from harness.jobs import (
    IDLE,
    NO_RETRY,
    block,
    group,
    job,
    release,
    task,
    update,
)
from harness.lab import Lab, scenario


def web(version: str, *inner: str, count: int = 3, script: str = IDLE, **rules: object) -> str:
    return job("web", group(update(**rules), release(version, script), *inner, count=count))


def keeps_running(lab: Lab, least: int) -> None:
    serving = [a for a in lab.allocs("web", "running") if a["DesiredStatus"] == "run"]
    assert len(serving) >= least, f"only {len(serving)} allocations left serving"


@scenario
def rolling_update(lab: Lab) -> None:
    """An update replaces max_parallel allocations at a time, and `job run` follows it to the end."""
    lab.up()
    lab.cli("job", "run", lab.file(web("a", count=4, max_parallel=2)))
    with throughout(lambda: keeps_running(lab, 2)):
        lab.cli("job", "run", lab.file(web("b", count=4, max_parallel=2, min_healthy_time="2s")))
    same(lab.job("web", "/deployment")["Status"], "successful")
    becomes(lambda: lab.releases("web"), ["b"] * 4)
    created = sorted(a["CreateTime"] for a in lab.running("web", 4, version=1))
    assert created[2] - created[0] >= 2e9, "the second batch did not wait for min_healthy_time"
    deployment = lab.deployed("web", 1)
    state = deployment["TaskGroups"]["app"]
    same([state[k] for k in ("DesiredTotal", "PlacedAllocs", "HealthyAllocs", "UnhealthyAllocs")], [4, 4, 4, 0])
    has(lab.cli("deployment", "status", deployment["ID"][:8]), "successful")
    has(lab.cli("deployment", "list"), deployment["ID"][:8])
    becomes(lambda: lab.job("web")["Stable"], True)


@scenario
def canary_then_promote(lab: Lab) -> None:
    """A canary runs beside the old version until promoted, and is kept afterwards."""
    lab.up()
    lab.run(web("a", max_parallel=3))
    lab.deployed("web", 0)
    lab.run(web("b", max_parallel=3, canary=1))
    [canary] = lab.canaries("web", 1)
    stays(lambda: lab.releases("web"), ["a", "a", "a", "b"])
    deployment = lab.deployed("web", 1, "running")
    state = deployment["TaskGroups"]["app"]
    same((state["PlacedCanaries"], state["Promoted"]), ([canary["ID"]], False))
    lab.cli("deployment", "promote", deployment["ID"])
    lab.deployed("web", 1)
    becomes(lambda: lab.releases("web"), ["b"] * 3)
    assert canary["ID"] in [a["ID"] for a in lab.running("web", 3, version=1)]
    lab.cli("deployment", "promote", deployment["ID"], code=1)


@scenario
def blue_green_auto_promote(lab: Lab) -> None:
    """A full set of canaries takes over by itself, with no dip in capacity."""
    lab.up()
    lab.run(web("a", count=2))
    lab.deployed("web", 0)
    with throughout(lambda: keeps_running(lab, 2)):
        lab.run(web("b", count=2, canary=2, max_parallel=2, auto_promote=True))
        same(lab.deployed("web", 1)["TaskGroups"]["app"]["Promoted"], True)
        becomes(lambda: lab.releases("web"), ["b", "b"])
    becomes(lambda: lab.counts("web"), {"Running": 2, "Complete": 2})


@scenario
def auto_revert(lab: Lab) -> None:
    """A crashing release fails its deployment, and the last stable one comes back as a new version."""
    lab.up()
    lab.run(web("a", NO_RETRY, max_parallel=1, auto_revert=True))
    lab.deployed("web", 0)
    pids = lab.pids("web", 3)
    lab.run(
        web(
            "b",
            NO_RETRY,
            script="exit 1",
            max_parallel=1,
            auto_revert=True,
            healthy_deadline="4s",
            progress_deadline="5s",
        )
    )
    same(lab.deployed("web", 1, "failed")["TaskGroups"]["app"]["UnhealthyAllocs"], 1)
    lab.deployed("web", 2)
    becomes(lambda: lab.releases("web"), ["a"] * 3)
    same(len(pids & lab.pids("web", 3)), 2)
    becomes(
        lambda: [(v["Version"], v["Stable"]) for v in lab.job("web", "/versions")["Versions"]],
        [(2, True), (1, False), (0, True)],
    )


@scenario
def progress_deadline(lab: Lab) -> None:
    """A canary that is never called healthy fails the deployment and `job run`; the old version stays."""
    lab.up()
    lab.run(web("a", count=2))
    lab.deployed("web", 0)
    pids = lab.pids("web", 2)
    spec = web("b", count=2, canary=1, health_check="manual", healthy_deadline="3s", progress_deadline="5s")
    lab.cli("job", "run", lab.file(spec), code=1)
    state = lab.deployed("web", 1, "failed")["TaskGroups"]["app"]
    same((state["HealthyAllocs"], state["Promoted"]), (0, False))
    becomes(lambda: set(lab.processes("web")), pids)
    same((lab.job("web")["Version"], lab.job("web")["Stable"]), (1, False))


@scenario
def plan_and_check_index(lab: Lab) -> None:
    """A plan predicts a change without making it; -check-index refuses a stale submit."""
    lab.up()

    def plan(spec: str) -> tuple[dict[str, int], str]:
        parsed = lab.api.put("/v1/jobs/parse", {"JobHCL": spec})
        reply = lab.api.put("/v1/job/web/plan", {"Job": parsed, "Diff": True})
        return {k: n for k, n in reply["Annotations"]["DesiredTGUpdates"]["app"].items() if n}, reply["Diff"]["Type"]

    first = web("alpha", count=2, max_parallel=2)
    has(lab.cli("job", "plan", lab.file(first), code=1), "2 create", "-check-index 0")
    same((plan(first), lab.get("/v1/jobs")), (({"Place": 2}, "Added"), []))
    lab.run(first, "-check-index", "0")
    lab.deployed("web", 0)
    pids, at = lab.pids("web", 2), str(lab.job("web")["JobModifyIndex"])
    has(lab.cli("job", "plan", lab.file(first)), f"-check-index {at}")
    same(plan(web("alpha", count=1, max_parallel=2)), ({"Stop": 1, "InPlaceUpdate": 1}, "Edited"))
    second = web("beta", count=2, max_parallel=2)
    same(plan(second), ({"DestructiveUpdate": 2}, "Edited"))
    has(lab.cli("job", "plan", lab.file(second), code=1), "Env[RELEASE]", '"alpha" => "beta"', "create/destroy")
    has(lab.cli("job", "plan", lab.file(job("huge", group(task(memory=10**6)))), code=1), "memory")
    lab.cli("job", "plan", lab.file(job("web")), code=255)

    lab.run(web("alpha", count=2, max_parallel=1), "-check-index", at)  # in place
    lab.running("web", 2, version=1)
    for stale in (at, "0"):
        lab.run(second, "-check-index", stale, code=1)
    stays(lambda: (lab.job("web")["Version"], set(lab.processes("web"))), (1, pids), 1)


@scenario
def history_and_revert(lab: Lab) -> None:
    """Every version is kept with its diff and source, and a revert runs an old one again."""
    lab.up()
    for version, name in enumerate(("alpha", "beta", "gamma")):
        lab.run(web(name, count=1))
        lab.deployed("web", version)
    has(lab.cli("job", "history", "-p", "web"), '"alpha" => "beta"', '"beta" => "gamma"')
    same([v["Version"] for v in json.loads(lab.cli("job", "history", "-json", "web"))], [2, 1, 0])
    same(lab.get("/v1/job/web/submission?version=1")["Source"], web("beta", count=1))
    for impossible in ("2", "9"):
        lab.cli("job", "revert", "-detach", "web", impossible, code=1)
    lab.cli("job", "revert", "web", "0")
    lab.running("web", 1, version=3)
    becomes(lambda: lab.releases("web"), ["alpha"])
    same(len(json.loads(lab.cli("job", "deployments", "-json", "web"))), 4)


@scenario
def scale(lab: Lab) -> None:
    """Scaling keeps existing processes, respects the policy's bounds and is recorded."""
    lab.up()
    lab.run(web("a", block("scaling", min=0, max=4, enabled=True), count=1, max_parallel=4))
    lab.deployed("web", 0)
    first = lab.pids("web", 1)
    lab.cli("job", "scale", "web", "app", "4")
    lab.deployed("web", 1)
    assert first < lab.pids("web", 4)
    lab.cli("job", "scale", "web", "5", code=1)
    lab.cli("job", "scale", "web", "nosuch", "2", code=1)
    lab.cli("job", "scale", "-detach", "web", "1")
    lab.deployed("web", 2)
    same(lab.pids("web", 1), first)
    lab.cli("job", "scale", "-detach", "web", "0")
    lab.pids("web", 0)
    state = lab.job("web", "/scale")["TaskGroups"]["app"]
    same((state["Desired"], [(e["PreviousCount"], e["Count"]) for e in state["Events"]]), (0, [(1, 0), (4, 1), (1, 4)]))
    has(lab.cli("job", "scaling-events", "web"), "app")
    same([(p["Target"]["Job"], p["Enabled"]) for p in lab.get("/v1/scaling/policies")], [("web", True)])


@scenario
def drain_with_migrate(lab: Lab) -> None:
    """A drain moves services at the migrate block's pace, and stops system jobs last."""
    [old] = lab.up()
    migrate = block("migrate", max_parallel=1, health_check="task_states", min_healthy_time="1s")
    lab.run(web("a", migrate, max_parallel=3))
    lab.run(job("agent", group(task()), type="system"))
    lab.deployed("web", 0)
    new, node = lab.add_client(), lab.node(old)["ID"]
    lab.running("agent", 2)
    with throughout(lambda: keeps_running(lab, 2)):
        lab.cli("node", "drain", "-enable", "-yes", "-deadline", "1m", "-m", "new kernel", node)
    moved = lab.running("web", 3)
    same({a["NodeName"] for a in moved + lab.running("agent", 1)}, {new.name})
    assert moved[2]["CreateTime"] - moved[0]["CreateTime"] >= 2e9, "moved faster than min_healthy_time allows"
    [agent] = lab.allocs("agent", "complete")
    assert agent["ModifyIndex"] > moved[2]["CreateIndex"], "the system job stopped before the services left"
    lab.pids("web", 3)
    becomes(lambda: lab.get(f"/v1/node/{node}")["LastDrain"]["Status"], "complete")
    same([lab.node(old)[k] for k in ("Drain", "SchedulingEligibility")], [False, "ineligible"])
    same(lab.get(f"/v1/node/{node}")["LastDrain"]["Meta"], {"message": "new kernel"})


@scenario
def eligibility(lab: Lab) -> None:
    """An ineligible node keeps its work, takes no more even after a restart, then catches up."""
    [client] = lab.up()
    lab.run(job("old", group(task())))
    lab.running("old")
    pids = lab.pids("old", 1)
    lab.cli("node", "eligibility", "-disable", "-self", via=client)
    lab.run(job("new", group(task())))
    lab.run(job("agent", group(task()), type="system"))
    becomes(lambda: lab.counts("new"), {"Queued": 1})
    client.stop()
    client.start()
    becomes(lambda: client.request("GET", "/v1/agent/health")[0], 200)
    stays(lambda: (lab.allocs("new"), lab.allocs("agent"), set(lab.processes("old"))), ([], [], pids))
    has(lab.cli("node", "status"), "ineligible")
    lab.cli("node", "eligibility", "-enable", lab.node(client)["ID"][:8])
    lab.pids("new", 1)
    lab.pids("agent", 1)
