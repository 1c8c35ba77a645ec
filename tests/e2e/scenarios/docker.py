"""Containers on a real Docker engine."""

import base64
import json
import os
import signal

from scenarios.networks import keep_leases_private, leftovers, network

from harness.checks import becomes, fetch, has, same, stays, throughout, until
from harness.docker import IMAGE, REGISTRY, Docker, Gate, Podman, Registry, container
from harness.jobs import IDLE, NO_RETRY, block, constraint, group, job, port, task, update
from harness.lab import Json, Lab, scenario
from harness.site import Site

SERVE = "echo $NOMAD_ALLOC_INDEX > /local/index.html; httpd -h /local -p"
LOGIN = block("auth", username="ada", password="secret")


def batch(name: str, *tasks: str, count: int = 1) -> str:
    return job(name, group(NO_RETRY, *tasks, count=count), type="batch")


def ended(lab: Lab, name: str, status: str = "complete", count: int = 1) -> Json:
    becomes(lambda: lab.states(name), [status] * count, 60)
    return lab.allocs(name)[0]


def events(lab: Lab, alloc: Json, name: str = "main") -> str:
    return "\n".join(f"{e['Type']}: {e['DisplayMessage']}" for e in lab.task_state(alloc, name).get("Events") or [])


def output(lab: Lab, alloc: Json, stream: str = "stdout", name: str = "main") -> str:
    return lab.cli("alloc", "logs", f"-{stream}", alloc["ID"], name)


def why(lab: Lab, alloc: Json) -> str:
    return " ".join(lab.cli("why", alloc["ID"]).split())


def offered(lab: Lab, client, healthy: bool = True) -> Json:
    """Waits for the node to have found the engine, and returns its attributes."""
    path = f"/v1/node/{lab.node(client)['ID']}"
    becomes(lambda: lab.get(path)["Drivers"]["docker"]["Healthy"], healthy)
    return lab.get(path)["Attributes"]


def crash(client, gate: Gate, meanwhile=lambda: None) -> None:
    """Kills the client once the gate holds a call of its, and starts it again."""
    assert gate.caught.wait(30), f"no such request among {gate.requests[-8:]}"
    client.stop()
    meanwhile()
    client.start()


