"""Several servers: who answers a request, and what happens when one of them goes."""

import http.client
import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor

from harness.checks import becomes, has, same, stays, throughout, until
from harness.cluster import Agent
from harness.jobs import IDLE, QUICK_HEARTBEAT, group, job, release, task, update
from harness.lab import Lab, scenario


def followers(lab: Lab) -> list[Agent]:
    leader = lab.leader()
    return [s for s in lab.servers if s is not leader]


def await_voters(lab: Lab, count: int) -> None:
    def healthy() -> int:
        return sum(s["Voter"] and s["Healthy"] for s in lab.get("/v1/operator/autopilot/health")["Servers"])

    becomes(healthy, count)


@scenario
def a_deployment_outlives_its_leader(lab: Lab) -> None:
    """Its canary is promoted under the next leader, and the old one catches up."""
    lab.up(servers=3)
    lab.run(job("web", group(update(), release("a"), count=2)))
    lab.deployed("web", 0)
    lab.run(job("web", group(update(canary=1), release("b"), count=2)))
    lab.canaries("web", 1)
    pids, old = lab.pids("web", 3), lab.leader()
    lab.api = followers(lab)[0]
    old.stop()
    becomes(lambda: lab.job("web", "/deployment")["Status"], "running")
    same(set(lab.processes("web")), pids)
    lab.cli("job", "promote", "-detach", "web")
    lab.deployed("web", 1)
    becomes(lambda: lab.releases("web"), ["b", "b"])
    old.start()
    becomes(lambda: old.get("/v1/job/web/deployment?stale")["Status"], "successful")


@scenario
def any_agent_answers(lab: Lab) -> None:
    """Writes, reads, logs and exec work through each kind. Without a quorum, stale reads still do."""
    _, bystander = lab.up(2, servers=3)
    gateway = lab.add_gateway(lab.servers[:1])
    lab.cli("node", "eligibility", "-disable", lab.node(bystander)["ID"])
    leader, (follower, other) = lab.leader(), followers(lab)
    has(lab.cli("job", "run", lab.file(job("web", group(update(), task(f"echo hello; {IDLE}")))), via=follower), "web")
    [alloc] = lab.running("web")
    for agent in lab.agents:
        agent.put("/v1/var/writer", {"Items": {"name": agent.name}})
        same({a.get("/v1/var/writer")["Items"]["name"] for a in lab.agents}, {agent.name})
        becomes(lambda via=agent: lab.cli("alloc", "logs", "-stdout", alloc["ID"], via=via), "hello\n")
        same(lab.cli("alloc", "exec", "-t=false", alloc["ID"], "cat", stdin=agent.name, via=agent), agent.name)
    for path in ("agent/self", "agent/health", "agent/members", "metrics", "actors", "regions"):
        assert gateway.get(f"/v1/{path}"), path
    becomes(lambda: sorted(gateway.get("/v1/agent/servers")), [s.rpc for s in lab.servers])
    same((gateway.folder / "data").exists(), False)

    leader.stop()
    other.stop()
    becomes(lambda: follower.request("GET", "/v1/jobs?stale")[1]["X-Nomad-KnownLeader"], "false")
    for agent in (follower, bystander, gateway):
        same([j["ID"] for j in agent.get("/v1/jobs?stale")], ["web"])
    status, _, body = follower.request("PUT", "/v1/var/writer", {"Items": {"name": "nobody"}})
    same(status, 500)
    has(body.decode(), "No cluster leader")
    lab.pids("web", 1)
    other.start()
    becomes(lambda: gateway.get("/v1/var/writer")["Items"]["name"], gateway.name)


@scenario
def a_follower_wakes_its_own_blocking_queries(lab: Lab) -> None:
    """A stale one returns with the change, and with an erasure. Event streams end with their leader."""
    lab.up(0, servers=3)
    leader, follower = lab.leader(), followers(lab)[0]
    index = lab.api.put("/v1/var/a", {"Items": {"n": "1"}})["ModifyIndex"]
    becomes(lambda: follower.get("/v1/var/a?stale")["ModifyIndex"], index)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(follower.get, f"/v1/var/a?stale&index={index}")
        lab.api.put("/v1/var/b", {"Items": {"n": "1"}})
        stays(waiting.done, False, 0.3)
        lab.api.put("/v1/var/a", {"Items": {"n": "2"}})
        index = waiting.result(5)["ModifyIndex"]
        erased = pool.submit(follower.request, "GET", f"/v1/var/a?stale&index={index}")
        stays(erased.done, False, 0.3)
        lab.api.call("DELETE", "/v1/var/a")
        same(erased.result(5)[0], 404)

    connection = http.client.HTTPConnection(follower.host, follower.port, timeout=10)
    connection.request("GET", "/v1/event/stream?topic=Job")
    stream = connection.getresponse()
    same(json.loads(stream.readline()), {})
    leader.put(f"/v1/operator/raft/transfer-leadership?address={follower.rpc}")
    same(json.loads(stream.readline()), {"Error": "the leader has changed"})


