"""What the authoritative region gives the others."""

import signal

from harness.checks import becomes, has, same
from harness.cluster import Agent
from harness.jobs import block
from harness.lab import Lab, scenario
from harness.tls import Authority

ROOT = "2b778dd9-f5f1-4f29-b4b4-9a5fa948757a"
KINDS = ("namespaces", "node/pools", "acl/policies", "acl/roles", "acl/tokens")


def shared(agent: Agent) -> list[list[str]]:
    return [sorted(each["Name"] for each in agent.get(f"/v1/{kind}")) for kind in KINDS]


def log(lab: Lab) -> str:
    return "".join((each.folder / "agent.log").read_text() for each in lab.servers_of("west"))


@scenario
def from_the_authoritative_region(lab: Lab) -> None:
    """Writes go there from anywhere and come back, through an outage and an election. What is local stays."""
    lab.authority = Authority(lab.binary, lab.folder / "tls")
    settings = {"server": 'authoritative_region = "east"', "top": block("acl", enabled=True, replication_token=ROOT)}
    [east] = lab.add_servers(1, region="east", **settings)
    join = block("server_join", retry_join=[east.serf], retry_interval="200ms")
    lab.add_servers(3, region="west", server=f"{settings['server']}\n{join}", top=settings["top"])
    west = lab.api = lab.servers_of("west")[0]
    becomes(lambda: "replication_token is not a management token" in log(lab), True)
    lab.cli("acl", "bootstrap", "-", stdin=ROOT)
    lab.token = ROOT
    for agent in lab.agents:
        agent.token = ROOT
    becomes(lambda: lab.status("/v1/acl/tokens"), 200)

    for name in ("empty", "used"):
        lab.cli("namespace", "apply", "-region", "west", name)
    west.put("/v1/node/pools", {"Name": "edge"})
    lab.cli("acl", "policy", "apply", "nodes", "-", stdin=block("node", policy="read"))
    role = west.put("/v1/acl/role", {"Name": "viewer", "Policies": [{"Name": "nodes"}]})
    holder = {"Type": "client", "Roles": [{"Name": "viewer"}]}
    everywhere = west.put("/v1/acl/token", {"Name": "global", "Global": True, **holder})
    becomes(lambda: lab.status("/v1/nodes", token=everywhere["SecretID"]), 200)
    west.put("/v1/acl/token", {"Name": "west", **holder})
    east.put("/v1/acl/token", {"Name": "east", **holder})
    both = [["default", "empty", "used"], ["all", "default", "edge"], ["nodes"], ["viewer"]]
    same(shared(east), [*both, ["Bootstrap Token", "east", "global"]])
    becomes(lambda: shared(west), [*both, ["Bootstrap Token", "global", "west"]])
    west.put("/v1/var/db?namespace=used", {"Items": {"a": "b"}})
    has(lab.cli("namespace", "delete", "used", code=1), "variables")

    east.stop()
    lab.cli("namespace", "apply", "lost", code=1)
    same(lab.status("/v1/nodes", token=everywhere["SecretID"]), 200)
    leader = lab.leader("west")
    leader.stop(signal.SIGKILL)
    west = lab.api = lab.leader("west")
    east.start()
    gone = ("namespace/empty", "namespace/used", "node/pool/edge", "acl/policy/nodes", f"acl/role/{role['ID']}")
    for path in (*gone, f"acl/token/{everywhere['AccessorID']}"):
        east.call("DELETE", f"/v1/{path}")
    becomes(lambda: shared(west), [["default", "used"], ["all", "default"], [], [], ["Bootstrap Token", "west"]])
    becomes(lambda: 'namespace "used" has variables' in log(lab), True)
    west.call("DELETE", "/v1/var/db?namespace=used")
    becomes(lambda: shared(west)[0], ["default"])
    assert ROOT not in log(lab), "the log shows the replication token"
    for server in lab.agents:
        if server is not leader:
            server.stop(signal.SIGTERM)
            same(server.process.returncode, 0)