@scenario
def a_container_is_a_task(lab: Lab) -> None:
    docker = Docker(lab)
    (lab.out / "kept").write_text("on the host\n")
    (client,) = lab.up(
        client=block('host_volume "data"', path=str(lab.out)), top=docker.config(extra_labels=["job*"], pids_limit=99)
    )
    same(offered(lab, client)["driver.docker.version"], docker.cli("version", "--format={{.Server.Version}}").strip())

    script = f"""
        trap 'echo hung up' HUP; trap 'echo told to go; exit 0' TERM
        cat /data/kept; touch /data/new; echo $NOMAD_PORT_http $NOMAD_TASK_DIR $(id -u) $(hostname)
        grep -h 10.1 /etc/hosts /etc/resolv.conf | tr '\\t' ' '; echo mine > /secrets/s; echo ours > /alloc/data/a
        {SERVE} 8080; cat /srv/index.html; while :; do sleep 0.1; done"""
    config = block("mount", type="bind", source="local", target="/srv", readonly=True) + (
        'ports = ["http"]\nhostname = "web-${NOMAD_ALLOC_INDEX}"\nextra_hosts = ["db:10.1.0.1"]\n'
        'ulimit { nofile = "100:200" }\nlabels = { tier = "front" }\nmemory_hard_limit = "128"\ncpu_hard_limit = true'
    )
    ports = block("network", block('port "http"', to=8080), block("dns", servers=["10.1.0.53"]))
    volume = block('volume "v"', type="host", source="data", read_only=True)
    mount = block("volume_mount", volume="v", destination="/data")
    lab.run(job("web", group(ports, volume, container(script, mount, config=config, user="1234", kill_timeout="9s"))))
    (alloc,) = lab.running("web")
    said = "on the host\n8080 /local 1234 web-0\n10.1.0.1 db\nnameserver 10.1.0.53\n0\n"
    becomes(lambda: output(lab, alloc), said)
    same(output(lab, alloc, "stderr"), "touch: /data/new: Read-only file system\n")
    same(fetch(lab.ports(alloc)["http"]), "0\n")
    same(lab.cat(alloc, "alloc/data/a"), "ours\n")

    made = docker.inspect(f"main-{alloc['ID']}")
    limits = [
        made["HostConfig"][key] for key in ("Memory", "MemoryReservation", "MemorySwap", "PidsLimit", "CpuShares")
    ]
    same(limits, [128 << 20, 64 << 20, 128 << 20, 99, 100])
    assert made["HostConfig"]["CpuQuota"] > 0
    same(made["HostConfig"]["Ulimits"], [{"Name": "nofile", "Soft": 100, "Hard": 200}])
    labels = made["Config"]["Labels"]
    same((labels["tier"], labels["com.hashicorp.nomad.job_id"]), ("front", "web"))
    assert not any(name.startswith("DOCKER_HOST=") for name in made["Config"]["Env"])

    usage = lab.get(f"/v1/client/allocation/{alloc['ID']}/stats")["Tasks"]["main"]["ResourceUsage"]
    assert 0 < usage["MemoryStats"]["RSS"] < 128 << 20, usage
    inside = ("alloc", "exec", "-i", "-t=false", alloc["ID"], "sh", "-c")
    same(lab.cli(*inside, "cat /secrets/s -", stdin="typed\n"), "mine\ntyped\n")
    has(lab.cli(*inside, "echo no >&2; exit 3", code=3), "no\n")
    lab.cli("alloc", "signal", "-s", "SIGHUP", alloc["ID"])
    becomes(lambda: output(lab, alloc), said + "hung up\n")
    lab.cli("alloc", "restart", alloc["ID"])
    becomes(lambda: output(lab, alloc), said + "hung up\ntold to go\n" + said)

    # The engine misses a kill for memory if it hears of the container's end first.
    hog = container("(x=0123456789; while :; do x=$x$x; done); code=$?; sleep 3; exit $code", memory=16)
    lab.run(batch("hog", hog))
    lab.run(batch("terminal", container("tty; printf 'no end'; exit 7", config="tty = true")))
    (exit,) = [e for e in lab.task_state(ended(lab, "hog", "failed"))["Events"] if e["Type"] == "Terminated"]
    same((exit["ExitCode"], exit["Details"]["oom_killed"]), (137, "true"))
    terminal = ended(lab, "terminal", "failed")
    has(events(lab, terminal), "Exit Code: 7")
    same(lab.cat(terminal, "alloc/logs/main.stdout.0"), "/dev/pts/0\r\nno end")

    lab.cli("job", "stop", "-detach", "web")
    has(events(lab, ended(lab, "web")), "Exit Code: 0")
    becomes(docker.containers, [])
    same(docker.images(), [IMAGE, "pause:1"])


@scenario
def the_node_gives_permission(lab: Lab) -> None:
    docker = Docker(lab)
    (lab.out / "kept").write_text("on the host\n")
    lab.up(top=docker.config())
    options = block("options", **{'"docker.volumes.enabled"': "true"})
    trusting = docker.config(allow_privileged=True, allow_caps=["net_admin", "chown"])
    lab.add_client(datacenter="trusting", client=options, top=trusting)

    link = task(f"ln -s {lab.out} ../alloc/data/link", block("lifecycle", hook="prestart"), name="before")
    ways_out = {
        'volumes = ["../../..:/host"]': "leads out of",
        'volumes = ["../alloc/data/link:/host"]': "leads out of",
        block("mount", type="bind", source="../alloc/data/link/kept", target="/host"): "leads out of",
    }
    refusals = {
        f'volumes = ["{lab.out}:/host"]': "needs volumes { enabled = true }",
        block("mount", source="named", target="/host"): "needs volumes { enabled = true }",
        'devices = [{ host_path = "/dev/zero" }]': "devices",
        "privileged = true": "privileged needs allow_privileged",
        'pid_mode = "host"': "pid_mode needs allow_privileged",
        'cap_add = ["net_admin"]': "allow_caps lacks NET_ADMIN",
        'runtime = "runsc"': "allow_runtimes",
        'ports = ["web"]': 'no port "web"',
    }
    cases = [("dc1", *case) for case in (ways_out | refusals).items()] + [("trusting", *c) for c in ways_out.items()]
    for number, (datacenter, config, _) in enumerate(cases):
        tasks = group(NO_RETRY, link, container("true", config=config))
        lab.run(job(f"no{number}", tasks, type="batch", datacenters=[datacenter]))
    for number, (_, _, reason) in enumerate(cases):
        has(events(lab, ended(lab, f"no{number}", "failed")), "Driver Failure", reason)
    same(docker.containers(), [])

    held = "grep CapEff /proc/self/status | cut -f2"
    config = f'volumes = ["{lab.out}:/host:ro", "made/here:/made"]\ncap_add = ["NET_ADMIN"]'
    allowed = group(container(f"cat /host/kept; {held}; touch /made/file", config=config))
    lab.run(job("allowed", allowed, type="batch", datacenters=["trusting"]))
    lab.run(job("usual", group(container(held)), type="batch", datacenters=["dc1"]))
    alloc = ended(lab, "allowed")
    same(output(lab, alloc), "on the host\n0000000000001001\n")
    same(lab.cat(alloc, "main/made/here/file"), "")
    same(output(lab, ended(lab, "usual")), "00000000a80405fb\n")


