"""How servers find each other, and how a region's members change."""

import json
import shutil
import signal
import subprocess
from collections.abc import Sequence

from harness.checks import becomes, has, lines, same, stays, until
from harness.cluster import Agent
from harness.consul import Consul
from harness.jobs import block
from harness.lab import Lab, scenario


def serf_of(number: int) -> str:
    """Of the agent that is added in this place, counting from 0."""
    return f"127.0.0.1:{5002 + 10 * number}"


def start(lab: Lab, expect: int, *seeds: str, server: str = "", top: str = "") -> Agent:
    """Starts a server that is told of these addresses and no others."""
    if seeds:
        server += block("server_join", retry_join=seeds, retry_interval="100ms")
    lab.api = lab.start_server(expect, server=server, top=top, joins=False)
    return lab.api


def raft(agent: Agent, query: str = "") -> list[dict[str, str]]:
    return agent.get(f"/v1/operator/raft/configuration{query}")["Servers"]


def await_voters(*servers: Agent) -> None:
    """Until these are the only members, and each of them knows that all of them vote."""
    wanted = until(
        lambda: sorted((s.rpc, (s.folder / "data/server/node-id").read_text(), True) for s in servers), "IDs"
    )
    for server in servers:
        becomes(lambda: [(s["Address"], s["ID"], s["Voter"]) for s in raft(server, "?stale")], wanted)
        until(lambda: server.get("/v1/status/leader") in [s.rpc for s in servers], "leader")


def statuses(agent: Agent) -> dict[str, str]:
    return {m["Name"].split(".")[0]: m["Status"] for m in agent.get("/v1/agent/members")["Members"]}


def others(servers: Sequence[Agent], *but: Agent) -> list[Agent]:
    return [s for s in servers if s not in but]


def wipe(server: Agent) -> None:
    server.stop()
    shutil.rmtree(server.folder / "data")


def edit(server: Agent, old: str, new: str) -> None:
    config = server.folder / "agent.hcl"
    has(config.read_text(), old)
    config.write_text(config.read_text().replace(old, new))


def health(agent: Agent) -> str:
    return json.loads(agent.request("GET", "/v1/agent/health")[2])["server"]["message"]


def await_log(agent: Agent, words: str) -> None:
    until(lambda: any(words in line for line in lines(agent.folder / "agent.log")), repr(words))


def secret(agent: Agent, path: str = "db") -> str:
    return agent.get(f"/v1/var/{path}")["Items"]["password"]


def refusal(lab: Lab, *flags: str) -> str:
    """What a server says as it exits."""
    ended = subprocess.run([lab.binary, "agent", *flags], capture_output=True, text=True, timeout=30, check=False)
    same(ended.returncode, 1)
    return ended.stdout + ended.stderr


def new_key(lab: Lab) -> str:
    made = subprocess.check_output([lab.cli_binary, "operator", "gossip", "keyring", "generate"], text=True)
    return f'encrypt = "{made.strip()}"\n'


@scenario
def six_servers_with_one_late_seed_form_one_cluster(lab: Lab) -> None:
    """They expect three, and all hear of each other at once. Until then each says what it waits for."""
    early = [start(lab, 3, serf_of(5).replace("127.0.0.1", "localhost")) for _ in range(5)]
    becomes(lambda: health(early[0]), "no leader: this server waits for 3 servers: it has found 1, counting itself")
    same((early[0].get("/v1/status/leader"), early[0].get("/v1/status/peers")), ("", []))
    start(lab, 3)
    await_voters(*lab.servers)
    listed = lab.cli("server", "members")
    same((listed.count("alive"), listed.count("true")), (6, 1))
    same(lab.cli("operator", "raft", "list-peers").count("follower"), 5)


@scenario
def one_server_grows_to_three(lab: Lab) -> None:
    """The new ones catch up from an image, and can read its variables once it has gone."""
    first = start(lab, 1, server="raft_trailing_logs = 4\n")
    for number in range(20):
        lab.cli("var", "put", "-force", "db", f"password=p{number}")
    second = start(lab, 0)
    becomes(lambda: "bootstrap_expect is not set" in health(second), True)
    lab.cli("server", "join", "127.0.0.1:9", code=1)
    has(lab.cli("server", "join", "127.0.0.1:9", first.serf), "Joined 1 servers")
    third = start(lab, 3, second.serf)
    await_voters(first, second, third)
    becomes(lambda: lab.get("/v1/operator/autopilot/health")["FailureTolerance"], 1)
    has(lab.cli("operator", "autopilot", "get-config"), "CleanupDeadServers = true", "MaxTrailingLogs = 250")
    same(lab.status("/v1/operator/autopilot/configuration", "PUT", {"MinQuorum": 3}), 400)
    first.stop()
    becomes(lambda: secret(third), "p19")
    becomes(lambda: lab.status("/v1/operator/autopilot/health"), 429)


