"""Services that are registered with a real Consul agent."""

import os
import signal
import ssl
import time

from harness.checks import becomes, has, same, stays, throughout, until
from harness.consul import Consul
from harness.jobs import block, group, job, port, task, update
from harness.lab import Lab, scenario
from harness.services import certificate, check, results, service, site, why


def registered(consul: Consul) -> list[str]:
    return sorted(one["Service"] for one in consul.services())


@scenario
def services_stay_in_step_through_restarts(lab: Lab) -> None:
    consul = Consul(lab)
    [client] = lab.up(top=consul.config)
    verdict = lab.out / "verdict"
    verdict.write_text("0")

    def web(tag: str, *more: str) -> str:
        script = check("script", "script", command="/bin/sh", args=["-c", f"exit $(cat {verdict})"])
        page = check("page", "http", block("header", Accept=["text/plain"]), path="/ready", method="get", body="x")
        details = (block("meta", job="${NOMAD_JOB_NAME}"), block("weights", passing=3))
        offered = service(page, *more, *details, block("tagged_addresses", wan="10.1.1.1:80"), port="http", tags=[tag])
        return job("web", group(update(health_check="checks"), port(), offered, site(lab, service(script, name="own"))))

    lab.run(web("a", check("socket", "tcp", success_before_passing=1)))
    [alloc] = lab.running("web")
    becomes(consul.checks, {"page": "critical", "socket": "passing", "script": "passing"})
    becomes(lambda: results(lab, alloc), {"page": "failure", "socket": "success", "script": "success"})
    # In Consul a check is critical from the start, before it has been tried.
    becomes(lambda: has(why(lab, alloc["ID"]), 'check "page" of service "site" is failing', "404"), None)
    (lab.out / "ready").touch()
    lab.deployed("web", 0)
    [held] = consul.services("site")
    same(held["ID"], f"_nomad-task-{alloc['ID']}-group-app-site-http")
    same((held["Address"], held["Port"]), ("127.0.0.1", lab.ports(alloc)["http"]))
    same((held["Meta"]["job"], held["Weights"]["Passing"], held["TaggedAddresses"]["wan"]["Port"]), ("web", 3, 80))
    attributes = lab.get(f"/v1/node/{alloc['NodeID']}")["Attributes"]
    same((attributes["consul.datacenter"], attributes["unique.consul.name"]), ("dc1", "consul-node"))

    def changes() -> int:
        return consul.get("/v1/catalog/service/site")[0]["ModifyIndex"]

    with throughout(lambda: same((consul.checks()["page"], registered(consul)), ("passing", ["own", "site"]))):
        before = changes()
        client.stop()
        client.start()
        stays(changes, before, 1.5)
        lab.run(web("b"))
        becomes(lambda: consul.services("site")[0]["Tags"], ["b"])
        becomes(consul.checks, {"page": "passing", "script": "passing"})

    consul.stop()
    consul.start()
    becomes(consul.checks, {"page": "passing", "script": "passing"})
    verdict.write_text("1")
    becomes(lambda: consul.checks()["script"], "warning")

    lab.cli("job", "stop", "-detach", "web")
    becomes(lambda: lab.states("web"), ["complete"])
    same((registered(consul), consul.checks()), ([], {}))


@scenario
def a_killed_client_leaves_nothing_and_takes_nothing_of_others(lab: Lab) -> None:
    """The client dies at each step of a service's life, and the job ends while it is away."""
    consul = Consul(lab)
    client, _ = lab.up(2, top=consul.config)
    consul.put("/v1/agent/service/register", {"ID": f"_nomad-task-{'0' * 36}-a-b-c", "Name": "foreign"})

    def pinned(name: str, node: str) -> str:
        own = task("exec sleep 600", service(check("socket", "tcp"), name="own", port="http"), shutdown_delay="200ms")
        where = block("constraint", attribute="${node.unique.name}", value=node)
        return job(name, where, group(port(), service(name=name), *([own] if node == client.name else [task()])))

    lab.run(pinned("neighbour", "client2"))
    others = ["foreign", "neighbour"]
    becomes(lambda: registered(consul), others)

    def offered(name: str = "own") -> None:
        until(lambda: consul.services(name), f"service {name}", every=0)

    def stop() -> None:
        lab.api.call("DELETE", "/v1/job/web")

    def restart() -> None:
        lab.cli("alloc", "restart", lab.running("web")[0]["ID"])

    def linger() -> None:
        time.sleep(0.3)

    # While Consul is frozen the client's request stays unanswered, and is carried out after its death.
    for steps in (
        [],
        [lambda: offered("web")],
        [offered],
        [offered, restart],
        [offered, consul.freeze, restart, linger],
        [offered, stop],
        [offered, consul.freeze, stop, linger],
    ):
        lab.run(pinned("web", client.name))
        for step in steps:
            step()
        client.stop()
        consul.thaw()
        lab.api.call("DELETE", "/v1/job/web?purge=true")
        client.start()
        becomes(lambda: (registered(consul), consul.checks(), lab.processes("web")), (others, {}, {}))

    # Consul is away too when the allocation ends and is collected, and comes back with its services.
    lab.run(pinned("web", client.name))
    until(lambda: consul.services("own"), "task's service")
    consul.freeze()
    lab.cli("job", "stop", "-detach", "-purge", "web")
    lab.collect(lambda: [alloc["JobID"] for alloc in lab.get("/v1/allocations")], ["neighbour"])
    client.stop()
    consul.thaw()
    client.start()
    becomes(lambda: registered(consul), others)