@scenario
def images_come_and_go(lab: Lab) -> None:
    docker = Docker(lab)
    registry = Registry(lab, docker)
    gate = Gate(lab, docker)
    first, second, third = (registry.publish(f"{name}:1", name) for name in ("first", "second", "third"))
    helper = lab.out / "docker-credential-test"
    helper.write_text(f'#!/bin/sh\n[ "$(cat)" = {REGISTRY} ] && echo \'{{"Username":"ada","Secret":"secret"}}\'\n')
    helper.chmod(0o755)
    os.environ["PATH"] += f":{lab.out}"
    logins = lab.out / "auth.json"
    logins.write_text("{}")
    lab.up(top=docker.config(block("auth", config=str(logins)), block("gc", image_delay="2s"), endpoint=gate.endpoint))

    def marked(name: str, image: str, config: str = "", count: int = 1) -> None:
        lab.run(batch(name, container("cat /mark", image=image, config=config), count=count))

    marked("stranger", first)
    has(events(lab, ended(lab, "stranger", "failed")), f"cannot get image {first}", "no basic auth")

    # While the registry hangs, its tasks say so and share one pull, and others start.
    gate.requests.clear()
    with registry.frozen():
        marked("shared", first, LOGIN, count=3)
        marked("hasty", second, LOGIN + 'image_pull_timeout = "1s"')
        marked("called-off", third, LOGIN)
        marked("local", IMAGE)
        ended(lab, "local")
        has(events(lab, ended(lab, "hasty", "failed")), "image_pull_timeout of 1s has passed")
        has(why(lab, lab.allocs("shared")[0]), f"Downloading image {first}")
        lab.cli("job", "stop", "-detach", "called-off")
        ended(lab, "called-off")
        same(sum("first" in each for each in gate.requests if "/images/create" in each), 1)
    same(output(lab, ended(lab, "shared", count=3)), "first")

    login = base64.b64encode(b"ada:secret").decode()
    logins.write_text(json.dumps({"auths": {f"https://{REGISTRY}/v1/": {"auth": login}}}))
    marked("from-file", second)
    same(output(lab, ended(lab, "from-file")), "second")
    logins.write_text(json.dumps({"credHelpers": {REGISTRY: "test"}}))
    docker.make_image(third, "stale")
    marked("from-helper", third, "force_pull = true")
    same(output(lab, ended(lab, "from-helper")), "third")
    logins.write_text(json.dumps({"credsStore": "missing"}))
    marked("strict", f"{REGISTRY}/other")
    marked("soft", f"{REGISTRY}/other", "auth_soft_fail = true")
    has(events(lab, ended(lab, "strict", "failed")), "docker-credential-missing")
    has(events(lab, ended(lab, "soft", "failed")), f"cannot get image {REGISTRY}/other:latest", "no basic auth")

    docker.make_image("packed:1", "packed")
    docker.cli("save", f"--output={lab.out}/packed.tar", "packed:1")
    docker.cli("rmi", "packed:1")
    bring = task(f"cp {lab.out}/packed.tar ../alloc", block("lifecycle", hook="prestart"), name="before")
    lab.run(batch("loaded", bring, container("cat /mark", image="packed:1", config='load = "../../alloc/packed.tar"')))
    same(output(lab, ended(lab, "loaded")), "packed")

    # What Troupe brought goes, and what was there before stays.
    becomes(docker.images, ["<none>:<none>", IMAGE, "pause:1"])


