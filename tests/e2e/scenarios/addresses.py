"""Services of tasks that have addresses of their own."""

import time

from scenarios.networks import SERVE, keep_leases_private, network

from harness.checks import becomes, same, throughout
from harness.consul import Consul
from harness.docker import Docker, container
from harness.jobs import group, job, port, task, update
from harness.lab import Lab, scenario
from harness.services import BUILT_IN, check, service


@scenario
def containers_and_bridges_are_reached_by_their_own_addresses(lab: Lab) -> None:
    """Both providers, for a container on Docker's network and for a process on a group's bridge."""
    keep_leases_private()
    consul, docker = Consul(lab), Docker(lab)
    [client] = lab.up(top=consul.config + docker.config())

    def offered(mode: str, *checks: str) -> list[str]:
        inner = check("inner", "tcp", address_mode=mode)
        details = {"name": mode, "port": "http", "address_mode": mode}
        return [
            service(inner, *checks, **details),
            service(inner, *checks, **details | BUILT_IN | {"name": "n" + mode}),
        ]

    script = check("inside", "script", command="test", args=["-e", "/mark"])
    boxed = container("exec httpd -f -p 8080", *offered("driver", script), config='ports = ["http"]')
    lab.run(job("boxed", group(update(health_check="checks"), port(to=8080), boxed)))
    lab.run(job("bridged", group(update(health_check="checks"), network("bridge"), *offered("alloc"), task(SERVE))))
    lab.deployed("boxed", 0)
    lab.deployed("bridged", 0)

    def places() -> list[tuple[str, int]]:
        found = [*consul.services("driver"), *lab.get("/v1/service/ndriver?passing=true")]
        found += [*consul.services("alloc"), *lab.get("/v1/service/nalloc?passing=true")]
        return [(one["Address"], one["Port"]) for one in found]

    inside = docker.inspect(docker.containers()[0])["NetworkSettings"]["IPAddress"]
    expected = [(inside, 8080)] * 2 + [("172.26.64.2", 8080)] * 2
    same(places(), expected)
    with throughout(lambda: same(places(), expected)):
        client.stop()
        client.start()
        time.sleep(2)
    for name in ("boxed", "bridged"):
        lab.cli("job", "stop", "-detach", name)
    becomes(lambda: (lab.states("boxed") + lab.states("bridged"), places()), (["complete"] * 2, []))