@scenario
def a_missing_or_hung_consul_is_a_named_wait(lab: Lab) -> None:
    consul = Consul(lab)
    consul.stop()
    [client] = lab.up(top=block("consul", address=consul.address, timeout="1s"))
    everywhere = job("agent", group(service(name="agent"), task()), type="system")
    web = job("web", group(update(health_check="checks"), service(), task()))
    has(lab.cli("job", "plan", lab.file(web), code=1), "${attr.consul.version}", "default_service_provider")
    lab.run(web)
    becomes(lambda: "default_service_provider" in lab.cli("job", "status", "web"), True)
    has(why(lab, "web"), "default_service_provider")
    consul.start()
    lab.deployed("web", 0)
    lab.run(everywhere)
    pids = lab.pids("agent", 1)

    consul.freeze()
    lab.run(web.replace("sleep 600", "sleep 601"))
    lab.run(job("native", group(update(health_check="checks"), service(provider="nomad"), task())))
    lab.deployed("native", 0)
    [alloc] = lab.running("web", version=1)
    becomes(lambda: 'Consul cannot be asked about service "site"' in why(lab, alloc["ID"]), True)
    client.stop()
    client.start()
    stays(lambda: (lab.job("web", "/deployment")["Status"], set(lab.processes("agent"))), ("running", pids), 1.5)
    consul.thaw()
    lab.deployed("web", 1)
    becomes(lambda: [alloc["ID"] in one["ID"] for one in consul.services("site")], [True])

    consul.stop()
    client.stop()
    client.start()
    for name in ("web", "agent", "native"):
        lab.cli("job", "stop", "-detach", name)
    becomes(lambda: "consul.version" in lab.get(f"/v1/node/{alloc['NodeID']}")["Attributes"], False)


@scenario
def consuls_verdict_restarts_a_task(lab: Lab) -> None:
    consul = Consul(lab)
    lab.up(top=consul.config)
    (lab.out / "ready").touch()
    page = check("page", "http", block("check_restart", limit=1, grace="4s"), path="/ready")
    policy = block("restart", attempts=5, delay="1s")
    lab.run(job("web", group(policy, port(), site(lab, service(page, port="http")))))
    [alloc] = lab.running("web")
    becomes(consul.checks, {"page": "passing"})
    (lab.out / "ready").unlink()
    becomes(lambda: (lab.task_state(alloc)["Restarts"], registered(consul)), (1, []))
    (lab.out / "ready").touch()
    becomes(consul.checks, {"page": "passing"})


@scenario
def tokens_certificates_and_advertising(lab: Lab) -> None:
    """Consul wants a client certificate and a token, and the agents advertise themselves."""
    certificate(lab.out / "tls")
    files = {"ca_file": f"{lab.out}/tls.pem", "cert_file": f"{lab.out}/tls.pem", "key_file": f"{lab.out}/tls.key"}
    tls = ssl.create_default_context(cafile=files["ca_file"])
    tls.load_cert_chain(files["cert_file"], files["key_file"])
    acl = {"enabled": True, "default_policy": "deny", "tokens": {"master": "root", "agent": "root"}}
    consul = Consul(lab, token="root", tls=tls, acl=acl, verify_incoming_https=True, **files)

    rules = 'agent_prefix "" { policy = "read" }\nservice_prefix "" { policy = "write" }\n'
    policy = {"Name": "troupe", "Rules": rules + 'service "secret" { policy = "read" }'}
    until(lambda: consul.put("/v1/acl/policy", policy), "policy")
    token = consul.put("/v1/acl/token", {"Policies": [{"Name": "troupe"}]})["SecretID"]

    settings = {"address": consul.address, "ssl": True, "auto_advertise": True, "tags": ["blue"], **files}
    lab.api = lab.add_server(top=block("consul", token=token, **settings))
    os.environ["CONSUL_HTTP_TOKEN"] = token
    client = lab.add_client(top=block("consul", **settings))
    stranger = lab.add_client(top=block("consul", address=f"https://{consul.address}"))

    lab.run(job("web", group(service(), service(name="secret"), task())))
    [alloc] = lab.running("web")
    becomes(lambda: registered(consul), ["nomad", "nomad", "nomad", "nomad-client", "site"])
    same(sorted(one["Tags"] for one in consul.services("nomad")), [["http", "blue"], ["rpc", "blue"], ["serf", "blue"]])
    becomes(lambda: 'Consul refuses service "secret": HTTP 403' in str(lab.task_state(alloc)["Events"]), True)
    assert "consul.version" not in lab.get(f"/v1/node/{lab.node(stranger)['ID']}")["Attributes"]
    has((stranger.folder / "agent.log").read_text(), "cannot ask Consul", "certificate")
    assert token not in str(lab.processes("web")) + str(client.get("/v1/agent/self"))
    becomes(lambda: set(consul.checks().values()), {"passing"})

    client.stop(signal.SIGTERM)
    same(registered(consul), ["nomad", "nomad", "nomad", "site"])