@scenario
def an_image_brought_by_hand_ends_the_wait_for_its_registry(lab: Lab) -> None:
    docker = Docker(lab)
    lab.up(top=docker.config())
    image = f"{REGISTRY}/away:1"
    lab.run(batch("content", container("cat /mark", image=image)))
    lab.run(batch("insistent", container("cat /mark", image=image, config="force_pull = true")))
    for name in ("content", "insistent"):
        until(lambda name=name: any("Trying again" in why(lab, one) for one in lab.allocs(name)), "a second attempt")
    docker.make_image(image, "by hand")
    same(output(lab, ended(lab, "content")), "by hand")
    stays(lambda: lab.allocs("insistent")[0]["ClientStatus"], "pending", 3)


@scenario
def a_crash_at_any_step_leaves_nothing(lab: Lab) -> None:
    docker = Docker(lab)
    gate = Gate(lab, docker)
    (client,) = lab.up(top=docker.config(endpoint=gate.endpoint))
    docker.cli("create", "--name=another-nodes", "--label=troupe.node=other", IMAGE, "true")
    note_start = f"echo started >> /alloc/starts; {IDLE}"

    # Each call is cut off before the engine has it, so that it arrives late, and after it took effect.
    for number, (call, reply) in enumerate((call, reply) for call in ("/create", "/start") for reply in (False, True)):
        name = f"up{number}"
        gate.hold(call, reply=reply)
        lab.run(job(name, group(container(note_start))))
        crash(client, gate)
        (alloc,) = lab.running(name)
        gate.release()
        becomes(lambda: lab.cat(alloc, "alloc/starts"), "started\n")
        same(lab.task_state(alloc)["Restarts"], 0)

        gate.hold("^DELETE" if call == "/create" else "/kill", reply=reply)
        lab.cli("job", "stop", "-detach", name)
        crash(client, gate)
        ended(lab, name)
        becomes(docker.containers, ["another-nodes"])
        gate.release()
        becomes(lambda: lab.cat(alloc, "alloc/starts"), "started\n")

    # A container that is made only after its allocation has ended.
    gate.hold("/create")
    lab.run(job("late", group(container())))
    crash(client, gate, lambda: lab.cli("job", "stop", "-detach", "late"))
    ended(lab, "late")
    gate.release()
    becomes(docker.containers, ["another-nodes"], 45)
    same(list((client.folder / "data/client/docker").glob("*.cursor")), [])


@scenario
def logs_outlast_the_client(lab: Lab) -> None:
    docker = Docker(lab)
    (client,) = lab.up(top=docker.config())
    count = "i=0; until [ -e /alloc/enough ]; do seq $((i+1)) $((i+500)); echo $i >&2; i=$((i+500)); sleep 0.02; done"
    long_line = "head -c 1500000 /dev/zero | tr '\\0' x"
    chatty = container(f"{count}; {long_line}; exit 5", block("logs", max_files=20, max_file_size=1))
    lab.run(job("system", group(container()), type="system"))
    lab.run(batch("chatty", chatty))
    (steady,), (alloc,) = lab.running("system"), lab.running("chatty")
    folder = client.folder / "data/alloc" / alloc["ID"] / "alloc"

    def written(stream: str) -> str:
        files = sorted(folder.glob(f"logs/main.{stream}.*"), key=lambda path: int(path.suffix[1:]))
        return "".join(path.read_text() for path in files)

    for _ in range(4):
        before = len(written("stdout"))
        until(lambda: len(written("stdout")) > before + 5000, "more output")
        client.stop()
        client.start()
    # As if the client died after writing output, and before noting how far it had come.
    cursor = client.folder / "data/client/docker" / f"main-{alloc['ID']}.cursor"
    older, before = cursor.read_bytes(), len(written("stdout"))
    until(lambda: len(written("stdout")) > before + 20000, "more output")
    client.stop()
    cursor.write_bytes(older)
    (folder / "enough").touch()
    docker.cli("wait", f"main-{alloc['ID']}")
    client.start()

    has(events(lab, ended(lab, "chatty", "failed")), "Exit Code: 5")
    rounds = written("stderr").split()
    same(rounds, [str(500 * i) for i in range(len(rounds))])
    assert written("stdout") == "".join(f"{i + 1}\n" for i in range(500 * len(rounds))) + "x" * 1_500_000
    assert (folder / "logs/main.stdout.1").exists()
    same([(a["ID"], lab.task_state(a)["Restarts"]) for a in lab.running("system")], [(steady["ID"], 0)])


