"""Everyday work: run, inspect and stop jobs, and survive agent crashes."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from harness.checks import becomes, fetch, has, lines, same, stays
from harness.jobs import (
    NO_RETRY,
    WEB,
    block,
    constraint,
    group,
    job,
    port,
    task,
    update,
    wait_for,
)
from harness.lab import Lab, scenario

HELLO = """
variable "greeting" {
  type    = string
  default = "unset"
}

locals {
  count = 1 + 1
}

job "hello" {
  datacenters = ["dc1"]

  update {
    min_healthy_time = "500ms"
  }

  group "app" {
    count = local.count

    task "main" {
      driver = "raw_exec"
      config {
        command = "/bin/sh"
        args = ["-c", <<-EOT
          echo "${upper(var.greeting)} from $NOMAD_ALLOC_INDEX"
          echo trouble >&2
          sleep 600 &
          sh -c 'sleep 600 & wait' &
          wait
          EOT
        ]
      }
    }
  }
}
"""


@scenario
def service_run_to_purge(lab: Lab) -> None:
    """An HCL2 service runs and logs; stop ends its whole process tree; purge forgets it."""
    lab.up()
    lab.cli("job", "run", "-var", "greeting=hi", lab.file(HELLO))
    first, second = lab.running("hello", 2)
    lab.pids("hello", 4)
    becomes(lambda: lab.counts("hello"), {"Running": 2})
    has(lab.cli("job", "status"), "hello", "running")
    has(lab.cli("job", "status", "hello"), first["ID"][:8], second["ID"][:8])
    has(lab.cli("alloc", "status", "-verbose", "-stats", first["ID"]), "hello.app[0]", "running")
    has(lab.cli("node", "status", "-verbose", first["NodeID"]), first["ID"], "raw_exec")
    has(lab.cli("eval", "status", first["EvalID"]), "complete")
    same(json.loads(lab.cli("job", "inspect", "hello"))["Job"]["TaskGroups"][0]["Count"], 2)
    becomes(lambda: lab.cli("alloc", "logs", "-stdout", second["ID"]), "HI from 1\n")
    becomes(lambda: lab.cli("alloc", "logs", "-stderr", second["ID"]), "trouble\n")

    lab.cli("job", "stop", "hello")
    becomes(lambda: lab.processes("hello", ""), {})
    becomes(lambda: lab.counts("hello"), {"Complete": 2})
    same([lab.job("hello")[key] for key in ("Status", "Stop")], ["dead", True])
    same(lab.cli("alloc", "logs", "-stdout", first["ID"]), "HI from 0\n")
    lab.cli("job", "stop", "-purge", "hello")
    same(lab.status("/v1/job/hello"), 404)
    lab.cli("job", "status", "hello", code=1)


@scenario
def batch_runs_once(lab: Lab) -> None:
    """Finished batch work is not repeated by a new evaluation, a resubmit or a client restart."""
    [client] = lab.up()
    spec = job("once", group(task(f"echo $NOMAD_ALLOC_INDEX >> {lab.out}/ran"), count=3), type="batch")
    lab.cli("job", "run", lab.file(spec))
    becomes(lambda: lab.counts("once"), {"Complete": 3})
    same(lab.job("once")["Status"], "dead")
    state = lab.task_state(lab.allocs("once")[0])
    same((state["State"], state["Failed"], state["Restarts"]), ("dead", False, 0))
    lab.cli("job", "eval", "once")
    lab.run(spec)
    client.stop()
    client.start()
    becomes(lambda: client.request("GET", "/v1/agent/health")[0], 200)
    stays(lambda: (sorted(lines(lab.out / "ran")), lab.states("once")), (["0", "1", "2"], ["complete"] * 3), 3)


@scenario
def batch_restart_then_reschedule(lab: Lab) -> None:
    """A failing task restarts in place, moves once to the other node, then gives up."""
    lab.up(2)
    lab.run(
        job(
            "flaky",
            group(
                block("restart", attempts=1, delay="500ms", interval="10m", mode="fail"),
                block("reschedule", attempts=1, delay="5s", delay_function="constant", interval="1h", unlimited=False),
                task(f"echo $NOMAD_ALLOC_ID >> {lab.out}/tries; exit 7"),
            ),
            type="batch",
        )
    )
    becomes(lambda: lab.states("flaky"), ["failed", "failed"])
    old, new = (lab.get(f"/v1/allocation/{a['ID']}") for a in lab.allocs("flaky"))
    same(lines(lab.out / "tries"), [old["ID"]] * 2 + [new["ID"]] * 2)
    same((old["NextAllocation"], new["PreviousAllocation"]), (new["ID"], old["ID"]))
    same([e["PrevAllocID"] for e in new["RescheduleTracker"]["Events"]], [old["ID"]])
    assert new["NodeID"] != old["NodeID"], "rescheduled onto the node where it failed"
    assert new["CreateTime"] - old["CreateTime"] >= 5e9, "reschedule delay was cut short"
    state = lab.task_state(new)
    same((state["Failed"], state["Restarts"]), (True, 1))
    same([e["ExitCode"] for e in state["Events"] if e["Type"] == "Terminated"], [7, 7])
    has(lab.cli("alloc", "status", old["ID"]), "failed", new["ID"][:8])
    becomes(lambda: (lab.job("flaky")["Status"], lab.counts("flaky")), ("dead", {"Failed": 2}))


@scenario
def environment(lab: Lab) -> None:
    """Tasks see their identity and limits, merged meta, and interpolated node values."""
    [client] = lab.up(client='node_class = "big"\n' + block("meta", rack="r7"))
    env = block(
        "env",
        WHERE="${node.unique.name}/${node.datacenter}/${node.class}/${meta.rack}",
        KERNEL="${attr.kernel.name}",
        OWNER="team-${NOMAD_META_owner}",
    )
    script = f"echo '${{NOMAD_TASK_NAME}} ${{meta.rack}}' > {lab.out}/args; exec sleep 600"
    lab.run(
        job(
            "env",
            block("meta", owner="job", tier="job", zone="job"),
            group(
                block("meta", tier="group", zone="group"),
                task(script, env, block("meta", zone="task"), cpu=120, memory=96),
            ),
        )
    )
    [alloc] = lab.running("env")
    lab.pids("env", 1)
    [seen] = lab.processes("env").values()
    expected = {
        "WHERE": f"{client.name}/dc1/big/r7",
        "KERNEL": "linux",
        "OWNER": "team-job",
        "NOMAD_META_owner": "job",
        "NOMAD_META_tier": "group",
        "NOMAD_META_zone": "task",
        "NOMAD_ALLOC_ID": alloc["ID"],
        "NOMAD_SHORT_ALLOC_ID": alloc["ID"][:8],
        "NOMAD_ALLOC_INDEX": "0",
        "NOMAD_ALLOC_NAME": "env.app[0]",
        "NOMAD_JOB_NAME": "env",
        "NOMAD_GROUP_NAME": "app",
        "NOMAD_TASK_NAME": "main",
        "NOMAD_DC": "dc1",
        "NOMAD_REGION": "global",
        "NOMAD_NAMESPACE": "default",
        "NOMAD_CPU_LIMIT": "120",
        "NOMAD_MEMORY_LIMIT": "96",
    }
    for key, value in expected.items():
        same((key, seen.get(key)), (key, value))
    for key, tail in (("ALLOC", "alloc"), ("TASK", "main/local"), ("SECRETS", "main/secrets")):
        assert seen[f"NOMAD_{key}_DIR"].endswith(f"/{alloc['ID']}/{tail}"), seen[f"NOMAD_{key}_DIR"]
    same(lines(lab.out / "args"), ["main r7"])


@scenario
def ports(lab: Lab) -> None:
    """Dynamic ports are distinct and in range; a static port is given to one job at a time."""
    subprocess.run(["ip", "-6", "address", "flush", "dev", "lo"], check=True)  # ports are per address
    lab.up(client="min_dynamic_port = 25000\nmax_dynamic_port = 25100")
    web = task(f"printf %s $NOMAD_ADDR_http > local/index.html; {WEB}")
    lab.run(job("dynamic", group(port(), web, count=3)))
    numbers = {lab.ports(alloc)["http"] for alloc in lab.running("dynamic", 3)}
    same(len(numbers & set(range(25000, 25101))), 3)
    for number in numbers:
        becomes(lambda: fetch(number), f"127.0.0.1:{number}")

    def fixed(name: str) -> str:
        return job(name, group(port(static=8080), task(f"printf {name} > local/index.html; {WEB}")))

    lab.run(fixed("first"))
    becomes(lambda: fetch(8080), "first")
    lab.run(fixed("second"))
    becomes(lambda: lab.counts("second"), {"Queued": 1})
    stays(lambda: lab.allocs("second"), [], 1)
    lab.cli("job", "stop", "-detach", "first")
    becomes(lambda: fetch(8080), "second", 40)


@scenario
def constraints(lab: Lab) -> None:
    """Each constraint operator selects exactly the nodes it should."""
    lab.up(0)
    a, b, c = (
        lab.add_client(datacenter=dc, client=block("meta", **meta)).name
        for dc, meta in (
            ("east-1", {"rack": "r1", "api": "1.2.0", "has": "ssd,gpu", "cores": "9"}),
            ("east-2", {"rack": "r1", "api": "1.10.0", "has": "ssd", "cores": "10"}),
            ("west-1", {"rack": "r2", "api": "2.0.0", "cores": "64"}),
        )
    )

    cases = {
        "equal": (constraint("meta.rack", "r2"), [c]),
        "unequal": (constraint("meta.rack", "r2", "!="), [a, b]),
        "number": (constraint("meta.cores", "10", ">="), [b, c]),
        "regexp": (constraint("node.datacenter", "^.*-1$", "regexp"), [a, c]),
        "version": (constraint("meta.api", ">= 1.3, < 2.0", "version"), [b]),
        "contains": (constraint("meta.has", "gpu,ssd", "set_contains"), [a]),
        "unset": (constraint("meta.has", "", "is_not_set"), [c]),
        "glob": ('datacenters = ["east-*"]', [a, b]),
    }
    for name, (rule, _) in cases.items():
        lab.run(job(name, rule, group(task("true")), type="sysbatch"))
    for name, (_, nodes) in cases.items():
        becomes(lambda: (name, sorted(x["NodeName"] for x in lab.allocs(name, "complete"))), (name, nodes))

    lab.run(job("hosts", group(block("constraint", distinct_hosts=True), task(), count=4)))
    same(sorted(x["NodeName"] for x in lab.running("hosts", 3)), [a, b, c])
    becomes(lambda: lab.counts("hosts"), {"Running": 3, "Queued": 1})
    lab.run(job("racks", group(block("constraint", distinct_property="${meta.rack}"), task(), count=3)))
    same(sorted(x["NodeName"] == c for x in lab.running("racks", 2)), [False, True])
    becomes(lambda: lab.counts("racks"), {"Running": 2, "Queued": 1})


@scenario
def blocked_until_node_arrives(lab: Lab) -> None:
    """Work that does not fit says why, waits, and starts by itself when a node joins."""
    lab.up(0)
    small = lab.add_client(memory=1000)
    spec = job("big", group(task(memory=600), count=2), type="batch")
    has(lab.cli("job", "run", lab.file(spec), code=2), "memory")
    lab.running("big", 1)
    becomes(lambda: lab.counts("big"), {"Running": 1, "Queued": 1})
    evals = lab.job("big", "/evaluations")
    [blocked] = [e for e in evals if e["Status"] == "blocked"]
    [first] = [e for e in evals if e.get("BlockedEval") == blocked["ID"]]
    same(first["FailedTGAllocs"]["app"]["DimensionExhausted"], {"memory": 1})
    has(lab.cli("job", "status", "big"), "memory")
    roomy = lab.add_client(memory=1000)
    same([a["NodeName"] for a in lab.running("big", 2)], [small.name, roomy.name])
    becomes(lambda: lab.counts("big"), {"Running": 2})
    becomes(lambda: [e for e in lab.job("big", "/evaluations") if e["Status"] == "blocked"], [])


@scenario
def blocking_queries(lab: Lab) -> None:
    """A read with ?index waits for a change to what it reads, or for ?wait to pass."""
    lab.up(0)

    def template(name: str, note: str) -> str:
        return job(name, block("meta", note=note), block("parameterized"), group(task()), type="batch")

    lab.run(template("watched", "one"))
    _, headers, _ = lab.api.request("GET", "/v1/job/watched")
    at = int(headers["X-Nomad-Index"])
    same((headers["X-Nomad-KnownLeader"], headers["X-Nomad-LastContact"]), ("true", "0"))
    start = time.monotonic()
    _, headers, _ = lab.api.request("GET", f"/v1/job/watched?index={at}&wait=1s")
    assert 0.95 <= time.monotonic() - start < 5, "?wait=1s was not honoured"
    same(int(headers["X-Nomad-Index"]), at)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(lab.api.request, "GET", f"/v1/job/watched?index={at}&wait=25s")
        lab.run(template("other", "one"))
        stays(waiting.done, False, 1)
        lab.run(template("watched", "two"))
        _, headers, body = waiting.result(5)
    same(json.loads(body)["Meta"], {"note": "two"})
    assert int(headers["X-Nomad-Index"]) > at
    lab.api.get(f"/v1/job/watched?index={at}&wait=25s", seconds=5)
    same(lab.status("/v1/jobs?index=soon"), 400)


@scenario
def prefixes_and_lists(lab: Lab) -> None:
    """Short IDs resolve, ambiguous ones are refused, and lists filter and page."""
    [client] = lab.up()
    for name in ("web", "web-admin", "worker"):
        lab.run(job(name, group(task())))
    [alloc] = lab.running("worker")
    lab.running("web")

    def names(query: str) -> list[str]:
        return [j["ID"] for j in lab.get(f"/v1/jobs?{query}")]

    same((names("prefix=web"), names("prefix=x")), (["web", "web-admin"], []))
    same(names("filter=Name+matches+%22er%24%22"), ["worker"])
    by_task = "filter=TaskGroups.0.Tasks.0.Driver+%3D%3D+{}+and+Status+%3D%3D+running+and+ID+%3D%3D+worker"
    same((names(by_task.format("raw_exec")), names(by_task.format("docker"))), (["worker"], []))
    _, headers, body = lab.api.request("GET", "/v1/jobs?per_page=2")
    same(len(json.loads(body)), 2)
    same(names(f"per_page=2&next_token={headers['X-Nomad-NextToken']}"), ["worker"])
    has(lab.cli("job", "status", "wo"), alloc["ID"][:8])
    has(lab.cli("job", "stop", "-yes", "we", code=1), "web", "web-admin")
    has(lab.cli("alloc", "status", alloc["ID"][:7]), "worker.app[0]")
    has(lab.cli("status", alloc["ID"][:8]), "worker.app[0]")
    has(lab.cli("node", "status", alloc["NodeID"][:4]), client.name)
    found = lab.api.put("/v1/search", {"Prefix": "web", "Context": "jobs"})
    same(found["Matches"]["jobs"], ["web", "web-admin"])
    lab.cli("job", "stop", "-detach", "web")  # an exact name wins over a longer one
    same([j["Stop"] for j in lab.get("/v1/jobs")], [True, False, False])
    for kind in ("allocation", "node", "evaluation", "deployment"):
        same((kind, lab.status(f"/v1/{kind}/00000000-0000-0000-0000-000000000000")), (kind, 404))


@scenario
def bad_job_changes_nothing(lab: Lab) -> None:
    """Broken job files and requests are refused, and the running version is untouched."""
    lab.up()
    good = job("web", group(task()))
    lab.cli("job", "validate", lab.file(good))
    lab.run(good)
    lab.running("web")
    pids, before = lab.pids("web", 1), lab.job("web")["JobModifyIndex"]
    for spec in (
        good[:-3],
        job("web"),
        job("web", group(task(), cuont=2)),
        job("web", group(task(), count=-1)),
        job("web", group(task(), task())),
        job("web", group(task()), type="cron"),
        job("web", group(task()), priority=5000),
        job("web", group(task(kill_timeout="soon"))),
        job("web", group(task(), update(min_healthy_time="9m", healthy_deadline="1m"))),
        job("web", block("periodic", cron="* * * * *"), group(task())),
    ):
        lab.cli("job", "validate", lab.file(spec), code=1)
        assert lab.run(spec, code=1).strip(), "refused without saying why"
    for body in (b"{not json", {}, {"Job": {"ID": "web", "Priority": "high"}}):
        same(lab.status("/v1/jobs", "PUT", body), 400)
    same(lab.status("/v1/jobs/parse", "PUT", {"JobHCL": good[:-3]}), 400)
    assert lab.status("/v1/jobs", "PUT", {"Job": {"ID": "web", "Name": "web"}}) >= 400
    same((lab.job("web")["JobModifyIndex"], len(lab.get("/v1/jobs"))), (before, 1))
    same(set(lab.processes("web")), pids)


@scenario
def json_job_and_defaults(lab: Lab) -> None:
    """A job parsed by the server runs as JSON, with the documented defaults filled in."""
    lab.up()
    minimal = job(
        "plain", group(block('task "main"', block("config", command="/bin/sleep", args=["600"]), driver="raw_exec"))
    )
    parsed = lab.api.put("/v1/jobs/parse", {"JobHCL": minimal, "Canonicalize": True})
    reply = lab.api.put("/v1/jobs", {"Job": parsed})
    becomes(lambda: lab.get(f"/v1/evaluation/{reply['EvalID']}")["Status"], "complete")
    pids, stored = lab.pids("plain", 1), lab.job("plain")
    app = stored["TaskGroups"][0]
    main = app["Tasks"][0]
    same(
        [stored[k] for k in ("Type", "Priority", "Region", "Namespace", "Datacenters", "Version")],
        ["service", 50, "global", "default", ["*"], 0],
    )
    same([app["RestartPolicy"][k] for k in ("Attempts", "Delay", "Mode")], [2, 15 * 10**9, "fail"])
    same([app["ReschedulePolicy"][k] for k in ("Unlimited", "DelayFunction")], [True, "exponential"])
    same((app["Count"], app["Update"]["MaxParallel"], app["EphemeralDisk"]["SizeMB"]), (1, 1, 300))
    same((main["Resources"]["CPU"], main["Resources"]["MemoryMB"], main["KillTimeout"]), (100, 300, 5 * 10**9))
    lab.cli("job", "run", "-detach", "-json", "-", stdin=lab.cli("job", "inspect", "plain"))
    lab.run(minimal)
    stays(lambda: (lab.job("plain")["Version"], set(lab.processes("plain"))), (0, pids), 1)


@scenario
def server_crash_keeps_state(lab: Lab) -> None:
    """After kill -9 of the only server, acknowledged writes are there and tasks never noticed."""
    lab.up()
    lab.run(job("web", group(update(max_parallel=2), task(), count=2)))
    lab.deployed("web", 0)
    allocs, pids = {a["ID"] for a in lab.running("web", 2)}, lab.pids("web", 2)
    lab.run(job("meanwhile", group(task(f"{wait_for(lab.out / 'go')}; touch {lab.out}/done")), type="batch"))
    lab.running("meanwhile")
    lab.api.put("/v1/node/pools", {"Name": "last", "Description": "kept"})
    lab.api.stop()
    (lab.out / "go").touch()
    becomes((lab.out / "done").exists, True)
    lab.api.start()
    becomes(lambda: lab.get("/v1/node/pool/last")["Description"], "kept")
    becomes(lambda: lab.states("meanwhile"), ["complete"], 60)
    same({a["ID"] for a in lab.running("web", 2)}, allocs)
    lab.cli("job", "scale", "-detach", "web", "3")
    assert pids < lab.pids("web", 3), "tasks were restarted"


@scenario
def client_crash_reattaches(lab: Lab) -> None:
    """After kill -9 a client keeps the same pid, its logs, its exit code and control of it."""
    [client] = lab.up()
    lab.run(job("web", group(task())))
    lab.run(
        job(
            "talker",
            group(
                NO_RETRY,
                task(
                    f"echo before; {wait_for(lab.out / 'down')}; echo during; "
                    f"{wait_for(lab.out / 'up')}; echo after; exit 3"
                ),
            ),
            type="batch",
        )
    )
    [web], [talker] = lab.running("web"), lab.running("talker")
    pids = lab.pids("web", 1)
    client.stop()
    (lab.out / "down").touch()
    stays(lambda: set(lab.processes("web")), pids, 1)
    client.start()
    becomes(lambda: lab.cat(talker, "alloc/logs/main.stdout.0"), "before\nduring\n")
    stays(lambda: set(lab.processes("web")), pids)
    same([n["ID"] for n in lab.get("/v1/nodes")], [web["NodeID"]])
    same(([a["ID"] for a in lab.allocs("web")], lab.task_state(web)["Restarts"]), ([web["ID"]], 0))
    (lab.out / "up").touch()
    becomes(lambda: lab.states("talker"), ["failed"])
    same([e["ExitCode"] for e in lab.task_state(talker)["Events"] if e["Type"] == "Terminated"], [3])
    same(lab.cli("alloc", "logs", "-stdout", talker["ID"]), "before\nduring\nafter\n")
    lab.cli("job", "stop", "-detach", "web")
    lab.pids("web", 0)
