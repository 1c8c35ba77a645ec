"""The exec and java drivers, host volumes and secrets in memory."""

import os
import subprocess
from pathlib import Path

from scenarios.networks import keep_leases_private, network

from harness import cgroups
from harness.checks import becomes, has, lines, same, until
from harness.cluster import Agent
from harness.jobs import IDLE, NO_RETRY, block, group, job, task
from harness.lab import Json, Lab, scenario


def isolated(script: str = IDLE, *inner: str, **options) -> str:
    return task(script, *inner, **options).replace('driver = "raw_exec"', 'driver = "exec"')


def stdout(lab: Lab, alloc: Json, name: str = "main") -> list[str]:
    return lab.cat(alloc, f"alloc/logs/{name}.stdout.0").splitlines()


def ended(lab: Lab, name: str, status: str = "complete") -> Json:
    becomes(lambda: lab.states(name), [status])
    return lab.allocs(name)[0]


def share_out(lab: Lab) -> str:
    """A client's config that offers lab.out as the host volume `out`."""
    lab.out.chmod(0o777)
    return block('host_volume "out"', path=str(lab.out))


OUT = block('volume "v"', type="host", source="out")
AT_OUT = block("volume_mount", volume="v", destination="/out")


@scenario
def environment_user_and_payload(lab: Lab) -> None:
    """An exec task runs as nobody or its user, with its payload and nothing of the agent's environment."""
    os.environ["AGENTS_OWN"] = "private"
    lab.up()
    script = (
        "id -un; echo $AGENTS_OWN $NOMAD_TASK_DIR $NOMAD_SECRETS_DIR; cat local/in; echo; "
        "df --output=fstype,size -m /secrets | tail -1 | xargs; cat /proc/*/environ | grep -c private; true"
    )
    payload = block("dispatch_payload", file="in")
    other = isolated(script, payload, name="other", user="daemon").replace("cpu = 50", "cpu = 50\nsecrets = 3")
    lab.run(job("p", block("parameterized"), group(isolated(script, payload), other), type="batch"))
    alloc = ended(lab, lab.dispatch("p", payload="given"))
    same(stdout(lab, alloc), ["nobody", "/local /secrets", "given", "tmpfs 64", "0"])
    same(stdout(lab, alloc, "other"), ["daemon", "/local /secrets", "given", "tmpfs 3", "0"])

    lab.run(job("root", group(isolated(user="root"), NO_RETRY)))
    has(str(lab.task_state(ended(lab, "root", "failed"))), "user.denylist")


@scenario
def hooks_signals_and_logs(lab: Lab) -> None:
    """Hooks, a leader, kill_signal, kill_timeout, shutdown_delay and log rotation hold under exec."""
    lab.up(client=share_out(lab))

    def member(name: str, script: str, *inner: str, **options) -> str:
        return isolated(f"echo {name} >> /out/order; {script}", AT_OUT, *inner, name=name, **options)

    stubborn = "trap 'echo heard >> /out/order' USR1; touch /out/ready; while :; do sleep 0.05; done"
    tasks = [
        member(
            "first",
            "seq -f %099g 35000",
            block("lifecycle", hook="prestart"),
            block("logs", max_files=2, max_file_size=1),
        ),
        isolated("until [ -e /out/ready ]; do sleep 0.05; done", AT_OUT, name="boss", leader=True),
        member("main", stubborn, kill_signal="SIGUSR1", kill_timeout="500ms", shutdown_delay="300ms"),
        member("last", "true", block("lifecycle", hook="poststop")),
    ]
    lab.run(job("hooks", group(OUT, *tasks), type="batch"))
    alloc = ended(lab, "hooks")
    same(lines(lab.out / "order"), ["first", "main", "heard", "last"])
    times = {name: {e["Type"]: e for e in lab.task_state(alloc, name)["Events"]} for name in ("boss", "main")}
    same(times["main"]["Terminated"]["Details"]["signal"], "9")
    assert times["main"]["Terminated"]["Time"] - times["boss"]["Terminated"]["Time"] >= 800_000_000
    logs = [f["Name"] for f in lab.get(f"/v1/client/fs/ls/{alloc['ID']}?path=alloc/logs")]
    same([name for name in logs if name.startswith("first.stdout")], ["first.stdout.2", "first.stdout.3"])