@scenario
def a_hung_engine_stalls_only_its_tasks(lab: Lab) -> None:
    docker = Docker(lab)
    (client,) = lab.up(top=docker.config())
    lab.run(job("old", group(container())))
    lab.run(job("steady", group(container(), block("restart", delay="100ms"))))
    lab.running("old")
    (steady,) = lab.running("steady")

    with docker.frozen():
        lab.run(job("new", group(NO_RETRY, container())))
        lab.cli("job", "stop", "-detach", "old")
        lab.run(job("plain", group(task())))
        lab.running("plain")
        until(lambda: "Docker has not answered" in why(lab, lab.allocs("new")[0]), "word of the engine")
        offered(lab, client, healthy=False)
    (new,) = lab.running("new")
    ended(lab, "old")
    offered(lab, client)
    becomes(docker.containers, sorted(f"main-{alloc['ID']}" for alloc in (new, steady)))
    same(lab.task_state(steady)["Restarts"], 0)

    docker.cli("rm", "--force", f"main-{steady['ID']}")
    becomes(lambda: [lab.task_state(steady)[key] for key in ("State", "Restarts")], ["running", 1])
    has(events(lab, steady), "Exit Code: 137")


@scenario
def containers_share_their_groups_network(lab: Lab) -> None:
    keep_leases_private()
    docker = Docker(lab)
    gate = Gate(lab, docker)
    (client,) = lab.up(top=docker.config(endpoint=gate.endpoint))
    bridge = network("bridge", 'hostname = "pod"', block("dns", servers=["10.1.0.53"]))
    ask = "until busybox wget -qO- 127.0.0.1:8080 2>/dev/null; do sleep 0.1; done"
    names = "hostname; grep -h -e pod -e 10.1 /etc/hosts /etc/resolv.conf"
    tasks = (
        container(f"{SERVE} 8080; {IDLE}", config='ports = ["http"]'),
        container(f"{ask}; {names}; {IDLE}", name="side", config='extra_hosts = ["db:10.1.0.1"]'),
        task(f"{ask}; {IDLE}", name="plain"),
    )

    gate.hold("/start", reply=True)
    lab.run(job("pod", group(bridge, *tasks)))
    crash(client, gate)
    gate.release()
    (alloc,) = lab.running("pod")
    address = lab.get(f"/v1/allocation/{alloc['ID']}")["NetworkStatus"]["Address"]
    becomes(lambda: output(lab, alloc, name="side"), f"0\npod\n{address} pod\n10.1.0.1 db\nnameserver 10.1.0.53\n")
    becomes(lambda: output(lab, alloc, name="plain"), "0\n")
    same(fetch(lab.ports(alloc)["http"]), "0\n")

    gate.hold(f"^DELETE /containers/{docker.inspect('nomad_init_' + alloc['ID'])['Id']}")
    lab.cli("job", "stop", "-detach", "pod")
    crash(client, gate)
    ended(lab, "pod")
    becomes(docker.containers, [])
    becomes(lambda: leftovers(client), [])

    # The engine's restart takes the network with it, and the task comes back in a new one.
    lab.run(job("again", group(bridge, block("restart", delay="100ms"), tasks[0])))
    (alloc,) = lab.running("again")
    docker.restart()
    becomes(lambda: fetch(lab.ports(alloc)["http"]), "0\n")
    lab.cli("job", "stop", "-detach", "again")
    ended(lab, "again")
    becomes(lambda: leftovers(client), [])