@scenario
def a_rolling_restart_fails_no_request(lab: Lab) -> None:
    """Callers of a client and of a gateway see no error while each server is stopped, twice over."""
    [client] = lab.up(servers=3)
    gateway = lab.add_gateway(lab.servers)
    lab.api = gateway
    lab.run(job("web", group(task())))
    pids = lab.pids("web", 1)
    spec = {"Job": lab.job("web") | {"ID": "spare", "Name": "spare", "Stop": True}}

    def use(agent: Agent) -> None:
        for _ in range(20):
            written = agent.put("/v1/var/" + agent.name, {"Items": {"at": str(time.time())}})
            same(agent.get("/v1/var/" + agent.name), written)
            agent.put("/v1/jobs", spec)

    def wait(agent: Agent) -> None:
        agent.get("/v1/node/pools?index=99999999&wait=300ms")

    with throughout(lambda: use(client)), throughout(lambda: use(gateway)), throughout(lambda: wait(gateway)):
        for turn in range(6):
            await_voters(lab, 3)
            server = lab.leader() if turn % 2 else followers(lab)[0]
            server.stop(signal.SIGTERM)
            same(server.process.returncode, 0)
            server.start()
            until(lambda back=server: back.get("/v1/status/leader"), "leader")
    same(set(lab.processes("web")), pids)


@scenario
def forwarded_queries_outlast_a_leader(lab: Lab) -> None:
    """However long one has waited, it is sent again."""
    lab.up(0, servers=3)
    leader, follower = lab.leader(), followers(lab)[0]
    gateway = lab.add_gateway([follower])
    endless = "/v1/var/a?index=99999999"
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(gateway.request, "GET", f"{endless}&wait=6s")
        stays(waiting.done, False, 5.3)
        leader.stop()
        same(waiting.result()[0], 404)

    connection = http.client.HTTPConnection(gateway.host, gateway.port, timeout=10)
    connection.request("GET", f"/v1/agent/monitor?server_id={follower.name}.global")
    same(connection.getresponse().status, 200)


@scenario
def a_client_moves_on_from_a_frozen_server(lab: Lab) -> None:
    """It was given only that one, learns of the others, and is never marked down."""
    lab.up(0, servers=3, server=QUICK_HEARTBEAT)
    lab.api, follower = lab.leader(), followers(lab)[0]
    everyone, lab.servers = lab.servers, [follower]
    client = lab.add_client()
    lab.servers = everyone
    becomes(lambda: sorted(client.get("/v1/agent/servers")), [s.rpc for s in everyone])
    follower.process.send_signal(signal.SIGSTOP)
    stays(lambda: lab.node(client)["Status"], "ready", 5)
    lab.run(job("web", group(task())), via=client)
    lab.running("web")
    follower.process.send_signal(signal.SIGCONT)
    lab.cli("node", "config", "-update-servers", "127.0.0.2", lab.api.rpc, via=client)
    same(lab.cli("node", "config", "-servers", via=client).split()[:2], ["127.0.0.2:4647", lab.api.rpc])


@scenario
def two_regions(lab: Lab) -> None:
    """Each keeps its own state, and -region reaches either through any agent."""
    [east], [west] = lab.add_servers(1, region="east"), lab.add_servers(1, region="west")
    lab.api = east
    worker = lab.add_client(region="west")
    lab.cli("server", "join", west.serf)
    becomes(lambda: [east.get("/v1/regions"), worker.get("/v1/regions")], [["east", "west"]] * 2)
    lab.run(job("flagged", group(task(f"echo $NOMAD_REGION; {IDLE}"))), "-region", "west")
    lab.run(job("declared", group(task()), region="west"))
    east.put("/v1/jobs", {"Job": west.get("/v1/job/declared") | {"ID": "posted"}})
    for name in ("flagged", "declared", "posted"):
        lab.pids(name, 1)
    same((east.get("/v1/jobs"), east.get("/v1/nodes"), worker.get("/v1/jobs?region=east")), ([], [], []))
    [alloc] = east.get("/v1/job/flagged/allocations?region=west")
    becomes(lambda: lab.cli("alloc", "logs", "-stdout", "-region", "west", alloc["ID"]), "west\n")
    same(lab.cli("alloc", "exec", "-t=false", "-region", "west", alloc["ID"], "cat", stdin="far"), "far")
    lab.cli("alloc", "status", alloc["ID"], code=1)
    has(lab.cli("job", "status", "-region", "mars", code=1), "No path to region")
    lab.cli("job", "stop", "-detach", "-region", "west", "flagged")
    lab.pids("flagged", 0)