@scenario
def a_server_that_fell_behind_gets_an_image_and_its_keys(lab: Lab) -> None:
    """The first key is made, and the log compacted, while it is down. Then it leads."""
    lab.up(0, servers=3, server="raft_trailing_logs = 4\n")
    await_voters(*lab.servers)
    lab.api = lab.leader()
    behind = others(lab.servers, lab.api)[0]
    last_seen = int(behind.get("/v1/agent/self")["stats"]["raft"]["last_entry"])
    behind.stop()
    shutil.rmtree(behind.folder / "data/server/keystore", ignore_errors=True)

    def write() -> bool:
        lab.api.put("/v1/var/db", {"Items": {"password": "kept"}})
        return int(lab.get("/v1/agent/self")["stats"]["raft"]["first_entry"]) > last_seen + 10

    until(write, "compaction", every=0)
    behind.start()
    becomes(lambda: behind.get("/v1/var/db?stale")["Items"], {"password": "kept"})
    moved = lab.api.put(f"/v1/operator/raft/transfer-leadership?address={behind.rpc}")
    same((moved["From"]["Address"], moved["To"]["Address"], moved["Noop"]), (lab.api.rpc, behind.rpc, False))
    lab.api.stop()
    same((lab.leader(), secret(behind)), (behind, "kept"))
    same(behind.put(f"/v1/operator/raft/transfer-leadership?address={behind.rpc}")["Noop"], True)


@scenario
def dead_wiped_and_moved_servers_are_replaced(lab: Lab) -> None:
    """A dead one keeps its vote until another has one. A wiped seed founds nothing."""
    seed, second, third = start(lab, 3), start(lab, 3, serf_of(0)), start(lab, 3, serf_of(0))
    await_voters(seed, second, third)
    lab.cli("var", "put", "db", "password=kept")
    wipe(seed)
    seed.start()
    await_voters(seed, second, third)

    second.stop()
    becomes(lambda: statuses(third)[second.name], "failed")
    stays(lambda: len(raft(third, "?stale")), 3, 1)
    fourth = start(lab, 3, third.serf)
    await_voters(seed, third, fourth)

    # All at once, so that no majority is where the configuration says.
    for server in (seed, third, fourth):
        server.stop()
    for server in (seed, third, fourth):
        edit(server, f"rpc  = {server.port + 1}", f"rpc  = {server.port + 5}")
        server.rpc = f"127.0.0.1:{server.port + 5}"
        server.start()
    await_voters(seed, third, fourth)
    same(secret(seed), "kept")

    # And then each to where another was.
    for server in (seed, third, fourth):
        server.stop()
    for server, other in ((seed, third), (third, fourth), (fourth, seed)):
        edit(server, f"rpc  = {server.port + 5}", f"rpc  = {other.port + 5}")
        server.start()
    for server in (seed, third, fourth):
        becomes(lambda: secret(server), "kept")


@scenario
def servers_are_removed_and_leave(lab: Lab) -> None:
    """By remove-peer, force-leave and leave_on_terminate, but never so that the quorum is lost."""
    lab.up(0, servers=5, top="leave_on_terminate = true\n")
    await_voters(*lab.servers)
    leader = lab.api = lab.leader()
    removed, leaver, dead, last = others(lab.servers, leader)
    ids = {s["Address"]: s["ID"] for s in raft(leader)}
    has(lab.cli("operator", "raft", "remove-peer", f"-peer-id={ids[leader.rpc]}", code=1), "transfer leadership")
    has(lab.cli("operator", "raft", "remove-peer", "-peer-address=127.0.0.1:9", code=1), "not found")
    lab.cli("operator", "raft", "remove-peer", f"-peer-id={ids[removed.rpc]}")
    stays(lambda: (statuses(leader)[removed.name], len(raft(leader))), ("left", 4), 1.5)
    lab.cli("server", "join", removed.serf)
    await_voters(*lab.servers)

    removed.stop()
    lab.cli("server", "force-leave", "-prune", f"{removed.name}.global", via=last)
    leaver.stop(signal.SIGTERM)
    await_voters(leader, dead, last)
    becomes(lambda: (removed.name in statuses(last), statuses(last)[leaver.name]), (False, "left"))

    dead.stop()
    becomes(lambda: lab.status("/v1/operator/autopilot/health"), 429)
    has(lab.cli("operator", "raft", "remove-peer", f"-peer-address={last.rpc}", code=1), "too few")
    lab.cli("server", "force-leave", f"{dead.name}.global")
    leaver.start()
    await_voters(leader, leaver, last)
    same(statuses(leader)[dead.name], "left")
    leader.stop(signal.SIGTERM)
    await_voters(leaver, last)