@scenario
def the_stuck_update_under_forced_collection(lab: Lab) -> None:
    """The job whose update, in Nomad, stayed pending until its client was restarted."""
    docker = Docker(lab)
    (client,) = lab.up(top=docker.config(block("volumes", enabled=True)))
    lab.cli("var", "put", "nomad/jobs/alerts", "to=ada")
    script = f"""
        report() {{ cat /alloc/data/history /store/history /etc/alerts.conf > /local/report; }}
        echo $RELEASE | tee -a /alloc/data/history >> /store/history
        trap report HUP; trap exit TERM; report; {SERVE} 9093; while :; do sleep 1 & wait; done"""
    config = (
        block("port_map", web=9093)
        + block("mount", type="volume", source="alerts-${NOMAD_ALLOC_INDEX}", target="/store")
        + 'volumes = ["local/alerts.conf:/etc/alerts.conf"]'
    )
    parts = (
        block("resources", port("web", static=9093), memory=64),
        block(
            "template",
            data='{{ .Kept }} [[ with nomadVar "nomad/jobs/alerts" ]][[ .to ]][[ end ]]',
            destination="local/alerts.conf",
            left_delimiter="[[",
            right_delimiter="]]",
            change_mode="signal",
            change_signal="SIGHUP",
            splay="0s",
        ),
        block("service", block("check", type="tcp", interval="1s", timeout="1s"), port="web", provider="nomad"),
    )
    disk = block("ephemeral_disk", sticky=True, migrate=True)
    gated = update(health_check="checks", min_healthy_time="10ms")

    history = ""
    with throughout(lambda: lab.api.put("/v1/system/gc")):
        for version in range(51):
            signal.alarm(120)  # The usual limit is for one update here, as a busy engine takes seconds.
            main = container(script, *parts, block("env", RELEASE=str(version)), config=config, kill_timeout="5s")
            lab.run(job("alerts", constraint("node.unique.name", client.name), group(gated, disk, main)))
            history += f"{version}\n"
            becomes(lambda: fetch(9093, "/report"), history + history + "{{ .Kept }} ada")
    (alloc,) = lab.running("alerts", version=50)
    becomes(lambda: lab.allocs("alerts", "running")[0]["DeploymentStatus"]["Healthy"], True)
    lab.cli("var", "put", "-force", "nomad/jobs/alerts", "to=grace")
    becomes(lambda: fetch(9093, "/report"), history + history + "{{ .Kept }} grace")
    becomes(docker.containers, [f"main-{alloc['ID']}"])


@scenario
def podman_runs_through_the_same_code(lab: Lab) -> None:
    podman = Podman(lab)
    (lab.out / "kept").write_text("on the host\n")
    (client,) = lab.up(top=podman.CONFIG)
    script = f"trap 'echo told to go; exit 0' TERM; pwd; cat /host/kept; {SERVE} 8080; while :; do sleep 0.1; done"
    config = f'ports = ["http"]\nworking_dir = "/local"\ntmpfs = ["/scratch"]\nvolumes = ["{lab.out}:/host:ro"]'
    main = container(script, driver="podman", image=f"docker://{IMAGE}", config=config, kill_timeout="9s")
    lab.run(job("web", group(network("bridge"), main)))
    lab.run(batch("once", container("echo out; echo error >&2; exit 3", driver="podman")))
    (alloc,) = lab.running("web")
    becomes(lambda: fetch(lab.ports(alloc)["http"]), "0\n")
    same(lab.cli("alloc", "exec", "-i", "-t=false", alloc["ID"], "cat", stdin="typed\n"), "typed\n")
    once = ended(lab, "once", "failed")
    has(events(lab, once), "Exit Code: 3")
    same((output(lab, once), output(lab, once, "stderr")), ("out\n", "error\n"))

    client.stop()
    client.start()
    lab.cli("job", "stop", "-detach", "web")
    same(output(lab, ended(lab, "web")), "/local\non the host\ntold to go\n")
    becomes(podman.containers, [])


@scenario
def a_container_that_is_not_root_uses_its_set_up(lab: Lab) -> None:
    """It reads its token, template and artifact, and writes to its folders."""
    docker, site = Docker(lab), Site(lab.out / "site")
    (site.folder / "notes").write_text("fetched\n")
    lab.up(top=docker.config())
    lab.cli("var", "put", "nomad/jobs/plain", "word=rendered")
    script = """
        set -e; id -u; cat /secrets/word /local/notes; cut -c1-3 /secrets/nomad_token; echo $WORD
        touch /secrets/new /local/new /alloc/data/new"""
    word = '{{ with nomadVar "nomad/jobs/plain" }}{{ .word }}{{ end }}\n'
    parts = (
        block("identity", file=True),
        block("artifact", source=f"{site.url}/notes"),
        block("template", data=word, destination="secrets/word"),
        block("template", data=f"WORD={word}", destination="secrets/env", env=True),
    )
    lab.run(batch("plain", container(script, *parts, user="1234")))
    same(output(lab, ended(lab, "plain")).split(), ["1234", "rendered", "fetched", "eyJ", "rendered"])
