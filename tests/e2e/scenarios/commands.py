"""The verbs and flags of Troupe's CLI that the other scenarios do not reach."""

import json
import subprocess

from harness.checks import becomes, has, lines, same, stays
from harness.jobs import (
    IDLE,
    block,
    constraint,
    group,
    job,
    release,
    task,
    update,
    wait_for,
)
from harness.lab import Lab, scenario


@scenario
def logs_and_files(lab: Lab) -> None:
    """Logs and files can be read whole, from the end, and as they grow."""
    lab.up()
    script = f"seq 5000 | tee local/a; echo oops >&2; {wait_for(lab.out / 'go')}; echo more | tee -a local/a; {IDLE}"
    lab.run(job("web", group(task(script))))
    short = lab.running("web")[0]["ID"][:8]
    whole = "".join(f"{n}\n" for n in range(1, 5001))
    becomes(lambda: lab.cli("logs", short), whole)
    becomes(lambda: lab.cli("alloc", "fs", short, "main/local/a"), whole)
    for verb, what in (("logs", "main"), ("fs", "main/local/a")):
        same(lab.cli("alloc", verb, "-tail", "-n", "2", short, what), "4999\n5000\n")
        same(lab.cli("alloc", verb, "-tail", "-n", "9000", short, what), whole)
        same(lab.cli("alloc", verb, "-tail", "-c", "3", "-job", "web", what), "00\n")
        same(len(lab.cli("alloc", verb, "-tail", short, what).split()), 10)
    has(lab.cli("alloc", "fs", short), "alloc/", "main/")
    has(lab.cli("alloc", "fs", "-stat", "-H", short, "main/local/a"), str(len(whole)))
    has(lab.cli("alloc", "fs", short, "no/such", code=1), "404")
    has(lab.cli("alloc", "logs", short, "other", code=1), "other")
    has(lab.cli("alloc", "logs", "web", code=1), 'prefix or ID "web"', "-job JOB")

    both = lab.spawn("alloc", "logs", "-f", short)
    tails = [
        lab.spawn("alloc", verb, "-f", "-n", "1", short, what)
        for verb, what in (("logs", "main"), ("fs", "main/local/a"))
    ]
    same((both.stdout.read(len(whole)), both.stderr.readline()), (whole, "oops\n"))
    same([tail.stdout.readline() for tail in tails], ["5000\n"] * 2)
    (lab.out / "go").touch()
    same([follower.stdout.readline() for follower in (both, *tails)], ["more\n"] * 3)


@scenario
def signal_restart_and_stop(lab: Lab) -> None:
    """An allocation can be signalled, restarted in place, and replaced."""
    lab.up()
    script = f"trap 'echo hup >> {lab.out}/seen' HUP; echo up >> {lab.out}/seen; while :; do sleep 0.1; done"
    lab.run(job("web", group(update(), task(script))))
    [alloc] = lab.running("web")
    becomes(lambda: lines(lab.out / "seen"), ["up"])
    lab.cli("alloc", "signal", "-s", "SIGHUP", alloc["ID"], "main")
    becomes(lambda: lines(lab.out / "seen"), ["up", "hup"])
    has(lab.cli("alloc", "signal", "-s", "SIGNOPE", alloc["ID"], code=1), "SIGNOPE")
    lab.cli("alloc", "restart", alloc["ID"])
    becomes(lambda: lines(lab.out / "seen"), ["up", "hup", "up"])
    has(lab.cli("alloc", "stop", alloc["ID"]), "created")
    assert lab.running("web")[0]["ID"] != alloc["ID"]
    has(lab.cli("alloc", "status", "-short", alloc["ID"]), "dead")
    same(len(json.loads(lab.cli("job", "allocs", "-json", "web"))), 2)


