"""An agent is safe as it comes."""

import subprocess

from harness.checks import becomes, has, same, until
from harness.cluster import Agent
from harness.jobs import (
    block,
    group,
    job,
    task,
)
from harness.lab import Lab, scenario

SERVER = block("server", enabled=True, bootstrap_expect=1)


def listening() -> set[str]:
    return {line.split()[3] for line in subprocess.check_output(["ss", "-Hltn"], text=True).splitlines()}


def start(lab: Lab, config: str) -> Agent:
    folder = lab.folder / f"agent{len(lab.agents)}"
    lab.agents.append(Agent(lab.binary, folder, 4646, f'data_dir = "{folder}/data"\n{config}'))
    lab.api = lab.agents[-1]
    until(lambda: lab.get("/v1/status/leader"), "leader")
    return lab.api


@scenario
def unsafe_configs_are_refused(lab: Lab) -> None:
    """An agent that would be open to the network, or unreachable by its peers, says how to go on."""
    lab.up(0)
    data = lab.out / "data"
    open_to_all = 'bind_addr = "0.0.0.0"\n' + block("advertise", http="127.0.0.1", rpc="127.0.0.1", serf="127.0.0.1")
    distant_peers = block("server", block("server_join", retry_join=["peer.invalid"]), enabled=True, bootstrap_expect=3)
    for config, advice in (
        (open_to_all + SERVER, ["acl { enabled = false }", "tls { rpc = false }"]),
        (open_to_all + SERVER + block("acl", enabled=False), ["tls { rpc = false }"]),
        (distant_peers, ["bind_addr"]),
        (SERVER + block("tls", rpc=True), ["tls", "cert_file"]),
        (SERVER + "no_such_setting = 1\n", ["no_such_setting"]),
    ):
        path = lab.file(f'data_dir = "{data}"\n{config}')
        has(lab.cli("config", "validate", path, code=1), *advice)
        has(lab.cli("agent", "-config", path, code=1), *advice)
        assert not data.exists(), "a refused agent made its data folder"
    has(lab.cli("agent", "-dev", "-bind=0.0.0.0", code=1), "acl { enabled = false }")

    start(lab, open_to_all + SERVER + block("acl", enabled=False) + block("tls", rpc=False))
    assert "0.0.0.0:4646" in listening(), listening()


@scenario
def binds_loopback_by_default(lab: Lab) -> None:
    """With no address named, every listener is on loopback."""
    start(lab, SERVER)
    hosts = {address.rpartition(":")[0] for address in listening()}
    assert hosts and hosts <= {"127.0.0.1", "[::ffff:127.0.0.1]"}, hosts


@scenario
def web_pages_cannot_use_the_api(lab: Lab) -> None:
    """Another origin is refused, and so is a host name that was rebound to loopback."""
    lab.up(0, top='http_allowed_hosts = ["troupe.test"]\n')
    body = {"Job": lab.api.put("/v1/jobs/parse", {"JobHCL": job("web", group(task()))})}
    for headers in (
        {"Origin": "http://other.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:8080"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "other.test:5000"},
        {"Host": "127.0.0.1.other.test", "Origin": "http://127.0.0.1.other.test"},
    ):
        for method in ("GET", "POST", "PUT"):
            status, reply, _ = lab.api.request(method, "/v1/jobs", body, {**headers, "Content-Type": "text/plain"})
            same((headers, method, status, reply["Access-Control-Allow-Origin"]), (headers, method, 403, None))
    same(lab.get("/v1/jobs"), [])
    for headers in ({}, {"Origin": lab.api.address}, {"Host": "localhost:5000"}, {"Host": "troupe.test"}):
        same((headers, lab.api.request("POST", "/v1/jobs", body, headers)[0]), (headers, 200))


@scenario
def raw_exec_is_off_unless_enabled(lab: Lab) -> None:
    """A client that has not turned raw_exec on is given no such task, and the job says why."""
    start(lab, SERVER + block("client", enabled=True, network_interface="lo"))
    becomes(lambda: [n["Status"] for n in lab.get("/v1/nodes")], ["ready"])
    has(lab.cli("job", "run", lab.file(job("once", group(task("true")), type="batch")), code=2), "driver")
    same(lab.allocs("once"), [])