@scenario
def bridge_and_templates(lab: Lab) -> None:
    """An exec task is on its group's bridge, with its `dns` and with templates in /etc and /secrets."""
    keep_leases_private()
    lab.up()
    script = "grep nameserver /etc/resolv.conf; cat /etc/app.d/a /secrets/a; hostname -I | cut -d. -f1,2"
    files = [block("template", data="rendered\n", destination=place) for place in ("/etc/app.d/a", "secrets/a")]
    bridge = network("bridge", block("dns", servers=["10.9.8.7"]))
    lab.run(job("near", group(bridge, isolated(script, *files), NO_RETRY), type="batch"))
    same(stdout(lab, ended(lab, "near")), ["nameserver 10.9.8.7", "rendered", "rendered", "172.26"])


@scenario
def out_of_memory(lab: Lab) -> None:
    """A task that outgrows its memory is reported as killed for that."""
    lab.up()
    lab.run(job("hog", group(isolated("exec dd if=/dev/zero of=/dev/null bs=64M", memory=16), NO_RETRY)))
    alloc = ended(lab, "hog", "failed")
    (end,) = [e for e in lab.task_state(alloc)["Events"] if e["Type"] == "Terminated"]
    same(end["Details"]["oom_killed"], "true")
    has(lab.cli("alloc", "status", alloc["ID"]), "OOM Killed")


@scenario
def host_volumes(lab: Lab) -> None:
    """A job waits, and says why, until a node offers its volume as it needs it."""
    (plain,) = lab.up()
    lab.add_client(client=block('host_volume "out"', path=str(lab.out), read_only=True))
    lab.run(job("db", group(OUT, isolated(f"echo stored > /out/file; {IDLE}", AT_OUT))))

    def reasons() -> object:
        return next(e for e in lab.job("db", "/evaluations") if e["FailedTGAllocs"])["FailedTGAllocs"]["app"]

    until(lambda: any(e["FailedTGAllocs"] for e in lab.job("db", "/evaluations")), "failed placement")
    same(reasons()["ConstraintFiltered"], {'missing host volume "out"': 1, 'host volume "out" is read-only': 1})
    plain.stop()
    config = plain.folder / "agent.hcl"
    config.write_text(config.read_text() + block("client", share_out(lab)))
    plain.start()
    (alloc,) = lab.running("db")
    becomes(lambda: lines(lab.out / "file"), ["stored"])
    same(lab.get(f"/v1/node/{alloc['NodeID']}")["HostVolumes"]["out"]["Path"], str(lab.out))
    has(lab.cli("job", "validate", lab.file(job("x", group(OUT, task(IDLE, AT_OUT)))), code=1), "raw_exec cannot mount")


@scenario
def java(lab: Lab) -> None:
    """The node's JVM runs a class from a volume, with options and arguments."""
    source = lab.out / "Hello.java"
    source.write_text(
        "class Hello { public static void main(String[] words) {"
        'System.out.println(System.getProperty("greeting") + " " + words[0] + " " + System.getProperty("user.name"));'
        "} }"
    )
    subprocess.run(["java", "-m", "jdk.compiler/com.sun.tools.javac.Main", str(source)], check=True)
    lab.up(client=share_out(lab))
    config = block("config", class_path="/out", jvm_options=["-Dgreeting=hello"], args=["there"], **{"class": "Hello"})
    recent = block("constraint", attribute="${attr.driver.java.version}", operator="version", value=">= 1.8")
    lab.run(job("jvm", recent, group(OUT, block('task "main"', config, AT_OUT, driver="java")), type="batch"))
    same(stdout(lab, ended(lab, "jvm")), ["hello there nobody"])


@scenario
def client_that_is_not_root(lab: Lab) -> None:
    """It runs raw_exec, and says why exec and java are off."""
    lab.up(0)
    programs = lab.folder / "bin"  # The build may lie where other users cannot go.
    programs.mkdir()
    subprocess.run(["mount", "--bind", Path(lab.binary).parent, programs], check=True)
    lab.binary = lab.file(
        f'#!/bin/sh\nchown nobody "$(dirname "${{2#-config=}}")"\n'
        f'exec setpriv --reuid=nobody --regid=nogroup --clear-groups {programs}/troupe "$@"\n',
        ".sh",
    )
    Path(lab.binary).chmod(0o755)
    node = lab.node(lab.add_client())
    for name in ("exec", "java"):
        same(node["Drivers"][name]["Detected"], False)
        has(node["Drivers"][name]["HealthDescription"], "root")
    lab.run(job("plain", group(task("id -un; echo x > secrets/x")), type="batch"))
    same(stdout(lab, ended(lab, "plain")), ["nobody"])