@scenario
def peers_json_brings_back_a_lost_quorum(lab: Lab) -> None:
    """One survivor of three leads again with all that it had, and the cluster grows back."""
    lab.up(0, servers=3)
    lab.cli("var", "put", "db", "password=kept")
    survivor, *lost = lab.servers
    becomes(lambda: survivor.get("/v1/var/db?stale")["Path"], "db")
    for server in lost:
        wipe(server)
    for server in lost:
        server.start()
    becomes(lambda: survivor.get("/v1/status/leader"), "")
    stays(lambda: {s.get("/v1/status/leader") for s in lab.servers}, {""}, 1.5)
    has(lab.cli("operator", "raft", "list-peers", "-stale"), *(s.rpc for s in lab.servers))

    survivor.stop()
    folder = survivor.folder / "data/server"
    peers, own = folder / "raft/peers.json", {"id": (folder / "node-id").read_text(), "address": survivor.rpc}
    for wrong, advice in (([survivor.rpc], '"id"'), ([own | {"id": "7"}], "node-id"), ([], own["id"])):
        peers.write_text(json.dumps(wrong))
        has(refusal(lab, f"-config={survivor.folder}/agent.hcl"), "peers.json", advice)
    peers.write_bytes(
        b"\xef\xbb\xbf" + json.dumps([own | {"non_voter": False}], indent=1).replace("\n", "\r\n").encode()
    )
    survivor.start()
    await_voters(*lab.servers)
    same((peers.exists(), secret(lost[0])), (False, "kept"))


@scenario
def strangers_are_kept_out(lab: Lab) -> None:
    """Another cluster, a wrong secret and a taken name are each refused by name."""
    key = new_key(lab)
    first, rival = start(lab, 1, server=key), start(lab, 1, server=key)
    has(lab.cli("server", "join", first.serf, code=1), "two different clusters")
    guesser = start(lab, 0, first.serf, server=new_key(lab))
    await_log(guesser, "server.encrypt keys differ")
    has(lab.cli("server", "join", first.serf, via=start(lab, 0), code=1), "server.encrypt")

    twin = start(lab, 0, server=key)
    twin.stop()
    edit(twin, f'name       = "{twin.name}"', f'name = "{first.name}"')
    twin.start()
    has(lab.cli("server", "join", first.serf, code=1), "the same name")
    friend = start(lab, 0, first.serf, server=key)
    await_voters(first, friend)
    same((set(statuses(first)), set(statuses(rival))), ({first.name, friend.name}, {rival.name}))
    for server in others(lab.servers, first, friend, rival):
        server.stop()

    alone = ["-server", f"-data-dir={lab.out}/alone", "-bootstrap-expect=3"]
    has(refusal(lab, *alone, "-join=127.0.0.1:9"), "no server in start_join")
    has(refusal(lab, *alone, "-retry-join=127.0.0.1:9", "-retry-max=2", "-retry-interval=10ms"), "retry_max (2)")


@scenario
def agents_find_each_other_in_consul(lab: Lab) -> None:
    """With nothing but a consul block. A client keeps to its own region's servers."""
    consul = Consul(lab)
    abroad = lab.start_server(1, region="west", top=block("consul", address=consul.address, auto_advertise=True))
    servers = [start(lab, 3, top=consul.config) for _ in range(3)]
    await_voters(*servers)
    becomes(lambda: abroad.get("/v1/regions"), ["global", "west"])
    client = lab.add_client(top=consul.config, joins=False)
    becomes(lambda: sorted(client.get("/v1/agent/servers")), [s.rpc for s in servers])


@scenario
def three_regions(lab: Lab) -> None:
    """Two joins acquaint all three, which outlasts restarts and elections, until one is forgotten."""
    east = lab.add_servers(3, region="east")
    [west], [north] = lab.add_servers(1, region="west"), lab.add_servers(1, region="north")
    lab.api = others(east, lab.leader("east"))[0]
    lab.cli("server", "join", west.serf)
    lab.cli("server", "join", west.serf, via=north)
    everyone = {s.name: "alive" for s in lab.servers}
    for server in lab.servers:
        becomes(lambda: statuses(server), everyone)
    same(lab.cli("server", "members").count("true"), 3)

    old = lab.leader("east")
    for server in (old, west, north):
        server.stop()
    north.start()
    same(north.get("/v1/regions"), ["east", "north", "west"])
    becomes(lambda: north.get("/v1/jobs?region=east"), [])
    for server in (lab.api, north):
        becomes(lambda: statuses(server), everyone | {old.name: "failed", west.name: "failed"})

    lab.cli("server", "force-leave", f"{west.name}.west")
    for server in (lab.api, north):
        becomes(lambda: server.get("/v1/regions"), ["east", "north"])
    lab.cli("server", "force-leave", f"{old.name}.east", via=north)
    becomes(lambda: (len(raft(lab.api)), statuses(north)[old.name]), (2, "left"))
    west.start()
    becomes(lambda: north.get("/v1/regions"), ["east", "north", "west"])