@scenario
def steering_a_deployment(lab: Lab) -> None:
    """A deployment is paused, resumed and failed, and whoever follows it sees the rollback."""
    lab.up()

    def web(version: str) -> str:
        return lab.file(job("web", group(update(canary=1, auto_revert=True), release(version))))

    lab.cli("job", "run", web("a"))
    follower = lab.spawn("job", "run", web("b"))
    lab.canaries("web", 1)
    short = lab.deployed("web", 1, "running")["ID"][:8]
    lab.cli("deployment", "pause", short)
    same(json.loads(lab.cli("deployment", "status", "-json", short))["Status"], "paused")
    lab.cli("deployment", "resume", "-detach", short)
    has(lab.cli("job", "deployments", "-latest", "web"), "running", "Canaries")
    has(lab.cli("deployment", "fail", "-detach", short), "job version 0")
    has(follower.communicate(timeout=30)[0], "failed", "Job Version = 2", "successful")
    same(follower.returncode, 1)
    becomes(lambda: lab.releases("web"), ["a"])
    lab.cli("deployment", "status", "-monitor", short, code=1)

    follower = lab.spawn("job", "run", web("c"))
    lab.canaries("web", 1, version=3)
    lab.cli("job", "stop", "web")
    has(follower.communicate(timeout=30)[0], "cancelled")


@scenario
def prefixes_ask_first(lab: Lab) -> None:
    """Nothing is stopped or drained on the strength of a prefix alone."""
    [client] = lab.up()
    for name in ("web", "api"):
        lab.run(job(name, group(task())))
    node = lab.node(client)["ID"]
    lab.cli("job", "stop", "we", stdin="n\n")
    has(lab.cli("job", "stop", "we", code=1), "-yes")
    lab.cli("job", "stop", "web", "nosuch", code=1)
    has(lab.cli("node", "drain", "-enable", client.name, code=1), "not its name")
    lab.cli("node", "drain", "-enable", node[:8], stdin="\n")
    same(
        ([j["Stop"] for j in lab.get("/v1/jobs")], lab.node(client)["SchedulingEligibility"]), ([False] * 2, "eligible")
    )
    lab.cli("job", "stop", "we", "api", stdin="y\n")
    same(lab.cli("status").count("dead (stopped)"), 2)


@scenario
def drain_is_followed_and_cancelled(lab: Lab) -> None:
    """A drain that waits for batch work can be watched, and called off."""
    [client] = lab.up()
    # Without the delay it could be gone before the CLI first looks.
    lab.run(job("long", group(task(shutdown_delay="3s")), type="batch"))
    lab.running("long")
    node = lab.node(client)["ID"]
    follower = lab.spawn("node", "drain", "-enable", "-no-deadline", node)
    becomes(lambda: lab.node(client)["Drain"], True)
    has(lab.cli("node", "status", "-short", node), "true; no deadline")
    stays(follower.poll, None, 0.5)
    lab.cli("node", "drain", "-disable", "-self", via=client)
    has(follower.communicate(timeout=10)[0], "cancelled")
    same(lab.node(client)["SchedulingEligibility"], "eligible")
    has(lab.cli("node", "drain", "-enable", "-force", node), "running -> complete", "Drain complete")
    same(lab.processes("long"), {})


@scenario
def node_metadata(lab: Lab) -> None:
    """Metadata set from the command line places waiting work, and can be unset."""
    [client] = lab.up(client=block("meta", rack="r1"))
    node = lab.node(client)["ID"][:8]
    lab.run(job("web", constraint("meta.disk", "ssd"), group(task())))
    becomes(lambda: "meta.disk" in lab.cli("job", "status", "web"), True)
    lab.cli("node", "meta", "apply", "-node-id", node, "-unset", "rack", "disk=ssd")
    lab.running("web")
    seen = json.loads(lab.cli("node", "meta", "read", "-json", via=client))
    same((seen["Meta"].get("rack"), seen["Dynamic"]), (None, {"disk": "ssd", "rack": None}))
    has(lab.cli("node", "meta", "read", "-node-id", node), "disk = ssd", "rack = <unset>")


