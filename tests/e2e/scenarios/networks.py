"""Group networks, through the real CNI plugins."""

import json
import subprocess
import sys
from pathlib import Path

from harness.checks import becomes, fetch, has, lines, same
from harness.cluster import Agent
from harness.jobs import NO_RETRY, block, group, job, task, update
from harness.lab import Lab, scenario

PLUGINS = Path("/usr/lib/cni")
LEASES = Path("/var/lib/cni")
SERVE = f"echo $NOMAD_ALLOC_ADDR_http > local/index.html; exec {sys.executable} -m http.server -d local 8080"


def keep_leases_private() -> None:
    """The plugins note addresses in a folder of the machine's. This hides it from the scenario."""
    LEASES.mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "leases", LEASES], check=True)


def network(mode: str, *inner: str) -> str:
    return block("network", block('port "http"', to=8080), *inner, mode=mode)


def leftovers(client: Agent) -> list[str]:
    rules = subprocess.check_output(["iptables-save"], text=True).splitlines()
    devices = subprocess.check_output(["ip", "-o", "link", "show", "type", "veth"], text=True).splitlines()
    return [
        *(rule for rule in rules if "id: " in rule or ("/32" in rule and "172.26." in rule)),
        *devices,
        *(line for line in lines(Path("/proc/mounts")) if line.startswith("nsfs") and str(client.folder) in line),
        *map(str, LEASES.glob("networks/*/[0-9]*")),
        *map(str, client.folder.glob("data/client/networks/*")),
    ]


@scenario
def a_bridge_is_shared_mapped_and_removed(lab: Lab) -> None:
    keep_leases_private()
    configs = lab.out / "cni"
    configs.mkdir()
    ipam = {"type": "host-local", "subnet": "10.77.0.0/24"}
    (configs / "link.conf").write_text(json.dumps({"cniVersion": "0.4.0", "name": "link", "type": "ptp", "ipam": ipam}))
    [client] = lab.up(client=f'cni_config_dir = "{configs}"')

    probe = f"until curl -s 127.0.0.1:8080 >> {lab.out}/inside; do sleep 0.1; done; exec sleep 600"
    lab.run(
        job("web", group(update(max_parallel=2), network("bridge"), task(SERVE), task(probe, name="probe"), count=2))
    )
    lab.run(job("linked", group(network("cni/link"), task("ip -o -4 addr")), type="batch"))
    lab.run(job("alone", group(block("network", mode="none"), task("ip -o -4 addr")), type="batch"))
    lab.run(job("absent", group(network("cni/absent"), task())))
    allocs = lab.running("web", 2)

    def addresses() -> list[str]:
        return sorted(fetch(lab.ports(alloc)["http"]).strip() for alloc in allocs)

    becomes(addresses, ["172.26.64.2:8080", "172.26.64.3:8080"])
    becomes(lambda: sorted(lines(lab.out / "inside")), addresses())
    has(lab.get(f"/v1/allocation/{allocs[0]['ID']}")["NetworkStatus"]["Address"], "172.26.64.")
    becomes(lambda: lab.states("linked") + lab.states("alone"), ["complete"] * 2)
    has(lab.cli("alloc", "logs", "-stdout", lab.allocs("linked")[0]["ID"]), "10.77.0.2")
    same(lab.cli("alloc", "logs", "-stdout", lab.allocs("alone")[0]["ID"]).split()[1::11], ["lo"])
    has(lab.cli("why", "absent"), 'lacks the network "cni/absent"')

    before = addresses(), lab.pids("web", 2)
    client.stop()
    client.start()
    lab.cli("alloc", "restart", allocs[0]["ID"], "main")
    becomes(lambda: lab.task_state(allocs[0])["Restarts"], 1)
    becomes(lambda: (addresses(), lab.pids("web", 2)), before)
    lab.cli("job", "stop", "-detach", "web")
    becomes(lambda: lab.states("web"), ["complete"] * 2)
    same(leftovers(client), [])


@scenario
def a_bridge_reaches_other_hosts(lab: Lab) -> None:
    """The other host has no route back to the bridge, so only a masqueraded request is answered."""
    keep_leases_private()
    lab.up()
    (lab.out / "index.html").write_text("far away")
    far = subprocess.Popen(["unshare", "--net", sys.executable, "-m", "http.server", "-d", lab.out, "80"])
    becomes(lambda: Path(f"/proc/{far.pid}/ns/net").readlink() != Path("/proc/self/ns/net").readlink(), True)
    subprocess.run(
        f"ip link add near type veth peer name far netns {far.pid} && ip addr add 10.78.0.1/24 dev near &&"
        "ip link set near up &&"
        f"nsenter -t {far.pid} -n sh -c 'ip addr add 10.78.0.2/24 dev far && ip link set far up'",
        shell=True,
        check=True,
    )
    lab.run(job("out", group(network("bridge"), task("until curl -sm1 10.78.0.2; do sleep 0.1; done")), type="batch"))
    becomes(lambda: lab.states("out"), ["complete"])
    same(lab.cli("alloc", "logs", "-stdout", lab.allocs("out")[0]["ID"]), "far away")


@scenario
def a_crash_at_any_step_leaves_nothing(lab: Lab) -> None:
    """Each plugin stands behind a gate, where the client is killed after the plugin has done its work."""
    keep_leases_private()
    gates = lab.out / "gates"
    gates.mkdir()
    for name in ("bridge", "host-local", "firewall", "portmap"):
        (gates / name).write_text(
            f"#!/bin/sh\n{PLUGINS / name} || exit\n"
            f"if mv {gates}/hold-{name}-$CNI_COMMAND {gates}/reached 2>/dev/null; then exec sleep 600; fi\n"
            f"test ! -e {gates}/fail-{name}-$CNI_COMMAND\n"
        )
        (gates / name).chmod(0o755)
    [client] = lab.up(client=f'cni_path = "{gates}"')

    def crash_at(step: str, name: str, words: str) -> None:
        becomes((gates / "reached").exists, True)
        becomes(lambda: has(lab.cli("why", name), words), None)
        (gates / "reached").unlink()
        client.stop()
        if step == "firewall":
            lab.cli("job", "stop", "-detach", name)
        client.start()

    for step in ("bridge", "firewall", "portmap"):
        (gates / f"hold-{step}-ADD").touch()
        lab.run(job(step, group(network("bridge"), task(SERVE))))
        crash_at(step, step, "its network is being set up")
        if step != "firewall":
            [alloc] = lab.running(step)
            becomes(lambda alloc=alloc: has(fetch(lab.ports(alloc)["http"]), "172.26.64."), None)
            (gates / f"hold-{step}-DEL").touch()
            lab.cli("job", "stop", "-detach", step)
            crash_at(step, step, "its network is being removed")
        becomes(lambda step=step: lab.states(step), ["complete"])
        same(leftovers(client), [])

    (gates / "fail-portmap-ADD").touch()
    lab.run(job("broken", group(NO_RETRY, network("bridge"), task()), type="batch"))
    becomes(lambda: lab.states("broken"), ["failed"])
    has(lab.cli("why", "broken"), "the CNI plugin portmap failed")
    same(leftovers(client), [])