@scenario
def full_disk(lab: Lab) -> None:
    """A full disk fails the tasks that need room, and neither the agent nor a task that only logs."""
    disk = lab.folder / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m,nr_inodes=200,mode=755", "tmpfs", disk], check=True)
    (client,) = lab.up(client=f'alloc_dir = "{disk}/alloc"\ndisk_free_mb = 9000')
    lab.run(job("talker", group(isolated("until [ -e go ]; do sleep 0.05; done; seq 900000; exec tail -f /dev/null"))))
    (talker,) = lab.running("talker")
    lab.run(job("writer", group(isolated("cat /dev/zero > local/big"), NO_RETRY)))
    ended(lab, "writer", "failed")
    subprocess.run(
        f"cat /dev/zero > {disk}/rest; touch {disk}/alloc/{talker['ID']}/main/go", shell=True, capture_output=True
    )
    subprocess.run(f"cd {disk}; seq 200 | xargs touch", shell=True, capture_output=True)
    lab.run(job("late", group(isolated(), NO_RETRY)))
    has(str(lab.task_state(ended(lab, "late", "failed"))), "No space left")

    until(lambda: lab.processes("talker", "tail"), "end of the talker's output")
    same((client.process.poll(), lab.states("talker")), (None, ["running"]))


# A system call of the agent's, and which of a thread's calls it is.
SET_UP = [("mkdirat", 1), ("mount", 1), ("flock", 1), ("mkdir", 1), ("mkdir", 2), ("unshare", 1), ("pidfd_open", 1)]
TEAR_DOWN = [("pidfd_send_signal", 1), ("rmdir", 1), ("rmdir", 2), ("unlinkat", 1), ("umount2", 1), ("unlinkat", 9)]


def doom(client: Agent, call: str, nth: int) -> subprocess.Popen[bytes]:
    """Has the client killed just as it makes that call."""
    words = f"strace -f -b execve -o /dev/null --trace={call} --inject={call}:signal=KILL:when={nth} -p"
    tracer = subprocess.Popen([*words.split(), str(client.process.pid)], stderr=subprocess.PIPE)
    has(tracer.stderr.readline().decode(), "attached")
    return tracer


def traces(lab: Lab, client: Agent, name: str) -> list[object]:
    """All that the client has made for its tasks."""
    data = client.folder / "data"
    shims = subprocess.run(["pgrep", "-r", "D,R,S", "-x", "troupe-shim"], capture_output=True).stdout.split()
    mounts = [line for line in lines(Path("/proc/mounts")) if str(data) in line]
    groups = [folder for folder in cgroups.beneath(lab.folder.name) if folder.name.endswith(".main")]
    files = [*(data / "alloc").iterdir(), *(data / "client/runs").iterdir()]
    return [*lab.processes(name, ""), *shims, *mounts, *groups, *files]


@scenario
def client_killed_at_each_step(lab: Lab) -> None:
    """The task then starts exactly once, or never if its job has gone, and in the end nothing is left."""
    (client,) = lab.up(client=share_out(lab))
    cases = [(step, purged) for step in SET_UP for purged in (False, True)] + [(step, True) for step in TEAR_DOWN]
    for number, (step, purged) in enumerate(cases):
        name = f"{step[0]}-{number}"
        spec = job(name, group(OUT, isolated(f"echo >> /out/{name}; setsid sleep 600 & {IDLE}", AT_OUT)))
        if step in TEAR_DOWN:
            lab.run(spec)
            lab.pids(name, 2)
        tracer = doom(client, *step)
        if step in SET_UP:
            lab.run(spec)
        if purged and step in TEAR_DOWN:
            lab.cli("job", "stop", "-purge", "-detach", name)
        until(lambda: lab.api.put("/v1/system/gc") or client.process.poll() is not None, f"kill at {step}")
        tracer.communicate()
        if purged and step in SET_UP:
            lab.cli("job", "stop", "-purge", "-detach", name)
        client.start()
        if not purged:
            lab.running(name)
            lab.pids(name, 2)
            same(len(lines(lab.out / name)), 1)
            lab.cli("job", "stop", "-purge", "-detach", name)
        becomes(lambda: lab.api.put("/v1/system/gc") or traces(lab, client, name), [])
        assert len(lines(lab.out / name)) <= 1


@scenario
def command_dies_with_the_agent(lab: Lab) -> None:
    """`alloc exec` enters an exec task, and kill -9 of the client ends the command but not the task."""
    (client,) = lab.up()
    lab.run(job("host", group(isolated())))
    (alloc,) = lab.running("host")
    run = ("alloc", "exec", "-t=false", alloc["ID"])
    same(lab.cli(*run, "sh", "-c", "id -un; cat /proc/2/comm -", stdin="typed\n"), "nobody\nsleep\ntyped\n")
    only = lab.pids("host", 1)
    waiting = lab.spawn(*run, "sh", "-c", "sleep 600 & sleep 600")
    lab.pids("host", 3)
    client.stop()
    same(lab.pids("host", 1), only)
    waiting.communicate(timeout=30)