@scenario
def simulated_nodes(lab: Lab) -> None:
    """Fake nodes take work, lists page, and the cluster verifies."""
    lab.up(0)
    subprocess.Popen([lab.binary, "node", "simulate", f"-servers={lab.api.rpc}", "-count=20"])
    becomes(lambda: lab.cli("node", "status").count("ready"), 20)
    lab.cli("job", "run", lab.file(job("agent", group(task()), type="system")))
    lab.running("agent", 20)
    first = lab.cli("node", "status", "-quiet", "-per-page=15").split()
    rest = lab.cli("node", "status", "-quiet", "-page-token", first[-1]).split()
    same(sorted(first[:15] + rest), sorted(n["ID"] for n in lab.get("/v1/nodes")))
    has(lab.cli("node", "status", "-filter", 'Name == "simulated-7"'), "simulated-7")
    has(lab.cli("node", "status", rest[0]), "Allocated Resources")
    has(lab.cli("eval", "list", "-job", "agent", "-status", "complete"), "job-register")
    has(lab.cli("operator", "verify"), "Every invariant holds")


@scenario
def scheduler_settings(lab: Lab) -> None:
    """Each setting changes alone, and a stale -check-index changes nothing."""
    lab.up(0)
    lab.cli("operator", "scheduler", "set-config", "-scheduler-algorithm=spread")
    lab.cli("operator", "scheduler", "set-config", "-preempt-system-scheduler=false")
    lab.cli("operator", "scheduler", "set-config", "-scheduler-algorithm=binpack", "-check-index=1", code=1)
    lab.cli("operator", "scheduler", "set-config", "-scheduler-algorithm=random", code=1)
    shown = " ".join(lab.cli("operator", "scheduler", "get-config").split())
    has(shown, "Scheduler Algorithm = spread", "Preemption System Scheduler = false")


@scenario
def odd_names_stay_text(lab: Lab) -> None:
    """A name full of URL syntax reaches its job, and escape codes never reach the terminal."""
    lab.up()
    name = "a/b?c#d%20é&e=f"
    lab.cli("job", "run", lab.file(job(name, block("meta", note="one"), group(task("true")), type="batch")))
    has(lab.cli("job", "status", name), name, "app")
    edited = job(name, block("meta", note="\x1b]0;title\x07"), group(task("true")), type="batch")
    plan = lab.cli("job", "plan", lab.file(edited), code=1)
    assert "\x1b" not in plan and r"\x1b]0;title\x07" in plan, plan
    lab.cli("job", "stop", "-purge", name)
    same(lab.get("/v1/jobs"), [])


@scenario
def actions(lab: Lab) -> None:
    """An action runs its command in its task, and changing one restarts nothing."""

    def web(word: str, name: str = "greet") -> str:
        action = block(f'action "{name}"', command="/bin/sh", args=["-c", f"echo {word} $NOMAD_TASK_NAME; exit 3"])
        return job("web", group(task(IDLE, action), task(name="plain")))

    lab.up()
    has(lab.run(web("hello", "no spaces"), code=1), "letters, digits and dashes")
    lab.run(web("hello '&' welcome"))
    [alloc] = lab.running("web")
    pids = lab.pids("web", 2)
    same(
        [(a["Name"], a["TaskGroupName"], a["TaskName"]) for a in lab.job("web", "/actions")], [("greet", "app", "main")]
    )
    same(lab.cli("job", "action", "-job", "web", "-group", "app", "greet", code=3), "hello & welcome main\n")
    lab.run(web("bye"))
    lab.running("web", version=1)
    run = ("action", "-job", "web", "-alloc", alloc["ID"][:8])
    same(lab.cli(*run, "greet", code=3), "bye main\n")
    has(lab.cli(*run, "-task", "plain", "greet", code=1), 'task "plain" has no action "greet"')
    same(lab.pids("web", 2), pids)
    same(lab.cli("exec", "-task", "plain", alloc["ID"], "echo", "-h"), "-h\n")
