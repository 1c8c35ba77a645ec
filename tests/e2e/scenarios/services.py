"""Services in the built-in registry, and the checks that clients run for them."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

from harness.checks import becomes, fetch, has, same, stays, throughout, until
from harness.jobs import NO_RETRY, QUICK_HEARTBEAT, block, group, job, port, release, task, update
from harness.lab import Json, Lab, scenario
from harness.services import BUILT_IN, certificate, check, results, service, site, why
from harness.tokens import begin

# Debian's Python has gRPC. It answers SERVING for a service while a file of that name exists.
GRPC_SERVER = """
import concurrent.futures, os, pathlib, sys, grpc
out = pathlib.Path(sys.argv[1])
def answer(request, context):
    return b"\\x08\\x01" if (out / request[2:].decode()).exists() else b"\\x08\\x02"
health = {"Check": grpc.unary_unary_rpc_method_handler(answer)}
server = grpc.server(concurrent.futures.ThreadPoolExecutor(2))
server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("grpc.health.v1.Health", health)])
server.add_insecure_port(os.environ["NOMAD_ADDR_plain"])
keys = [((out / "tls.key").read_bytes(), (out / "tls.pem").read_bytes())]
server.add_secure_port(os.environ["NOMAD_ADDR_secure"], grpc.ssl_server_credentials(keys))
server.start()
server.wait_for_termination()
"""


def instances(lab: Lab, name: str = "site", query: str = "") -> list[Json]:
    return lab.get(f"/v1/service/{name}?{query}")


def tags(lab: Lab) -> list[list[str]]:
    return sorted(one["Tags"] for one in instances(lab))


@scenario
def checks_gate_deployments_and_lookups(lab: Lab) -> None:
    """A failing check holds the deployment, says so, and keeps its instance out of `passing` lookups."""
    [client] = lab.up()
    checks = (check("page", "http", path="/ready"), check("socket", "tcp"))
    offered = service(*checks, port="http", tags=["public", "n${NOMAD_ALLOC_INDEX}"], **BUILT_IN)
    lab.run(job("web", group(update(health_check="checks"), port(), site(lab), offered)))
    [alloc] = lab.running("web")

    becomes(lambda: results(lab, alloc), {"page": "failure", "socket": "success"})
    stays(lambda: lab.job("web", "/deployment")["Status"], "running", 1)
    has(why(lab, alloc["ID"]), 'check "page" of service "site" is failing: HTTP 404')
    same(([one["Failing"] for one in instances(lab)], instances(lab, query="passing=true")), ([True], []))

    index = lab.api.request("GET", "/v1/service/site")[1]["X-Nomad-Index"]
    with ThreadPoolExecutor(1) as pool:
        blocked = pool.submit(instances, lab, query=f"passing=true&index={index}&wait=20s")
        stays(blocked.done, False, 0.5)
        (lab.out / "ready").write_text("yes")
        same(len(blocked.result(10)), 1)
    lab.deployed("web", 0)

    [entry] = json.loads(lab.cli("service", "info", "-json", "site"))
    same([entry[key] for key in ("AllocID", "Address", "Tags")], [alloc["ID"], "127.0.0.1", ["public", "n0"]])
    same(fetch(entry["Port"], "/ready"), "yes")
    for path in ("/v1/job/web/services", f"/v1/allocation/{alloc['ID']}/services"):
        same([one["ID"] for one in lab.get(path)], [entry["ID"]])
    has(lab.cli("service", "list"), "site", "[n0,public]")
    has(lab.cli("service", "info", "site"), f"127.0.0.1:{entry['Port']}", alloc["ID"][:8])
    has(lab.cli("alloc", "checks", alloc["ID"]), "Status of 2", "page", "socket", "success")
    has(lab.cli("alloc", "status", alloc["ID"]), "Nomad Service Checks:", "(group)")

    with throughout(lambda: same(len(instances(lab, query="passing=true")), 1)):
        client.stop()
        client.start()
        becomes(lambda: results(lab, alloc), {"page": "success", "socket": "success"})
        time.sleep(1)

    (lab.out / "ready").unlink()
    becomes(lambda: instances(lab, query="passing=true"), [])
    lab.cli("job", "stop", "-detach", "web")
    becomes(lambda: (instances(lab), lab.get("/v1/services")), ([], []))


@scenario
def a_check_that_never_passes_fails_the_deployment(lab: Lab) -> None:
    lab.up()
    lab.run(job("web", group(update(), release("a"))))
    lab.deployed("web", 0)
    pids = lab.pids("web", 1)
    rules = update(canary=1, health_check="checks", healthy_deadline="2s", progress_deadline="5s")
    deaf = service(check("socket", "tcp"), port="http", **BUILT_IN)
    lab.cli("job", "run", lab.file(job("web", group(rules, port(), deaf, release("b")))), code=1)
    same(lab.deployed("web", 1, "failed")["TaskGroups"]["app"]["HealthyAllocs"], 0)
    becomes(lambda: set(lab.processes("web")), pids)
    events = {event["Type"]: event["DisplayMessage"] for event in lab.task_state(lab.allocs("web")[-1])["Events"]}
    has(events["Alloc Unhealthy"], 'check "socket"', "Connection refused")


@scenario
def a_task_that_never_starts_is_blamed_before_its_check(lab: Lab) -> None:
    lab.up()
    rules = update(health_check="checks", healthy_deadline="2s", progress_deadline="60s")
    deaf = service(check("socket", "tcp"), port="http", **BUILT_IN)
    unmet = block("template", data='{{ with nomadVar "nomad/jobs/web" }}{{ .key }}{{ end }}', destination="local/key")
    lab.run(job("web", group(rules, port(), deaf, task("true", unmet))))

    def verdict() -> str | None:
        events = lab.task_state(lab.allocs("web")[0])["Events"]
        return next((event["DisplayMessage"] for event in events if event["Type"] == "Alloc Unhealthy"), None)

    becomes(verdict, 'Not healthy by its healthy_deadline, because task "main" is not running')
    until(lambda: "was judged unhealthy and has not started" in why(lab, "web"), "the verdict in `why`")


@scenario
def a_replacement_is_kept_from_proxies_until_it_passes(lab: Lab) -> None:
    """But not from templates, and not when it is the only one, and not again once it has passed."""
    [client] = lab.up()

    def web(page: str) -> str:
        offered = service(check("page", "http", path=f"/{page}"), port="http", tags=[page], **BUILT_IN)
        peers = '{{ range nomadService "site" }}{{ .Tags }}{{ end }}'
        listing = block("template", data=peers, destination="local/peers", change_mode="noop")
        rules = update(health_check="checks", canary=1)
        return job("web", group(rules, port(), site(lab, listing, block("env", PAGE=page)), offered))

    def starting() -> list[tuple[str, bool]]:
        return sorted((*one["Tags"], one["Starting"]) for one in instances(lab, query="starting=true"))

    (lab.out / "old").touch()
    lab.run(web("old"))
    lab.deployed("web", 0)
    lab.run(web("new"))
    becomes(starting, [("new", True), ("old", False)])
    becomes(lambda: "new" in lab.cat(lab.allocs("web")[-1], "main/local/peers"), True)
    client.stop()
    client.start()
    becomes(lambda: [results(lab, one) for one in lab.allocs("web")], [{"page": "success"}, {"page": "failure"}])
    becomes(lambda: tags(lab), [["old"]])

    (lab.out / "old").unlink()
    becomes(lambda: tags(lab), [["new"], ["old"]])
    (lab.out / "new").touch()
    becomes(starting, [("new", False), ("old", False)])
    same(tags(lab), [["new"], ["old"]])


@scenario
def lookups_choose_filter_and_page(lab: Lab) -> None:
    lab.up(server='default_service_provider = "nomad"')
    offered = service(port="http", tags=["n${NOMAD_ALLOC_INDEX}"]) + service(name="bare")
    lab.run(job("web", group(port(), offered, task(), count=5)))
    becomes(lambda: tags(lab), [[f"n{number}"] for number in range(5)])
    same({(one["Port"], str(one["Tags"])) for one in instances(lab, "bare")}, {(0, "[]")})
    for query in ("tag=n3", "filter=%22n3%22+in+Tags"):
        same([one["Tags"] for one in instances(lab, query=query)], [["n3"]])

    _, headers, first = lab.api.request("GET", "/v1/service/site?per_page=3")
    rest = instances(lab, query=f"per_page=3&next_token={headers['X-Nomad-NextToken']}")
    same(json.loads(first) + rest, instances(lab))

    def picks(key: object) -> list[str]:
        return [one["ID"] for one in instances(lab, query=f"choose=2|{key}")]

    chosen = picks("a")
    assert len(chosen) == 2 and len({tuple(picks(key)) for key in range(20)}) > 3
    same(lab.status("/v1/service/site?choose=2"), 400)
    other = next(one for one in instances(lab) if one["ID"] not in chosen)
    lab.cli("service", "delete", "site", other["ID"])
    lab.cli("service", "delete", "site", other["ID"], code=1)
    lab.cli("alloc", "signal", "-s", "SIGCONT", other["AllocID"])  # makes its client report again
    stays(lambda: (len(instances(lab)), picks("a")), (4, chosen), 1)
    lab.cli("alloc", "restart", other["AllocID"])
    becomes(lambda: len(instances(lab)), 5)


@scenario
def tags_follow_promotion_and_updates_in_place(lab: Lab) -> None:
    lab.up()

    def web(version: str, *offered: str) -> str:
        return job("web", group(update(canary=1), port(), task("exec sleep 600", block("env", V=version), *offered)))

    def tagged(tag: str) -> str:
        return service(port="http", tags=[tag, "${V}"], canary_tags=["canary"], **BUILT_IN)

    lab.run(web("a", tagged("live")))
    lab.deployed("web", 0)
    lab.run(web("b", tagged("live")))
    lab.canaries("web", 1)
    becomes(lambda: tags(lab), [["canary"], ["live", "a"]])
    lab.cli("job", "promote", "-detach", "web")
    becomes(lambda: tags(lab), [["live", "b"]])
    # The new one had the usual tags before the old one left.
    with begin(lab.api, "", "/v1/event/stream?topic=Service&index=1") as stream:
        seen: list[Json] = []
        while not any(event["Type"] == "ServiceDeregistration" for event in seen):
            seen += json.loads(stream.readline()).get("Events", [])
    same([event["Payload"]["Service"]["Tags"] for event in seen[-2:]], [["live", "b"], ["live", "a"]])
    pids = lab.pids("web", 1)
    for offered, expected in (([tagged("new")], [["new", "b"]]), ([], []), ([tagged("back")], [["back", "b"]])):
        lab.run(web("b", *offered))
        becomes(lambda: tags(lab), expected)
    same(lab.pids("web", 1), pids)


@scenario
def instances_leave_before_their_tasks_and_with_their_node(lab: Lab) -> None:
    [client] = lab.up(server=QUICK_HEARTBEAT)
    own = task("exec sleep 600", service(name="own", **BUILT_IN), shutdown_delay="2s")
    lab.run(job("web", group(block("restart", delay="1s"), service(**BUILT_IN), own, max_client_disconnect="1h")))

    def counts() -> list[int]:
        return [len(instances(lab, name)) for name in ("site", "own")]

    becomes(counts, [1, 1])
    lab.cli("alloc", "signal", lab.running("web")[0]["ID"])
    becomes(counts, [0, 0])
    becomes(counts, [1, 1])

    lab.run(job("brief", group(service(name="brief", **BUILT_IN), task())))
    becomes(lambda: len(instances(lab, "brief")), 1)
    client.stop()
    becomes(lambda: (lab.states("web"), lab.states("brief"), lab.get("/v1/services")), (["unknown"], ["lost"], []))
    client.start()
    becomes(counts, [1, 1])

    pids = lab.pids("web", 1)
    lab.cli("job", "stop", "-detach", "web")
    becomes(counts, [0, 0], 1)
    same(set(lab.processes("web")), pids)


@scenario
def scripts_warn_and_restart_their_task(lab: Lab) -> None:
    lab.up()
    verdict = lab.out / "verdict"
    verdict.write_text("1")
    words = {"command": "/bin/sh", "args": ["-c", f"echo in ${{NOMAD_TASK_NAME}}; exit $(cat {verdict})"]}
    restart = block("check_restart", limit=2, grace="0s", ignore_warnings=True)
    offered = service(check("own", "script", restart, on_update="ignore_warnings", **words), task="main", **BUILT_IN)
    policy = block("restart", attempts=1, delay="0s", mode="fail") + block("reschedule", attempts=0, unlimited=False)
    lab.run(job("web", group(update(health_check="checks"), policy, offered, task(), task(name="other"))))
    lab.deployed("web", 0)
    [alloc] = lab.running("web")
    [result] = lab.get(f"/v1/client/allocation/{alloc['ID']}/checks").values()
    same((result["Status"], result["Output"]), ("warning", "in main"))

    verdict.write_text("2")
    becomes(lambda: lab.states("web"), ["failed"])
    same([lab.task_state(alloc, name)["Restarts"] for name in ("main", "other")], [1, 0])
    has(str(lab.task_state(alloc)["Events"]), 'healthcheck: check "own" unhealthy: in main')


@scenario
def grpc_and_https_checks(lab: Lab) -> None:
    lab.up()
    certificate(lab.out / "tls")
    (lab.out / "server.py").write_text(GRPC_SERVER)
    secure = {"port": "secure", "grpc_use_tls": True}
    checks = (
        check("plain", "grpc", port="plain", grpc_service="store"),
        check("lax", "grpc", tls_skip_verify=True, **secure),
        check("strict", "grpc", **secure),
        check("lax-page", "http", port="page", path="/", protocol="https", tls_skip_verify=True),
        check("strict-page", "http", port="page", path="/", protocol="https"),
    )
    page = f"exec openssl s_server -www -accept $NOMAD_ADDR_page -cert {lab.out}/tls.pem -key {lab.out}/tls.key"
    tasks = task(f"exec /usr/bin/python3 {lab.out}/server.py {lab.out}") + task(page, name="page")
    ports = block("network", *(block(f'port "{label}"') for label in ("plain", "secure", "page")))
    lab.run(job("web", group(NO_RETRY, ports, service(*checks, **BUILT_IN), tasks)))
    [alloc] = lab.running("web")
    others = {"lax": "success", "strict": "failure", "lax-page": "success", "strict-page": "failure"}
    becomes(lambda: results(lab, alloc), others | {"plain": "failure"})
    has(lab.cli("alloc", "checks", alloc["ID"]), "NOT_SERVING")
    (lab.out / "store").touch()
    becomes(lambda: results(lab, alloc), others | {"plain": "success"})


@scenario
def a_drain_waits_for_checks(lab: Lab) -> None:
    clients = lab.up(1)
    offered = service(check("page", "http", path="/ready"), port="http", **BUILT_IN)
    rules = update() + block("migrate", min_healthy_time="100ms")
    lab.run(job("web", group(rules, port(), site(lab), offered, count=2)))
    lab.deployed("web", 0)  # by task_states, although the check fails
    lab.add_client()
    lab.cli("node", "drain", "-enable", "-detach", "-yes", lab.node(clients[0])["ID"])

    def homes() -> list[str]:
        return sorted(alloc["NodeName"] for alloc in lab.allocs("web", "running"))

    becomes(homes, ["client1", "client2"])
    stays(homes, ["client1", "client2"], 1)
    (lab.out / "ready").touch()
    becomes(homes, ["client2", "client2"])
